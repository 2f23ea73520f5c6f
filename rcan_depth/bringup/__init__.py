"""What the launch files and the demo start, and in what environment."""
