"""What moves, and how fast. Pure: no ROS, I/O or clock."""
