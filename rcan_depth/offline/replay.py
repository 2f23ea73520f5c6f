"""Runs a recording through the nodes' own logic, on the recording's clock."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.offline.recording import Command, Depth, Odometry
from rcan_depth.perception.frame import Intrinsics, Pixels
from rcan_depth.perception.pipeline import Measurement, Perception
from rcan_depth.safety.gate import TICK_S, Gate
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import obstacles_json, unix_ms

_CAUSE_OF_EVENT = {'estop': 'estop', 'protective_stop': 'protective', 'stale_stop': 'stale'}
# After a silence this long every watchdog has fired, and further ticks would change nothing.
_LONGEST_TICKED_S = 15.0


@dataclass(frozen=True)
class Options:
    """How a recording is replayed."""

    speed_mps: float = 0.3
    auto_clear: bool = False
    start_s: float = 0.0
    duration_s: float | None = None


class Stop(NamedTuple):
    """A stop, in seconds from the start of the recording."""

    time_s: float
    cause: str
    reason: str


class Row(NamedTuple):
    """What one frame led to."""

    time_s: float
    name: str
    obstacles: dict[str, Any]
    state: str
    cause: str
    speed_mps: float


class Run:
    """One set of parameters, fed in order of time. It keeps no frames."""

    def __init__(
        self, zones: ZonesSettings, gate: GateSettings, options: Options, *, has_commands: bool
    ) -> None:
        self.zones_settings = zones
        self._perception = Perception(zones)
        self.gate = Gate(gate)
        self._options = options
        self._assumed = None if has_commands else Velocity(x=options.speed_mps)
        self._next_tick_s = math.inf
        self.seen: Measurement | None = None
        self.stops: list[Stop] = []
        self.nearest: tuple[int, float] | None = None

    def advance(self, now_s: float) -> None:
        """Tick up to this time, as the node's timer would."""
        until_s = min(now_s, self._next_tick_s + _LONGEST_TICKED_S)
        while self._next_tick_s < until_s:
            tick_s, self._next_tick_s = self._next_tick_s, self._next_tick_s + TICK_S
            self.gate.tick(tick_s)
            self._drive(tick_s)
        if not now_s <= self._next_tick_s < math.inf:
            self._next_tick_s = now_s + TICK_S / 2

    def motion(self, now_s: float, sample: Command | Odometry) -> None:
        """Take in a recorded command or odometry."""
        if isinstance(sample, Command):
            self.gate.command(now_s, sample.velocity)
            self._collect(now_s)
        elif self.gate.brake:
            self.gate.brake.reckoning.odometry(now_s, sample.pose, sample.velocity, sample.stamp_ns)

    def frame(self, now_s: float, depth: Depth, codes: Pixels, camera: Intrinsics | None) -> Row:
        """Take in a depth frame."""
        gate = self.gate
        self.seen = seen = self._perception.measure(codes, camera)
        if gate.brake:
            gate.brake.half_view_rad = seen.camera.fov_rad / 2
        gate.reading(now_s, seen.zones, depth.stamp_ns, depth.time_ns)
        if gate.brake:
            gate.scan(now_s, seen.scan)
        if self._options.auto_clear and gate.latch and gate.sight.is_free(now_s, 0):
            gate.clear(now_s)
            gate.command(now_s, ZERO)  # as an operator would let go of the stick
        self._drive(now_s)

        if (cm := seen.zones.nearest_cm) is not None:
            self.nearest = min(self.nearest or (cm, now_s), (cm, now_s))
        timestamp_ms = unix_ms(depth.stamp_ns, depth.time_ns // 10**6)
        obstacles = obstacles_json(seen.zones, gate.settings.min_valid_share, timestamp_ms)
        return self.row(now_s, depth, obstacles)

    def row(self, now_s: float, depth: Depth, obstacles: dict[str, Any]) -> Row:
        """Describe the gate as it stands."""
        state, cause, _, _ = self.gate.verdict
        return Row(now_s, depth.name, obstacles, state, cause, self.gate.throttle.sent.x)

    def _drive(self, now_s: float) -> None:
        self._collect(now_s)
        if self._assumed:
            self.gate.command(now_s, self._assumed)
            self._collect(now_s)

    def _collect(self, now_s: float) -> None:
        for event in self.gate.events:
            if cause := _CAUSE_OF_EVENT.get(event.name):
                self.stops.append(Stop(round(now_s, 3), cause, event.reason))
        self.gate.events.clear()
