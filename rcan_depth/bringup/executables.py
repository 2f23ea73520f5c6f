"""The node executables: prepare the process, and only then import ROS and the node."""

from __future__ import annotations

import ctypes
import importlib
import os
import sys

from rcan_depth.bringup.environment import large_frame_variables, node_variables
from rcan_depth.errors import InputError
from rcan_depth.nodes.process import Interrupt

_MODULES = {
    'depth_zones': 'rcan_depth.nodes.zones.node',
    'safety_gate': 'rcan_depth.nodes.gate.node',
    'rcan_bridge': 'rcan_depth.nodes.bridge.node',
    'cloud_reader': 'rcan_depth.nodes.gate.cloud_reader',
    'incident_recorder': 'rcan_depth.nodes.recorder.node',
    'demo_bridge': 'rcan_depth.demo.bridge',
    'bag_player': 'rcan_depth.demo.player',
    'demo_robot': 'rcan_depth.demo.robot',
}
_IMAGE_PUBLISHERS = {'bag_player', 'demo_robot'}
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def tune_process() -> None:
    """Limit numeric libraries to one thread, and make malloc reuse image-sized buffers.

    By default, malloc maps fresh memory for large buffers, which costs page faults on each frame.
    """
    for variable in ('OPENBLAS_NUM_THREADS', 'OMP_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM'):
        os.environ.setdefault(variable, '1')
    if mallopt := getattr(ctypes.CDLL(None), 'mallopt', None):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def run(name: str) -> int:
    """Run the named node until it is interrupted."""
    interrupt = Interrupt()
    tune_process()
    try:
        os.environ.update(
            (large_frame_variables if name in _IMAGE_PUBLISHERS else node_variables)(os.environ)
        )
        importlib.import_module(_MODULES[name]).main(interrupt)
    except InputError as error:
        print(f'{name}: {error}', file=sys.stderr)
        return 2
    finally:
        interrupt.ignore_further()
    return 0


def depth_zones() -> int:
    """Run `depth_zones`."""
    return run('depth_zones')


def safety_gate() -> int:
    """Run `safety_gate`."""
    return run('safety_gate')


def rcan_bridge() -> int:
    """Run `rcan_bridge`."""
    return run('rcan_bridge')


def incident_recorder() -> int:
    """Run `incident_recorder`."""
    return run('incident_recorder')


if __name__ == '__main__':
    sys.exit(run(sys.argv.pop(1)))
