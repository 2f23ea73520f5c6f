"""A simulated robot and camera that drive the same logic as the nodes."""
