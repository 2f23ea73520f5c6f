"""Runs a recording through the nodes' own logic, on the recording's clock."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.offline.recording import Command, Depth, Odometry
from rcan_depth.perception.frame import Intrinsics, Pixels
from rcan_depth.perception.pipeline import Measurement, Perception
from rcan_depth.safety import items
from rcan_depth.safety.gate import Gate
from rcan_depth.safety.items import TICK_S, Now
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import obstacles_json, threshold_cm, unix_ms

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
        self.gate_settings, self._gate = gate, Gate(gate)
        self._origin_ns = 0
        self._decision = self._gate.step(Now.offline(options.start_s), items.Tick())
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
            self._step(tick_s, items.Tick())
            self._drive(tick_s)
        if not now_s <= self._next_tick_s < math.inf:
            self._next_tick_s = now_s + TICK_S / 2

    def motion(self, now_s: float, sample: Command | Odometry) -> None:
        """Take in a recorded command or odometry."""
        if isinstance(sample, Command):
            self._step(now_s, items.Command(sample.velocity))
        else:
            self._step(now_s, items.Odometry(sample.pose, sample.velocity, sample.stamp_ns))

    def frame(self, now_s: float, depth: Depth, codes: Pixels, camera: Intrinsics | None) -> Row:
        """Take in a depth frame."""
        settings, self._origin_ns = self.gate_settings, depth.time_ns - round(now_s * 1e9)
        self.seen = seen = self._perception.measure(codes, camera)
        self._step(now_s, seen.observation(depth.stamp_ns, with_view=settings.braking.enabled))
        is_near = (seen.zones.nearest_cm or 0) < threshold_cm(settings.agent.min_obstacle_m)
        is_free = not (is_near or seen.zones.blind(settings.min_valid_share))
        if self._options.auto_clear and self._decision.state == 'estop' and is_free:
            self._step(now_s, items.Request('clear'))
            self._step(now_s, items.Command(ZERO))  # as an operator would let go of the stick
        self._drive(now_s)

        if (cm := seen.zones.nearest_cm) is not None:
            self.nearest = min(self.nearest or (cm, now_s), (cm, now_s))
        timestamp_ms = unix_ms(depth.stamp_ns, depth.time_ns // 10**6)
        obstacles = obstacles_json(seen.zones, settings.min_valid_share, timestamp_ms)
        return self.row(now_s, depth, obstacles)

    def row(self, now_s: float, depth: Depth, obstacles: dict[str, Any]) -> Row:
        """Describe the gate as it stands."""
        last = self._decision
        return Row(now_s, depth.name, obstacles, last.state, last.limit.cause, last.sent.x)

    def _drive(self, now_s: float) -> None:
        if self._assumed:
            self._step(now_s, items.Command(self._assumed))

    def _step(self, now_s: float, item: items.Item) -> None:
        self._decision = self._gate.step(Now.offline(now_s, self._origin_ns), item)
        for event in self._decision.events:
            if cause := _CAUSE_OF_EVENT.get(event.name):
                self.stops.append(Stop(round(now_s, 3), cause, event.reason))
