"""The parts of `run.py`, which measures time, CPU and memory."""
