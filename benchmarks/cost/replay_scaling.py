"""Replays a bag, and one ten times as long."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from cost.frames import Scene
from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.nodes.messages import image_message

_REPORT_PEAK = (
    'import sys; from rcan_depth.cli.main import main; main();'
    'print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])'
)


def measure(scene: Scene, frames: int) -> dict[str, float]:
    """Return time, start-up included, and peak memory."""
    rows, image = {}, serialize_message(image_message(Header(), scene.depth, '16UC1'))
    for count in (1, frames, 10 * frames):
        with tempfile.TemporaryDirectory() as folder:
            bag = BagWriter(Path(folder) / 'bag')
            for index in range(count):
                bag.write('/depth/image', 'sensor_msgs/msg/Image', index * 10**9 // 30, image)
            bag.close()
            started_s = time.perf_counter()
            command = [sys.executable, '-c', _REPORT_PEAK, 'replay', f'{folder}/bag']
            output = subprocess.run(command, capture_output=True, check=True).stdout
        rows[f'Replay of {count} frames (s)'] = time.perf_counter() - started_s
        rows[f'Replay of {count} frames, peak memory (MB)'] = int(output.split()[-1]) / 1000
    return rows
