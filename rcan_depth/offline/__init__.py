"""Recordings, replay and calibration, without ROS."""
