"""`depth_zones`."""
