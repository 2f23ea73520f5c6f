"""The simulator that judges the gate. It meets `sensors` and `gate` in `loop.py` alone."""
