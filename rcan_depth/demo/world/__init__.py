"""A small simulated world: a base, its sensors and solids. It shares none of the gate's logic."""
