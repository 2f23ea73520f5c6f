"""Starts the nodes on a robot, and its camera's driver if asked to."""

from launch.actions import GroupAction, OpaqueFunction

from launch import LaunchContext, LaunchDescription
from rcan_depth.bringup import actions, cameras
from rcan_depth.bringup.plan import ARGUMENTS, make_plan


def _start(context: LaunchContext) -> list:
    given = context.launch_configurations
    return actions.start(
        make_plan(given, cameras.driver_defaults(given['camera'])), context.environment
    )


def generate_launch_description() -> LaunchDescription:
    """Describe the launch. The group stops our arguments from leaking into later includes."""
    group = GroupAction([*actions.declare(ARGUMENTS), OpaqueFunction(function=_start)])
    return LaunchDescription([group])
