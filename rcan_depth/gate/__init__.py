"""What may leave the gate. No ROS, no I/O and no clock: time is an argument."""
