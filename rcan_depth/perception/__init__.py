"""From a depth frame to zones, a scan and an overlay. NumPy and OpenCV only."""
