"""Starts the three nodes on a robot, and its camera's driver if asked to."""

from launch.actions import OpaqueFunction

from launch import LaunchContext, LaunchDescription
from rcan_depth.bringup import actions
from rcan_depth.bringup.plan import ARGUMENTS, make_plan


def _start(context: LaunchContext) -> list:
    return actions.start(make_plan(context.launch_configurations), context.environment)


def generate_launch_description() -> LaunchDescription:
    """Describe the launch."""
    return LaunchDescription([*actions.declare(ARGUMENTS), OpaqueFunction(function=_start)])
