"""Starts a TurtleBot 3 with its base on `base/cmd_vel`, so that `cmd_vel` can go to the gate."""

from launch.actions import GroupAction, IncludeLaunchDescription
from launch.substitutions import PathJoinSubstitution
from launch_ros.actions import SetRemap
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """Describe the launch. Its arguments are those of turtlebot3_bringup."""
    file = PathJoinSubstitution(
        [FindPackageShare('turtlebot3_bringup'), 'launch', 'robot.launch.py']
    )
    moved = [SetRemap('cmd_vel', 'base/cmd_vel'), IncludeLaunchDescription(file)]
    return LaunchDescription([GroupAction(moved)])
