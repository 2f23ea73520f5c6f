"""Depth-camera obstacle safety for ROS 2. `Zones` is the whole public Python API."""

from rcan_depth.zones import Zones

__all__ = ['Zones']
__version__ = '0.1.0'
