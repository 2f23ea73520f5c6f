"""Runs a recording through the nodes' own logic, on the recording's clock."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.gate.decision import Decision
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import TICK_S, Change, Command, Item, Request, Restore, Tick
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.observation import MAIN, Observation
from rcan_depth.replay.recordings.recording import Depth, Ranges, Recording
from rcan_depth.replay.stops import Stops
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.sensors.images.decode import wrap_warning
from rcan_depth.sensors.ranging.front_end import observe_in
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.gate import THRESHOLD, GateSettings
from rcan_depth.settings.sensors import cameras, for_sensor
from rcan_depth.settings.zones import ZonesSettings
from rcan_depth.zones import obstacles_json, threshold_cm, unix_ms, whole_cm

# After a gap this long every watchdog has fired, so further ticks would change nothing.
_MAX_TICKED_GAP_S = 15.0
_JITTER_S = 0.005
_HEALTH_CHECK_S = 1.0
_MOUNT_CHECK_S = 3.0
_MAX_WARNINGS = 20


@dataclass(frozen=True)
class Options:
    """How a recording is replayed."""

    speed_mps: float = 0.3
    auto_clear: bool = False
    start_s: float = 0.0
    duration_s: float | None = None


class Row(NamedTuple):
    """The result of one frame. Without a main camera, a further sensor's message is a frame."""

    time_s: float
    name: str
    obstacles: dict[str, Any]
    state: str
    cause: str
    speed_mps: float


