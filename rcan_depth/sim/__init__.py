"""A simulated world that judges the gate. Only `loop.py` knows of `perception` and `safety`."""
