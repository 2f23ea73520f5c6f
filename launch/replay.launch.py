"""Plays a recording into the nodes, on a DDS domain isolated from any real robot."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction

from launch import LaunchContext, LaunchDescription
from rcan_depth.bringup import actions
from rcan_depth.bringup.plan import make_plan
from rcan_depth.demo.room import DEMO_WIRING
from rcan_depth.replay.recordings.sources import open_recording

ARGUMENTS = (
    'preset',
    'params_file',
    'depth_enabled',
    'min_obstacle_m',
    'rcan_config',
    'bridge',
    'port',
    'rviz',
)
TOPIC_ARGUMENTS = {
    'depth': 'depth_topic',
    'color': 'color_topic',
    'cmd': 'cmd_vel_in',
    'odom': 'odom_topic',
}


def _start(context: LaunchContext) -> list:
    given = context.launch_configurations
    wanted = {role: given[name] for role, name in TOPIC_ARGUMENTS.items()}
    bag, arguments = Path(given['bag']).expanduser(), {name: given[name] for name in ARGUMENTS}
    if given.get('camera', '').lower() == 'none':  # any other value could start a camera driver
        arguments['camera'] = 'none'
    gate = make_plan(arguments).parameters['safety_gate']
    # Open the recording now, so that a bad one ends the launch before any node starts.
    with open_recording(bag, wanted, gate) as recording:
        scale = {} if recording.incident else recording.parameters
    environment, fixed, note = actions.sandbox(context.environment)
    plan = make_plan(arguments, scale, fixed | DEMO_WIRING)
    topics = {f'{role}_topic': name for role, name in wanted.items() if name}
    values = gate | topics | {'bag': str(bag)}
    player = actions.own_node('bag_player', values, env=environment, output='screen')
    return [note, *actions.start(plan, environment), player]


def generate_launch_description() -> LaunchDescription:
    """Describe the launch."""
    return LaunchDescription(
        [
            DeclareLaunchArgument('bag', description='the bag, or any other recording, to play'),
            DeclareLaunchArgument(
                'camera', default_value='', description='set to none if the bag has no depth images'
            ),
            *actions.declare([*ARGUMENTS, *TOPIC_ARGUMENTS.values()]),
            OpaqueFunction(function=_start),
        ]
    )
