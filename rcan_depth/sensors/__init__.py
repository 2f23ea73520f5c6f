"""From a sensor's message to an observation, and whether that can be believed. No ROS."""
