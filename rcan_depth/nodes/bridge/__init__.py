"""`rcan_bridge`."""
