"""All that a robot in a corridor sends to the nodes, each at its own rate.

It shuttles to and fro, and its camera shows one scene from each place on the way.
"""

import array
import heapq
import itertools
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import Point32, Polygon, PolygonStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo, LaserScan, PointCloud2, PointField, Range
from std_msgs.msg import Header

from cost.frames import MOBILE_BASE, Scene, from_further_on
from cost.rig import CAMERA_HEADER, Rig
from cost.tf import Frames
from rcan_depth.geometry import Velocity
from rcan_depth.nodes.messages import image_message, twist_message

_BEAMS, _SCANS = 720, 100
_BOARD_M = 0.4
_UNDER_WAY_MPS = 0.3
_LIDAR = Header(frame_id='lidar')
_HALF_WIDTH_M, _LEG_M = 2.5, 0.06
_FROM_M, _TO_M, _LAST_CM = 0.1, 0.35, 50
_AHEAD, _REST, _BACK = (twist_message(Velocity(x=mps)) for mps in (0.4, 0.0, -0.4))
CAMERA = MOBILE_BASE | {'preset': 'indoor', 'resume_needs_idle': False, 'robot.width_m': 0.2}
LIDAR = {'lidar': {'kind': 'scan'}}
CROWDED = {
    **LIDAR,
    'rear': {'kind': 'scan', 'mount.x_m': -0.1},
    'cloud': {'kind': 'cloud'},
    **{f'sonar{n}': {'kind': 'range', 'mount.yaw_deg': 45.0 * n - 180} for n in range(8)},
}


def _walls_m(bearings: np.ndarray) -> np.ndarray:
    return np.minimum(_HALF_WIDTH_M / np.maximum(abs(np.sin(bearings)), 1e-6), 11.0)


def scans(walkers: int, board_m: float = math.inf) -> list[LaserScan]:
    """Return ten seconds that loop, with people who pace up and down on both sides of the lane."""
    random, ways = np.random.default_rng(0), np.exp(1j * np.arange(_BEAMS) * math.tau / _BEAMS)
    middles = random.uniform(-3, 3, walkers) + 1j * random.uniform(0.9, 2.3, walkers)
    middles, phases = np.where(np.arange(walkers) % 2, middles, -middles), random.random(walkers)
    made = []
    for step in range(_SCANS):
        places = middles + 2 * np.sin(math.tau * (step / _SCANS + phases))
        legs = np.concatenate([places + 0.1j, places - 0.1j])[:, None] / ways
        legs_m = np.where((abs(legs.imag) < _LEG_M) & (legs.real > 0), legs.real, np.inf)
        ranges_m = np.minimum(_walls_m(np.angle(ways)), legs_m.min(axis=0, initial=np.inf))
        ranges_m = np.where(ways.real > 0.97, np.minimum(ranges_m, board_m / ways.real), ranges_m)
        ranges = array.array('f', ranges_m + random.normal(0, 0.005, _BEAMS))
        made.append(
            LaserScan(
                header=_LIDAR, angle_increment=math.tau / _BEAMS, range_max=12.0, ranges=ranges
            )
        )
    return made


def cloud(columns: int = 240) -> PointCloud2:
    """Return the corridor and its floor in 125 rings."""
    bearings, slopes = np.meshgrid(np.linspace(0, math.tau, columns), np.linspace(-0.4, 0.4, 125))
    ranges_m = np.minimum(_walls_m(bearings), 0.3 / (-slopes).clip(1e-6))
    points = np.stack([np.cos(bearings), np.sin(bearings), slopes, slopes], -1)
    fields = [PointField(name=name, offset=4 * n, datatype=7) for n, name in enumerate('xyz')]
    data = array.array('B', (points * ranges_m[..., None]).astype('<f4').tobytes())
    return PointCloud2(
        header=_LIDAR, height=125, width=columns, fields=fields, point_step=16, data=data
    )


def outlines() -> list[PolygonStamped]:
    """Return ten seconds of an outline whose front moves by up to 2 cm."""
    made = []
    for front_m in 0.2 + 0.02 * np.random.default_rng(0).random(_SCANS):
        corners = [(-0.2, -0.1), (front_m, -0.1), (front_m, 0.1), (-0.2, 0.1)]
        points = [Point32(x=float(x), y=y) for x, y in corners]
        made.append(PolygonStamped(polygon=Polygon(points=points)))
    return made


def _camera_info(scene: Scene) -> CameraInfo:
    lens = scene.camera
    k = [lens.fx, 0.0, lens.cx, 0.0, lens.fy, lens.cy, 0.0, 0.0, 1.0]
    p = [*k[:3], 0.0, *k[3:6], 0.0, *k[6:], 0.0]
    return CameraInfo(header=CAMERA_HEADER, width=lens.width, height=lens.height, k=k, p=p)


class Setup(NamedTuple):
    """A robot's sensors, and whatever else loads its nodes."""

    sensors: dict[str, dict]
    has_camera: bool = True
    size: tuple[int, int] = (480, 270)
    walkers: int = 0
    has_joint: bool = False  # the camera nods on a joint, and its mount comes from TF
    has_arm: bool = False  # the outline changes by 2 cm at 10 Hz
    viewers: int = 0  # of the video, and as many of the telemetry

    def parameters(self) -> dict[str, object]:
        """Return `indoor`, for this robot."""
        given = CAMERA | {
            f'sensors.{name}.{key}': value
            for name, own in self.sensors.items()
            for key, value in {'topic': name, 'mount.height_m': 0.3, **own}.items()
        }
        if self.has_joint:
            given = {key: value for key, value in given.items() if not key.startswith('mount.')}
            given['base_frame'] = 'base_link'
        if self.has_arm:
            given['footprint_topic'] = 'outline'
        return given | {'depth_enabled': self.has_camera}


