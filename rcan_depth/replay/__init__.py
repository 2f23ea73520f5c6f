"""Replay and calibration from recordings, without ROS."""
