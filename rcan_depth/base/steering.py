"""The steering of a car: which twists it can drive, and where its wheels may point.

A Twist is read as ros2_control's steering controllers read it. The wheels are turned toward the
angle at which `linear.x` gives `angular.z`. Lengths count from the middle of the rear axle.
"""

from __future__ import annotations

import math

from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.settings.shared import Body


class Steering:
    """Follows the commands that the base is given.

    The wheels may turn faster than `robot.steer_rate_degps`, and a zero command may straighten
    them or leave them. So the gate knows only a range of angles, which is the whole range at first.
    """

    def __init__(self, robot: Body) -> None:
        self.wheelbase_m = robot.wheelbase_m
        self.max_rad = math.radians(robot.max_steer_deg)
        self.rate_radps = math.radians(robot.steer_rate_degps)
        self.low_rad, self.high_rad = -self.max_rad, self.max_rad
        # assumes that the wheels start straight, and straighten at a zero command
        self.likely_rad = 0.0

    def drivable(self, command: Velocity) -> Velocity:
        """Return the twist without sideways motion, and no tighter than full lock."""
        if not command.x:
            return ZERO
        most_radps = abs(self.yaw_at(command.x, self.max_rad))
        return Velocity(x=command.x, yaw=min(max(command.yaw, -most_radps), most_radps))

    def angle_for(self, command: Velocity) -> float:
        """Return the steering angle that a command asks for."""
        angle_rad = math.atan(command.yaw * self.wheelbase_m / command.x) if command.x else 0.0
        return min(max(angle_rad, -self.max_rad), self.max_rad)

    def yaw_at(self, speed_mps: float, angle_rad: float) -> float:
        """Return the turning rate at a speed and a steering angle."""
        return speed_mps * math.tan(angle_rad) / self.wheelbase_m

    def least_yaw_at(self, speed_mps: float) -> float:
        """Return the turning rate that the car has at least, wherever its wheels are."""
        return self.yaw_at(speed_mps, min(max(0.0, self.low_rad), self.high_rad))

    def settling_s(self, command: Velocity) -> float:
        """Return how long the wheels may take to reach the angle of a command."""
        angle_rad = self.angle_for(command)
        return max(self.high_rad - angle_rad, angle_rad - self.low_rad) / self.rate_radps

    def follow(self, command: Velocity, duration_s: float) -> None:
        """Let the wheels follow a command for a while."""
        target_rad, turn_rad = self.angle_for(command), self.rate_radps * duration_s
        if command.x:
            self.low_rad += turn_rad
            self.high_rad -= turn_rad
        self.low_rad, self.high_rad = min(self.low_rad, target_rad), max(self.high_rad, target_rad)
        self.likely_rad += min(max(target_rad - self.likely_rad, -turn_rad), turn_rad)