class Run:
    """A gate and its sensor front ends, with one set of parameters. Feed it in order of time."""

    def __init__(
        self, zones: ZonesSettings, gate: GateSettings, options: Options, recording: Recording
    ) -> None:
        self.zones_settings, self.gate_settings = zones, gate
        self.stops = Stops()
        self.seen: Measurement | None = None
        self.nearest: tuple[int, float] | None = None
        # Why the primary sensors cannot be read; cleared by the first good reading.
        self.mount_fault = ''
        # Learning to brake needs the commands that the base really received. The recorded odometry
        # does not respond to the output of this replayed gate.
        learn = gate.braking.learn and recording.has_sent
        self.gate = Gate(replace(gate, braking=replace(gate.braking, learn=learn)))
        self._primary_sensors, self._has_good_reading = recording.primary_sensors, False
        self._body, self._own_height_m = gate.robot.shape(), zones.robot.height_m
        self.decision: Decision | None = None
        self._stepped_s = 0.0
        self._perceptions = {
            name: Perception(for_sensor(zones, name), name) for name in (MAIN, *cameras(zones))
        }
        self._auto_clear = options.auto_clear
        self._origin_ns = recording.start_ns
        self._assumed_command = None if recording.has_commands else Velocity(x=options.speed_mps)
        self._next_tick_s = math.inf
        self._checked_s: dict[str | None, float] = {}
        self._warnings: dict[str, str] = {}
        incident = recording.incident
        # An incident begins with a lead-in: readings that make the sensors fresh before the
        # checkpoint is restored. Stops during the lead-in are not counted.
        self.is_in_lead_in = bool(incident and incident.has_checkpoint)
        # Watchdogs fire on ticks. To reproduce an incident, align the ticks with its time.
        self._tick_phase_s: float | None = None
        if incident:
            self._tick_phase_s = (incident.time_ns - self._origin_ns) / 1e9 + _JITTER_S
        # Parameters that the user changed override those in an incident's checkpoint and records.
        self._live = gate.live_values()
        stored = recording.parameters_of('safety_gate')
        self._overridden = [n for n, value in self._live.items() if stored.get(n, value) != value]

    @property
    def threshold_m(self) -> float:
        """The threshold in force."""
        return float(self._live[THRESHOLD])

    @property
    def warnings(self) -> list[str]:
        """The first warning of each kind that the nodes would have given."""
        return list(self._warnings.values())

    def advance(self, now_s: float) -> None:
        """Tick up to this time, as the node's timer would."""
        until_s = min(now_s, self._next_tick_s + _MAX_TICKED_GAP_S)
        while self._next_tick_s < until_s:
            tick_s, self._next_tick_s = self._next_tick_s, self._next_tick_s + TICK_S
            self._step(tick_s, Tick())
            self._send_assumed_command(tick_s)
        if not now_s <= self._next_tick_s < math.inf:
            phase_s = self._tick_phase_s or now_s + TICK_S / 2
            self._next_tick_s = now_s + (phase_s - now_s) % TICK_S
        if self._is_due(None, now_s, _HEALTH_CHECK_S):
            self._checked_s[None] = now_s
            self.check_health(now_s)

    def check_health(self, now_s: float) -> None:
        """Collect the gate's current warnings."""
        now = Now.offline(now_s, self._origin_ns)
        self._warn(now_s, self.gate.report(now, with_ways=False).warnings)

    def feed(self, now_s: float, item: Item) -> None:
        """Pass a recorded item to the gate, keeping the parameters that the user overrode."""
        if isinstance(item, Restore):
            self.is_in_lead_in = False
            self._live |= item.checkpoint['values'] | {n: self._live[n] for n in self._overridden}
            self._step(now_s, Restore(item.checkpoint | {'values': self._live}))
            self._apply_live_body()
        elif not isinstance(item, Change):
            self._step(now_s, item)
        elif item.parameter not in self._overridden:
            self._live[item.parameter] = item.value
            self._step(now_s, item)
            self._apply_live_body()

    def ranges(self, now_s: float, sample: Ranges, tree: Tree) -> Row:
        """Process a scan, a point cloud or a range reading."""
        sensor = next(each for each in self.gate_settings.sensors if each.name == sample.sensor)
        observation = observe_in(tree, sensor, sample.message, self.gate_settings)
        self._observe(now_s, observation)
        return self._further_sensor_row(now_s, sample.time_ns, observation)

    def frame(
        self, now_s: float, depth: Depth, codes: Pixels, lens: Intrinsics | None, tree: Tree
    ) -> Row:
        """Process a frame from any depth camera."""
        if not (perception := self._perceptions.get(depth.sensor)):
            return self.row(now_s, depth.name, {})
        settings, stamp_ns = perception.settings, depth.stamp_ns
        frame = perception.read(tree, depth.frame_id, stamp_ns, codes, lens)
        observation = frame.observation(with_range_image=self.gate_settings.braking.enabled)
        if not (seen := frame.seen):
            self._observe(now_s, observation)
            return self.row(now_s, depth.name, {'available': False, 'reason': frame.fault})
        if self._is_due(depth.sensor, now_s, _MOUNT_CHECK_S):
            self._checked_s[depth.sensor] = now_s
            perception.check_mount(seen)
            wrap = wrap_warning(depth.message, settings.camera_min_range_m)
            self._warn(now_s, [*perception.warnings, wrap], depth.sensor)
        self._observe(now_s, observation)
        if depth.sensor != MAIN:
            return self._further_sensor_row(now_s, depth.time_ns, observation)

        self.seen = seen
        if self._auto_clear:
            self._clear_if_free(now_s, seen)
        self._send_assumed_command(now_s)
        self._note_nearest(now_s, seen.zones.nearest_cm)
        timestamp_ms = unix_ms(stamp_ns, depth.time_ns // 10**6)
        obstacles = obstacles_json(seen.zones, self.gate_settings.min_valid_share, timestamp_ms)
        return self.row(now_s, depth.name, obstacles, seen.drop_m)

    def row(
        self, now_s: float, name: str, obstacles: dict[str, Any], drop_m: float | None = None
    ) -> Row:
        """Return a row with the gate's latest decision. Tick the gate if it has made none yet."""
        decision = self.decision or self._step(now_s, Tick())
        if self.zones_settings.floor.track and MAIN in self._primary_sensors:
            obstacles['drop_cm'] = None if drop_m is None else whole_cm(drop_m)
        cause, speed_mps = decision.limit.cause, decision.sent.x
        return Row(now_s, name, obstacles, decision.state, cause, speed_mps)

    def surroundings(self) -> dict[str, Any]:
        """Describe the view from above, as of the gate's last step."""
        return self.gate.surroundings(Now.offline(self._stepped_s, self._origin_ns))

    def _apply_live_body(self) -> None:
        """Apply run-time changes of the footprint and height, as the gate's node does."""
        self.gate_settings = self.gate_settings.with_live_values(self._live)
        robot = self.gate_settings.robot
        self._body, is_height_changed = robot.shape(), robot.height_m != self._own_height_m
        for perception in self._perceptions.values():
            perception.set_height(robot.height_m if is_height_changed else math.nan)

    def _further_sensor_row(self, now_s: float, time_ns: int, seen: Observation) -> Row:
        obstacles: dict[str, Any] = {'sensor': seen.sensor, 'available': not seen.fault}
        if seen.fault:
            obstacles['reason'] = seen.fault
        elif seen.sensor in self._primary_sensors:
            obstacles['nearest_cm'] = cm = self._nearest_cm(seen)
            obstacles['timestamp_ms'] = unix_ms(seen.stamp_ns, time_ns // 10**6)
            self._note_nearest(now_s, cm)
        return self.row(now_s, seen.sensor, obstacles)

    def _nearest_cm(self, seen: Observation) -> int | None:
        """Return the distance from a further sensor to its nearest return outside the footprint."""
        if seen.range_image is None:
            return seen.zones.nearest_cm if seen.zones else None
        is_hit = np.isfinite(seen.range_image.nearest_m)
        hits = seen.range_image.nearest_m[is_hit] * np.exp(
            1j * seen.range_image.bearings_rad[is_hit]
        )
        hits = hits[self._body.gaps_m(seen.mount.pose.to_world(hits)) > 0]
        return whole_cm(float(abs(hits).min())) if len(hits) else None

    def _note_nearest(self, now_s: float, cm: int | None) -> None:
        if cm is not None:
            self.nearest = min(self.nearest or (cm, now_s), (cm, now_s))

    def _step(self, now_s: float, item: Item) -> Decision:
        self._stepped_s = now_s
        self.decision = self.gate.step(Now.offline(now_s, self._origin_ns), item)
        if not self.is_in_lead_in:
            self.stops.note(now_s, self.decision)
        return self.decision

    def _observe(self, now_s: float, observation: Observation) -> None:
        self._warn(now_s, [observation.fault], observation.sensor)
        if observation.sensor in self._primary_sensors and not self._has_good_reading:
            self.mount_fault, self._has_good_reading = observation.fault, not observation.fault
        self._step(now_s, observation)

    def _send_assumed_command(self, now_s: float) -> None:
        if self._assumed_command:
            self._step(now_s, Command(self._assumed_command))

    def _clear_if_free(self, now_s: float, seen: Measurement) -> None:
        causes, cm = self.decision.causes if self.decision else (), seen.zones.nearest_cm
        is_near = cm is not None and cm < threshold_cm(self.threshold_m)
        is_blind = seen.zones.blind(self.gate_settings.min_valid_share)
        if 'latch' in causes and not (is_near or is_blind or 'stale' in causes):
            self._step(now_s, Request('clear'))
            self._step(now_s, Command(ZERO))  # as an operator would let go of the stick

    def _is_due(self, check: str | None, now_s: float, period_s: float) -> bool:
        """Whether a check is due: a camera's mount check, or with None the health check."""
        return now_s - self._checked_s.get(check, -math.inf) >= period_s

    def _warn(self, now_s: float, warnings: Iterable[str], sensor: str = MAIN) -> None:
        for warning in filter(None, warnings):
            text = f'sensors.{sensor}: {warning}' if sensor else warning
            kind = re.sub(r'-?\b[0-9][0-9.]*', '', text)
            if len(self._warnings) < _MAX_WARNINGS:
                self._warnings.setdefault(kind, f'warning at {now_s:.2f} s: {text}')
