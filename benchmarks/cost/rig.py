"""Plays camera, planner and base to node processes, on one thread, and watches their cost."""

import contextlib
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from geometry_msgs.msg import Twist
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header, String

from cost.frames import Scene
from rcan_depth.bringup.environment import PROFILE_VARIABLES
from rcan_depth.geometry import Velocity
from rcan_depth.nodes import messages, runtime
from rcan_depth.nodes.loop import Loop
from rcan_depth.nodes.process import node_command
from rcan_depth.zones import stamp_ns_of

CAMERA_HEADER = Header(frame_id='camera')
_HERE = Path(__file__).parent
_FORWARD = messages.twist_message(Velocity(x=0.5))
_STAMP = struct.Struct('<iI')  # follows the four bytes that open every CDR message


class Child:
    """A process whose processor time and memory can be read."""

    def __init__(self, pid: int) -> None:
        self._pid = pid

    @property
    def cpu_s(self) -> float:
        """Over all its threads and children."""
        # The clock's number is what clock_getcpuclockid gives on Linux.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in self._family())

    @property
    def memory_mb(self) -> float:
        """Resident, shared memory included."""
        pages = (int(Path(f'/proc/{pid}/statm').read_text().split()[1]) for pid in self._family())
        return sum(pages) * os.sysconf('SC_PAGESIZE') / 1e6

    def _family(self) -> list[int]:
        lists = Path(f'/proc/{self._pid}/task').glob('*/children')
        return [self._pid, *(int(pid) for each in lists for pid in each.read_text().split())]


