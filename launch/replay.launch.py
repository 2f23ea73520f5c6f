"""Plays a bag's input topics into the three nodes, apart from any real robot."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, TimerAction

from launch import LaunchContext, LaunchDescription
from rcan_depth.bringup import actions
from rcan_depth.bringup.bag_play import play_command
from rcan_depth.bringup.plan import make_plan

ARGUMENTS = ('preset', 'params_file', 'min_obstacle_m', 'rcan_config', 'bridge', 'port', 'rviz')
TOPIC_ARGUMENTS = {
    'depth': 'depth_topic',
    'color': 'color_topic',
    'cmd': 'cmd_vel_in',
    'odom': 'odom_topic',
}
NODE_START_S = 3.0


def _start(context: LaunchContext) -> list:
    given = context.launch_configurations
    wanted = {role: given[name] for role, name in TOPIC_ARGUMENTS.items()}
    command, wiring = play_command(Path(given['bag']).expanduser(), wanted)
    environment, fixed, note = actions.sandbox(context.environment)
    arguments = {name: given[name] for name in ARGUMENTS} | {'use_sim_time': 'true'}
    plan = make_plan(arguments, fixed=fixed | wiring)
    player = ExecuteProcess(cmd=command, env=environment, output='screen')
    return [
        note,
        *actions.start(plan, environment),
        TimerAction(period=NODE_START_S, actions=[player]),
    ]


def generate_launch_description() -> LaunchDescription:
    """Describe the launch."""
    return LaunchDescription(
        [
            DeclareLaunchArgument('bag', description='the ROS 2 bag to play'),
            *actions.declare([*ARGUMENTS, *TOPIC_ARGUMENTS.values()]),
            OpaqueFunction(function=_start),
        ]
    )
