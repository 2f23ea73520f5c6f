"""Lidars, point clouds and range sensors. They need no OpenCV."""