class Rig:
    """Each rig has a namespace, so that contenders can stand side by side and take turns."""

    def __init__(self, node: object, executor: object, namespace: str, scene: Scene) -> None:
        self._node, self._executor, self.namespace = node, executor, namespace
        self.stack = contextlib.ExitStack()
        self.folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        self.children: dict[str, Child] = {}
        self.port, self.scene = 0, scene
        self.zones_heard = 0
        self.zones_age_s = 0.0
        self._output: tuple[float, float] | None = None
        self.outputs: deque[tuple[float, float]] = deque(maxlen=1000)  # times and speeds

        near = scene.depth.copy()
        near[100:200, 300:400] = 250
        pixels = {
            'free': (scene.depth, '16UC1'),
            'near': (near, '16UC1'),
            'color': (scene.color, 'bgr8'),
        }
        self._images = {
            name: bytearray(serialize_message(messages.image_message(Header(), *image)))
            for name, image in pixels.items()
        }
        outputs = {
            'depth/image': Image,
            'color/image': Image,
            'cmd_vel_in': Twist,
            'safety/request': String,
        }
        self._out = {
            name: runtime.advertise(node, kind, f'/{namespace}/{name}', 1)
            for name, kind in outputs.items()
        }
        runtime.subscribe(
            node, Twist, f'/{namespace}/cmd_vel_out', self._on_output, runtime.qos(10)
        )
        self._listen_for_zones = lambda: runtime.subscribe(
            node, LaserScan, f'/{namespace}/depth/zones', self._on_zones, runtime.qos(100)
        )

    def start(self, name: str, parameters: dict | None = None) -> None:
        """Start one of the package's nodes, or of the baseline's.

        The parameter `release` names a checkout to take the node from. A name such as
        `depth_zones/rear` starts the node of a further camera.
        """
        parameters = dict(parameters or {})
        release, label = parameters.pop('release', None), name
        name, _, sensor = name.partition('/')
        if name == 'rcan_bridge':
            with socket.create_server(('127.0.0.1', 0)) as free:
                self.port = free.getsockname()[1]
        given = {
            'audit.path': f'{self.folder}/audit.jsonl',
            'port': self.port or 1,
            **parameters,
        }
        options = [word for key, value in given.items() for word in ('-p', f'{key}:={value}')]
        options = [
            '--ros-args',
            '--log-level',
            'error',
            '-r',
            f'__ns:=/{self.namespace}',
            *options,
        ]
        if sensor:
            options += ['-p', f'sensor:={sensor}', '-r', f'__node:={name}_{sensor}']
        plain = [sys.executable, str(_HERE / 'baseline.py'), name, *options]
        self.spawn(label, node_command(name, *options) if '_' in name else plain, release)

    def start_viewers(self, *counts: int) -> None:
        """Connect video clients, telemetry clients, and how many of each that never read."""
        self.spawn(
            'viewers', [sys.executable, str(_HERE / 'viewers.py'), *map(str, (self.port, *counts))]
        )

    def count_zones(self) -> None:
        """Subscribe to the zones too."""
        self._listen_for_zones()

    def send(self, image: str, describe: Callable[[int], object] = bool) -> float:
        """Publish one of the frames, and return when that began. `describe` is told its stamp."""
        _STAMP.pack_into(self._images[image], 4, *divmod(stamp_ns := time.time_ns(), 10**9))
        data, started_s = bytes(self._images[image]), time.perf_counter()
        self._out['color/image' if image == 'color' else 'depth/image'].publish(data)
        describe(stamp_ns)
        return started_s

    def show(self, image: str, depth: np.ndarray) -> None:
        """Add a frame for `send`."""
        message = messages.image_message(CAMERA_HEADER, depth, '16UC1')
        self._images[image] = bytearray(serialize_message(message))

    def sender(self, topic: str, kind: type, *, latched: bool = False) -> Callable[..., None]:
        """Return what publishes a message, or the bytes of one with this moment's stamp."""
        if topic not in self._out:
            name = f'/{self.namespace}/{topic}'
            self._out[topic] = runtime.advertise(self._node, kind, name, 1, latched=latched)
        publisher = self._out[topic]

        def send(message: object, stamp_ns: int = 0) -> None:
            if isinstance(message, bytes):
                stamp = _STAMP.pack(*divmod(stamp_ns or time.time_ns(), 10**9))
                message = message[:4] + stamp + message[4 + _STAMP.size :]
            publisher.publish(message)

        return send

    def command(self, twist: Twist = _FORWARD) -> float:
        """Ask to go forward, and return when."""
        started_s = time.perf_counter()
        self._out['cmd_vel_in'].publish(twist)
        return started_s

    def clear(self) -> None:
        """Ask for a clear."""
        self._out['safety/request'].publish(String(data=json.dumps({'action': 'clear'})))

    @property
    def speed_mps(self) -> float:
        """The last output."""
        return self._output[1] if self._output else 0.0

    def output_after(
        self, act: Callable[[], float], speed: float | None, timeout_s: float
    ) -> float | None:
        """Return the milliseconds from an act to this speed, or any, on `cmd_vel_out`."""
        self._output = None
        started_s = act()
        while not (self._output and speed in (None, self._output[1])):
            if time.perf_counter() > started_s + timeout_s:
                return None
            self._executor.spin_once(timeout_sec=0.01)
        return (self._output[0] - started_s) * 1000

    def get_moving(self, *, with_color: bool = False) -> None:
        """Send frames at 30 Hz, clears and commands until a command comes through."""
        for _ in self.paced(30, 900):
            if with_color:
                self.send('color')
            self.send('free')
            self.idle(0.015)
            if self.output_after(self.command, 0.5, 0.012):
                return
            self.clear()
        raise TimeoutError(f'{self.namespace} never passed a command')

    def paced(self, rate_hz: float, count: int) -> Iterator[int]:
        """Yield at this rate, serving subscriptions between. As a camera does, it never bursts."""
        for index in range(count):
            due_s = time.perf_counter() + 1 / rate_hz
            yield index
            self.idle(due_s - time.perf_counter())

    def idle(self, seconds: float) -> None:
        """Serve subscriptions for a while."""
        end_s = time.perf_counter() + seconds
        while (left_s := end_s - time.perf_counter()) > 0:
            self._executor.spin_once(timeout_sec=left_s)

    def spawn(self, name: str, command: list[str], folder: Path | None = None) -> None:
        """Start a process that ends with the rig."""
        environment = os.environ | {'ROS_LOG_DIR': self.folder}
        if folder:  # another checkout's nodes choose their own DDS profile
            environment = {k: v for k, v in environment.items() if k not in PROFILE_VARIABLES}
            environment['PYTHONPATH'] = str(folder)
        process = self.stack.enter_context(subprocess.Popen(command, env=environment, cwd=folder))
        self.stack.callback(process.terminate)
        self.children[name] = Child(process.pid)

    def _on_output(self, twist: Twist) -> None:
        self._output = (time.perf_counter(), twist.linear.x)
        self.outputs.append(self._output)

    def _on_zones(self, message: LaserScan) -> None:
        self.zones_heard += 1
        self.zones_age_s = (time.time_ns() - stamp_ns_of(message)) / 1e9


@contextlib.contextmanager
def rigs(scene: Scene, *line_ups: dict[str, dict]) -> Iterator[list[Rig]]:
    """Start a rig for each line-up of nodes, and end them all afterwards."""
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(
            runtime.ros_node('rig', ['--ros-args', '--disable-external-lib-logs'])
        )
        executor = Loop(node)
        started = []
        for index, line_up in enumerate(line_ups):
            started.append(rig := Rig(node, executor, f'rig{index}', scene))
            stack.enter_context(rig.stack)
            for name, parameters in line_up.items():
                rig.start(name, parameters)
        yield started
