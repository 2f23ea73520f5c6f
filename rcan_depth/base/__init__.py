"""The robot's base: how it moves, and how well it brakes."""
