"""Saves the gate's state, and restores it after a restart."""