class Load:
    """Frames at 30 Hz, commands at 20 Hz, odometry at 50 Hz, and other sensors at 10 Hz."""

    def __init__(self, rig: Rig, setup: Setup, *, with_tf: bool = False) -> None:
        self.rig, self._setup = rig, setup
        self.shows_board, self.board_s = False, math.inf  # and when a sensor first showed it
        self._command, self._odometry = _AHEAD, Odometry(child_frame_id='base_link')
        self._odometry.header.frame_id = 'odom'
        self.commanded_s = 0.0
        self._locate = rig.sender('odom', Odometry)
        self._tf = Frames(rig, is_nodding=setup.has_joint) if with_tf or setup.has_joint else None
        self._sources = [(1 / 20, self._steer), (1 / 50, self._drive)]
        if setup.has_camera:
            self._add_camera()
        for name, given in setup.sensors.items():
            self._add_sensor(name, given['kind'])
        if setup.has_arm:
            self._sources.append((0.1, self._cycle('outline', outlines())))
        if setup.viewers:
            self._sources.append((1 / 30, lambda: rig.send('color')))
        self._queue = [(0.0, number) for number in range(len(self._sources))]

    def run(self, seconds: float, until: Callable[[], object] = bool) -> None:
        """Send what is due. Sources start out of step, and their clocks differ a little."""
        now_s = time.perf_counter()
        if now_s - self._queue[0][0] > 0.1:
            self._queue = sorted((now_s + n * 0.0137 % 0.1, n) for _, n in self._queue)
        end_s = now_s + seconds
        while not until():
            due_s, number = self._queue[0]
            self.rig.idle(min(due_s, end_s) - time.perf_counter())
            if due_s > end_s:
                return
            period_s, send = self._sources[number]
            heapq.heapreplace(self._queue, (due_s + period_s * (1 - 0.001 * number), number))
            send()

    def get_moving(self) -> None:
        """Clear any stop, and go on until the robot sets out ahead."""

        def is_moving() -> bool:
            return min(self._odometry.twist.twist.linear.x, self.rig.speed_mps) >= _UNDER_WAY_MPS

        for _ in range(8):
            self.rig.clear()
            self._command = _BACK
            self.run(3, is_moving)
            if is_moving():
                return
        raise TimeoutError('the gate never passed a command')

    def rest(self) -> None:
        """Stop, before another robot takes its turn."""
        self._command = _REST
        self.run(0.6)

    def _cycle(self, topic: str, messages: list) -> Callable[..., None]:
        send = self.rig.sender(topic, type(messages[0]))
        serialised = itertools.cycle([serialize_message(message) for message in messages])
        return lambda stamp_ns=0: send(next(serialised), stamp_ns)

    def _add_camera(self) -> None:
        for cm in range(_LAST_CM + 1):
            self.rig.show(f'{cm}', depth := from_further_on(self.rig.scene, cm / 100))
            height, width = depth.shape
            depth[height // 8 : height // 2, width * 2 // 5 : width * 3 // 5] = _BOARD_M * 1000
            self.rig.show(f'{cm} board', depth)
        describe = self._cycle('depth/camera_info', [_camera_info(self.rig.scene)])

        def send_frame() -> None:
            cm = min(max(round(self._odometry.pose.pose.position.x * 100), 0), _LAST_CM)
            if self.shows_board:
                self.board_s = min(self.board_s, time.perf_counter())
            self.rig.send(f'{cm} board' if self.shows_board else f'{cm}', describe)

        self._sources.append((1 / 30, send_frame))

    def _add_sensor(self, name: str, kind: str) -> None:
        if kind == 'depth':
            image = image_message(Header(frame_id=name), self.rig.scene.depth, '16UC1')
            self._sources.append((1 / 30, self._cycle(f'{name}/image', [image])))
            info = _camera_info(self.rig.scene)
            self._sources.append((1 / 30, self._cycle(f'{name}/camera_info', [info])))
        elif kind == 'scan' and not self._setup.has_camera:
            clear, blocked = (self._cycle(name, scans(0, each)) for each in (math.inf, _BOARD_M))

            def send_scan() -> None:
                if self.shows_board:
                    self.board_s = min(self.board_s, time.perf_counter())
                (blocked if self.shows_board else clear)()

            self._sources.append((0.1, send_scan))
        else:
            sonar = Range(field_of_view=0.5, min_range=0.03, max_range=4.0, range=2.4)
            of_kind = {'scan': scans(self._setup.walkers), 'cloud': [cloud()], 'range': [sonar]}
            self._sources.append((0.1, self._cycle(name, of_kind[kind])))

    def _steer(self) -> None:
        x_m = self._odometry.pose.pose.position.x
        if self._command is not _REST and not _FROM_M < x_m < _TO_M:
            self._command = _BACK if x_m > _FROM_M else _AHEAD
        self.commanded_s = self.rig.command(self._command)

    def _drive(self) -> None:
        twist = self._odometry.twist.twist.linear
        twist.x += min(max(self.rig.speed_mps - twist.x, -0.04), 0.04)
        self._odometry.pose.pose.position.x += twist.x / 50
        self._locate(serialize_message(self._odometry))
        if self._tf:
            self._tf.publish(self._odometry.pose.pose.position.x)
