"""Real node processes in a DDS domain of their own, and a probe node to talk to them."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from rcan_depth.bringup.environment import isolate
from rcan_depth.geometry import Velocity
from rcan_depth.nodes.messages import twist_message
from rcan_depth.nodes.process import node_command
from rcan_depth.nodes.runtime import qos
from support.frames import image_fields, thirds
from support.waiting import wait_for

# Long, so that a busy machine does not look like a dead camera. Watchdog tests set their own.
PATIENT = {'depth_timeout_s': 5.0, 'cmd_timeout_s': 5.0}
# Fast DDS logs this when processes of any domain start together, and then takes the next port.
PORT_RACE = re.compile(r'^.*RTPS_TRANSPORT_SHM.*Failed init_port.*\n', re.MULTILINE)


def free_port():
    with socket.socket() as probe:
        probe.bind(('127.0.0.1', 0))
        return probe.getsockname()[1]


def values(status):
    return {value.key: value.value for value in status.values}


def children_of(pid):
    tasks = Path(f'/proc/{pid}/task').glob('*/children')
    return [int(child) for task in tasks for child in task.read_text().split()]


class Process:
    def __init__(self, command, env, log):
        self._log = log
        with log.open('wb') as file:
            self._process = subprocess.Popen(
                ['timeout', '-k', '5', '1200', *map(str, command)],
                env=env,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    @property
    def pid(self):
        return wait_for(lambda: children_of(self._process.pid))[0]

    @property
    def output(self):
        return PORT_RACE.sub('', self._log.read_text(errors='replace'))

    @property
    def is_alive(self):
        return self._process.poll() is None

    def send(self, number):
        os.kill(self.pid, number)

    def wait(self):
        return self._process.wait(60)

    def end(self, number=signal.SIGINT):
        self.send(number)
        return self.wait()

    def ask_to_end(self):
        if self.is_alive:
            for number in (signal.SIGCONT, signal.SIGINT):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, number)


class Graph:
    def __init__(self, folder, domain=None):
        self.folder = folder
        self.audit_path = folder / 'audit.jsonl'
        self.env = isolate(os.environ) | ({'ROS_DOMAIN_ID': str(domain)} if domain else {})
        self._context = rclpy.Context()
        self._context.init(domain_id=int(self.env['ROS_DOMAIN_ID']), initialize_logging=False)
        self.node = rclpy.create_node('probe', context=self._context, enable_rosout=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._processes, self._threads, self._heard = [], [], {}
        self._closing = threading.Event()
        self.repeat(self._spin, period_s=0)

    def idle_node(self, name):
        """Make a node that nothing spins."""
        return rclpy.create_node(name, context=self._context, enable_rosout=False)

    def _spin(self):
        with contextlib.suppress(InvalidHandle):  # a test has just destroyed an entity
            self._executor.spin_once(timeout_sec=0.05)

    def run(self, command, env=None):
        log = self.folder / f'process{len(self._processes)}.log'
        self._processes.append(Process(command, self.env | (env or {}), log))
        return self._processes[-1]

    def start(self, name, parameters=None, *, remap=(), env=None):
        file = self.folder / f'params{len(self._processes)}.yaml'
        given = {**PATIENT, 'audit.path': str(self.audit_path), **(parameters or {})}
        file.write_text(yaml.safe_dump({'/**': {'ros__parameters': given}}))
        rules = [word for rule in remap for word in ('-r', rule)]
        return self.run(node_command(name, '--ros-args', '--params-file', file, *rules), env)

    def tool(self, *arguments):
        return self.run([sys.executable, '-m', 'rcan_depth', *arguments])

    def listen(self, kind, topic, *, latched=False):
        if topic not in self._heard:
            heard = self._heard[topic] = []
            profile = qos(200, latched=latched)
            self.node.create_subscription(kind, topic, heard.append, profile)
        return self._heard[topic]

    def advertise(self, kind, topic, *, reliable=True):
        return self.node.create_publisher(kind, topic, qos(10, reliable=reliable))

    def repeat(self, action, period_s=0.05):
        def loop():
            while not self._closing.wait(period_s):
                action()

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def call(self, service, kind=Trigger, **fields):
        client = self.node.create_client(kind, service)
        # A reply sent before the server has discovered this client is lost, so ask again.
        # So also when the gate has just stalled, and cannot tell that the stop came before.
        for _ in range(6):
            assert client.wait_for_service(30)
            future, deadline = client.call_async(kind.Request(**fields)), time.monotonic() + 5
            wait_for(lambda: future.done() or time.monotonic() > deadline)  # noqa: B023
            refusal = getattr(future.result(), 'message', '')
            if future.done() and not re.search('^a new stop came first|had just stalled', refusal):
                return future.result()
            time.sleep(0.1)
        raise AssertionError(f'{service} did not answer')

    def wait_for_state(self, state, reason=''):
        heard = self.listen(DiagnosticStatus, 'safety/status', latched=True)
        wait_for(
            lambda: heard and heard[-1].message == state and reason in values(heard[-1])['reason']
        )
        return values(heard[-1])

    def wait_for_diagnosis(self, node, text):
        heard = self.listen(DiagnosticArray, '/diagnostics')
        start = len(heard)

        def find():
            statuses = (status for array in heard[start:] for status in array.status)
            return next((s for s in statuses if node in s.name and text in s.message), None)

        return wait_for(find)

    def records(self, *events):
        lines = self.audit_path.read_bytes().split(b'\n')[:-1] if self.audit_path.exists() else []
        return [r for r in map(json.loads, lines) if not events or r['event'] in events]

    def close(self):
        self._closing.set()
        for process in self._processes:
            process.ask_to_end()
        for thread in self._threads:
            thread.join()
        for process in self._processes:
            process.wait()
            print(process.output)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()


class Camera:
    """Publishes `frame`, an array or a message's fields, until that is set to None."""

    def __init__(self, graph, topic='depth/image', kind=Image, *, reliable=False, period_s=0.05):
        self.frame = thirds(2000, 2000, 2000)
        self.stamp = lambda: graph.node.get_clock().now().to_msg()
        self.stamps = []
        self._kind = kind
        self.publisher = graph.advertise(kind, topic, reliable=reliable)
        graph.repeat(self._publish, period_s)

    def _publish(self):
        if (frame := self.frame) is None:
            return
        message = self._kind(**(frame if isinstance(frame, dict) else image_fields(frame, '16UC1')))
        message.header.stamp, message.header.frame_id = self.stamp(), 'camera_optical'
        self.stamps.append(message.header.stamp)
        self.publisher.publish(message)


class Driver:
    """Publishes `speed` until that is set to None, and hears what leaves the gate."""

    def __init__(self, graph, speed=0.5):
        self.speed = speed
        self.outputs = graph.listen(Twist, 'cmd_vel_out')
        self._publisher = graph.advertise(Twist, 'cmd_vel_in')
        graph.repeat(self._publish)

    def wait_for_output(self, speed):
        start = len(self.outputs)
        wait_for(
            lambda: len(self.outputs) > start and abs(self.outputs[-1].linear.x - speed) < 1e-9
        )

    def next_outputs(self, count=10):
        start = len(self.outputs)
        wait_for(lambda: len(self.outputs) >= start + count)
        return {twist.linear.x for twist in self.outputs[start:]}

    def _publish(self):
        if (speed := self.speed) is not None:
            self._publisher.publish(twist_message(Velocity(x=speed)))
