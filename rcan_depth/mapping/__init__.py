"""Obstacles, free space and the robot's own motion. Pure: no ROS, I/O or clock."""
