"""Closes the loop on a simulated clock: sensors, perception, the gate and the base."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from random import Random
from typing import Any, Literal, NamedTuple

from rcan_depth.clock import Now
from rcan_depth.collision.limit import Limit
from rcan_depth.demo.world.base import STEP_S, Base
from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import header
from rcan_depth.gate.decision import Decision
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import Action, Change, Command, Item, Request, Tick
from rcan_depth.geometry import ZERO, Odometry, Pose, Velocity
from rcan_depth.observation import MAIN, Observation
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.sensors.ranging.front_end import observe_in
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sensors import for_sensor
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings
from sim.feed import STEPS_OF_LATENCY, Feed
from sim.judge import Judge
from sim.odometry import Odometer
from sim.rehearsal import STEPS_PER_COMMAND, Driver
from sim.robot import Device, Robot
from sim.world import World

# A `frozen` sensor repeats its last message; a `stuck` one does so with fresh stamps.
Fault = Literal['dead', 'frozen', 'stuck', 'blind']

_NO_TF = Tree()
_EPOCH_NS = 1_700_000_000 * 10**9
_POSES_KEPT = 20  # a third of a second, which is longer than a lidar takes to turn
_MOMENT_S = 0.5  # dust may cost this much braking


class Moment(NamedTuple):
    """The state of a run at one command. Places are x + iy."""

    at_s: float
    pose: Pose
    velocity: Velocity
    asked: Velocity
    sent: Velocity
    limit: Limit

    def __str__(self) -> str:
        moving, asked, sent = (f'{v.x:.2f} {v.y:.2f} {v.yaw:.2f}' for v in self[2:5])
        place = '' if self.limit.place is None else f' at {self.limit.place:.2f}'
        return (
            f'{self.at_s:.2f} s: at {self.pose.place:.2f} facing {self.pose.heading_rad:.2f}, '
            f'moving {moving}, asked {asked}, sent {sent}, '
            f'{self.limit.cause or "free"}{place} {self.limit.reason}'
        )


class Loop:
    """One run. What the body touches halts it, and `judge` keeps the record."""

    def __init__(
        self,
        robot: Robot,
        world: World,
        parameters: Mapping[str, object],
        *,
        start: Pose = Pose(),
        seed: int = 0,
    ) -> None:
        self.robot = robot
        self.world = world
        self.base = Base(robot.drive, start)
        self.odometer = Odometer(robot.odometry, Random(seed), start, robot.faults)
        self.judge = Judge(robot, world)
        self.faults: dict[str, Fault] = {}  # by the sensor's name
        # By name too: each may change a sensor's image or message in place, before it is read.
        self.tamper: dict[str, Callable[[Any], object]] = {}
        self.frames = 0  # of the main camera, that have reached the gate
        self.events: list[str] = []
        self.log: list[Moment] = []
        # For a recorder: each sensor's name, stamp and data, and each of the gate's steps.
        self.on_data: Callable[[str, int, Any], object] = lambda *_: None
        self.on_step: Callable[[Now, Item, Decision], object] = lambda *_: None
        self._steps = 0
        devices: dict[str, Device] = {MAIN: robot.camera, **robot.further}
        self._feeds = {
            name: Feed(device, robot, (abs(seed), number))
            for number, (name, device) in enumerate(devices.items())
        }
        self._poses = deque([start], _POSES_KEPT)
        self._last_sent: dict[str, tuple[int, Any]] = {}
        self._arrivals: dict[int, list[Observation]] = {}  # by step
        self._dust_s: list[float] = []

        self.settings = resolve(GateSettings, dict(parameters))[0]
        zones = resolve(ZonesSettings, dict(parameters))[0]
        self._perceptions = {
            name: Perception(for_sensor(zones, name) if name else zones, name)
            for name, device in devices.items()
            if isinstance(device, Camera)
        }
        self.gate = Gate(self.settings)
        self.decision: Decision = self.gate.step(self.now, Tick())

    @property
    def now_s(self) -> float:
        """The simulated time."""
        return self._steps * STEP_S

    @property
    def gap_m(self) -> float:
        """From the body to the nearest solid or edge."""
        return self.judge.gap_m(self.base.pose)

    @property
    def log_without_dust(self) -> list[Moment]:
        """The log, but for a moment after each speck, which a gate may rightly brake for."""
        return [m for m in self.log if not any(0 <= m.at_s - s < _MOMENT_S for s in self._dust_s)]

    def request(self, action: Action) -> None:
        """Ask for a stop, a release or creep."""
        self._feed(Request(action))

    def change(self, parameter: str, value: Any) -> None:
        """Set a parameter while running."""
        self._feed(Change(parameter, value))
        for perception in self._perceptions.values() if parameter == 'robot.height_m' else ():
            perception.set_height(value)

    def refit(self, robot: Robot) -> None:
        """Give the robot another body, base or further sensors, and tell the gate nothing."""
        self.robot, self.base.drive = robot, robot.drive
        self.judge.refit(robot)
        for name, device in robot.further.items():
            self._feeds[name].device = device

    def drive(
        self, driver: Driver | Velocity, seconds: float, until: Callable[[], bool] = bool
    ) -> bool:
        """Send commands at 20 Hz up to the next contact. Return whether `until` came true."""
        contacts = len(self.judge.contacts)
        for _ in range(round(seconds / STEP_S)):
            self._step(driver)
            if len(self.judge.contacts) > contacts:
                return False
            if until():
                return True
        return False

    @property
    def now(self) -> Now:
        """The simulated time, as the gate takes it."""
        return Now.offline(self.now_s, _EPOCH_NS)

    def _step(self, driver: Driver | Velocity) -> None:
        self._steps += 1
        base, before = self.base, self.base.pose
        base.step()
        velocity = base.velocity
        if not self.judge.allows(self.now_s, before, base.pose, velocity):
            base.pose, base.velocity = before, ZERO
        self._poses.append(base.pose)
        for number, (name, feed) in enumerate(self._feeds.items()):
            if (self._steps + number) % feed.period_steps == 0:
                self._sense(name, feed)
        for observation in self._arrivals.pop(self._steps, ()):
            self.frames += observation.sensor == MAIN
            self._feed(observation)
        if self._steps % STEPS_PER_COMMAND == 0:
            if reading := self.odometer.read(base):
                self._feed(Odometry(*reading, self.now.ros_ns))
            asked = driver if isinstance(driver, Velocity) else driver(self.now_s, base.pose)
            self._feed(Command(asked))
            sent, limit = self.decision.sent, self.decision.limit
            self.log.append(Moment(self.now_s, base.pose, velocity, asked, sent, limit))
        elif self._steps % STEPS_PER_COMMAND == 1:
            self._feed(Tick())

    def _feed(self, item: Item) -> None:
        self.decision = self.gate.step(self.now, item)
        self.on_step(self.now, item, self.decision)
        if self.decision.output is not None:
            self.base.command(self.decision.output)
        self.events += [event.name for event in self.decision.events]

    def _sense(self, name: str, feed: Feed) -> None:
        fault, stamp_ns, device = self.faults.get(name), self.now.ros_ns, feed.device
        if fault == 'dead':
            return
        due_step = feed.arrival(self._steps)
        if fault in {'frozen', 'stuck'}:
            old_ns, data = self._last_sent[name]
            stamp_ns = old_ns if fault == 'frozen' else stamp_ns
        else:
            data, age_s = self._capture(feed, due_step, is_blind=fault == 'blind')
            stamp_ns -= round(age_s * 1e9)
            if name in self.tamper:
                self.tamper[name](data)
            self._last_sent[name] = (stamp_ns, data)
        if isinstance(device, Camera):
            lens = Intrinsics(*device.lens)
            frame = self._perceptions[name].read(_NO_TF, name, stamp_ns, data, lens)
            observation = frame.observation(with_range_image=self.settings.braking.enabled)
        else:
            data.header = header(stamp_ns, name)
            sensor = next(sensor for sensor in self.settings.sensors if sensor.name == name)
            observation = observe_in(_NO_TF, sensor, data, self.settings)
        self.on_data(name, stamp_ns, data)
        self._arrivals.setdefault(due_step, []).append(observation)

    def _capture(self, feed: Feed, due_step: int, *, is_blind: bool) -> tuple[Any, float]:
        """Return a sensor's data and the age of its stamp, and tell the judge what it saw."""
        data, age_s, glance, has_dust = feed.capture(
            self.world, self.now_s, self._poses, self.base.velocity, is_blind=is_blind
        )
        if has_dust:
            self._dust_s.append(due_step * STEP_S)
        if not is_blind:
            late_s = glance.late_s + (due_step - self._steps - STEPS_OF_LATENCY) * STEP_S
            self.judge.sightings.glances.append(glance._replace(late_s=late_s))
        return data, age_s
