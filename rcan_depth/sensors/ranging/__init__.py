"""Reads the messages of lidars, point clouds, range sensors, bumpers and cliff sensors."""
