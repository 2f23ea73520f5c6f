"""Starts the nodes with a simulated robot, on a DDS domain isolated from any real robot."""

from launch.actions import OpaqueFunction

from launch import LaunchContext, LaunchDescription
from rcan_depth.bringup import actions
from rcan_depth.bringup.plan import make_plan
from rcan_depth.demo.room import DEMO_PARAMETERS, DEMO_WIRING

ARGUMENTS = ('preset', 'params_file', 'min_obstacle_m', 'bridge', 'port', 'rviz')


def _start(context: LaunchContext) -> list:
    environment, fixed, note = actions.sandbox(context.environment)
    arguments = {name: context.launch_configurations[name] for name in ARGUMENTS}
    plan = make_plan(arguments, DEMO_PARAMETERS, fixed | DEMO_WIRING)
    common = {'env': environment, 'output': 'screen'}
    own = [actions.own_node('demo_robot', {}, **common)]
    if bridge := plan.parameters.pop('rcan_bridge', None):
        own.append(actions.own_node('rcan_bridge', bridge, program='demo_bridge', **common))
    return [note, *actions.start(plan, environment), *own]


def generate_launch_description() -> LaunchDescription:
    """Describe the launch."""
    return LaunchDescription([*actions.declare(ARGUMENTS), OpaqueFunction(function=_start)])
