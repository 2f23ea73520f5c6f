"""From a depth frame to zones, a scan and a range image."""
