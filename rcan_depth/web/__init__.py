"""The RCAN HTTP endpoints and the operator page. No ROS."""
