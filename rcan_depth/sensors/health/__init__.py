"""Decides whether each sensor can be trusted. Pure: no I/O or clock."""
