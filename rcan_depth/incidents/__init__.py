"""Incidents: when there is one, and writing, storing and reading it. No ROS."""
