"""A simulated world that judges the gate. It meets `perception` and `safety` in `loop.py`."""
