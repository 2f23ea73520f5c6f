"""The incident recorder, apart from ROS, so that a simulation can drive it too."""
