"""The closed-loop scenarios. Each builds a robot and a world from a seed, drives, and judges."""
