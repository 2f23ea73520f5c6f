"""What a lidar and a large cloud cost the gate. Run it as `python benchmarks/sensors.py`."""

import array
import math
import os
import random
import struct
import time
from collections.abc import Callable

import numpy as np
import rclpy
from rclpy.serialization import serialize_message
from sensor_msgs.msg import LaserScan, PointCloud2, PointField
from std_msgs.msg import Bool

from cost import frames
from cost.rig import Rig, rigs
from rcan_depth.bringup.environment import isolate
from rcan_depth.bringup.executables import tune_process
from rcan_depth.nodes import runtime
from rcan_depth.sensors.depth.frame import Intrinsics

_TURNS, _FRAMES, _STOPS = 5, 90, 30


def _scene() -> frames.Scene:
    """Return what a level camera, 0.3 m high, sees of the floor and of a wall 3 m ahead."""
    lens = Intrinsics.from_fov(848, 480, 87)
    down = ((np.arange(480) - lens.cy) / lens.fy).clip(0.1)
    depth = np.tile((300 / down).astype(np.uint16)[:, None], 848)
    return frames.Scene(depth, np.zeros((4, 4, 3), np.uint8), lens)


def _line_up(kind: str = '') -> dict[str, dict]:
    sensor = {'kind': kind, 'topic': '/s', 'mount.height_m': 0.3, 'timeout_s': 10.0} if kind else {}
    given = {'preset': 'mobile_base', 'mount.height_m': 0.3, 'resume_needs_idle': False}
    given |= {f'sensors.s.{name}': value for name, value in sensor.items()}
    return {'depth_zones': given, 'safety_gate': given}


def _walls_m(bearings: np.ndarray) -> np.ndarray:
    """Return the range to the walls of a room 6 m by 3 m."""
    return 1 / np.maximum(abs(np.cos(bearings)) / 3, abs(np.sin(bearings)) / 1.5)


def _scan() -> LaserScan:
    ranges_m = array.array('f', _walls_m(np.arange(720) * math.tau / 720))
    return LaserScan(angle_increment=math.tau / 720, range_max=12.0, ranges=ranges_m)


def cloud(columns: int = 2400) -> PointCloud2:
    """Return that room and its floor in 125 rings."""
    bearings, slopes = np.meshgrid(np.linspace(0, math.tau, columns), np.linspace(-0.4, 0.4, 125))
    ranges_m = np.minimum(_walls_m(bearings), 0.3 / (-slopes).clip(1e-6))
    points = (
        np.stack([np.cos(bearings), np.sin(bearings), slopes, slopes], -1) * ranges_m[..., None]
    )
    fields = [PointField(name=name, offset=4 * n, datatype=7) for n, name in enumerate('xyz')]
    data = array.array('B', points.astype('<f4').tobytes())
    return PointCloud2(height=125, width=columns, fields=fields, point_step=16, data=data)


def _sender(node: object, message: object) -> Callable[[], None]:
    publisher = runtime.advertise(node, type(message), '/s', 1)
    data = bytearray(serialize_message(message))

    def send() -> None:
        struct.pack_into('<iI', data, 4, *divmod(time.time_ns(), 10**9))
        publisher.publish(bytes(data))

    return send


def _drive(rig: Rig, count: int, send_sensor: Callable[[], object]) -> None:
    """Send frames at 30 Hz, commands at 20 Hz and the sensor at 10 Hz."""
    for index in rig.paced(30, count):
        rig.send('free')
        (rig.command if index % 3 else send_sensor)()


def lidar_cpu() -> None:
    """Print the gate's processor time with and without a lidar, taking turns."""
    with rigs(_scene(), _line_up(), _line_up('scan')) as pair:
        senders, shares = (bool, _sender(rclpy.create_node('lidar'), _scan())), ([], [])
        for rig, send in zip(pair, senders, strict=True):
            _drive(rig, 300, send)
            rig.get_moving()
        for _ in range(_TURNS):
            for rig, send, samples in zip(pair, senders, shares, strict=True):
                _drive(rig, 15, send)
                gate, started_s = rig.children['safety_gate'], time.monotonic()
                before_s = gate.cpu_s
                _drive(rig, _FRAMES, send)
                samples.append(100 * (gate.cpu_s - before_s) / (time.monotonic() - started_s))
    without, with_lidar = map(np.median, shares)
    print(f'Gate CPU: {without:.1f}% of a core, and {with_lidar:.1f}% with a lidar', end=' ')
    print(f'({with_lidar / without:.2f} times)')


def cloud_delay() -> None:
    """Print the time from `emergency_stop` to zero, within 30 ms of a cloud and without one."""
    with rigs(_scene(), _line_up('cloud')) as [rig]:
        node, chance = rclpy.create_node('cloud'), random.Random(0)
        send, button = (
            _sender(node, cloud()),
            runtime.advertise(node, Bool, '/rig0/emergency_stop'),
        )

        def press() -> float:
            started_s = time.perf_counter()
            button.publish(Bool(data=True))
            return started_s

        for _ in range(60):  # until the gate trusts the cloud
            _drive(rig, 30, send)
            if rig.output_after(rig.command, 0.5, 0.1):
                break
        delays_ms: dict[bool, list[float]] = {False: [], True: []}
        for trial in range(2 * _STOPS):
            rig.get_moving()
            if with_cloud := bool(trial % 2):
                send()
            rig.idle(chance.uniform(0, 0.03))
            delays_ms[with_cloud].append(rig.output_after(press, 0, 0.4) or 400.0)
            rig.idle(0.1)
    for with_cloud, samples in delays_ms.items():
        median, p99 = np.percentile(samples, [50, 99])
        label = 'during a cloud of 300,000 points' if with_cloud else 'without a cloud'
        print(f'Stop to zero {label}: median {median:.1f} ms, p99 {p99:.1f} ms')


if __name__ == '__main__':
    environment = isolate(os.environ)
    tune_process()
    os.environ.clear()
    os.environ.update(environment)
    lidar_cpu()
    cloud_delay()
