"""Whether each sensor can be believed. Pure: no I/O or clock."""
