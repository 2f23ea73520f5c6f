"""The parts of `drives.py`, which judges the gate on real recordings."""
