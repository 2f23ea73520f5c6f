"""The latest data that the bridge has received from the robot."""

from __future__ import annotations

import contextlib
import json
import math
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rcan_depth.audit import files
from rcan_depth.audit.clock import now_ms
from rcan_depth.geometry import Pose, Velocity
from rcan_depth.sensors.health.freshness import Freshness
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.web.clients import Clients
from rcan_depth.web.reported_states import ReportedStates
from rcan_depth.web.stream import Item, Stream, worse_of
from rcan_depth.zones import Zones, obstacles_json, unix_ms

STATE_TIMEOUT_S = 1.0
AUDIT_ENTRIES = 200
_HEALTH_TIMEOUT_S = 3.0
_FREE_WAIT_S = 2.0
_STATUS_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(('stops', 'asked', 'allowed', 'limit', 'free', 'base'), json.loads),
    **dict.fromkeys(('last_limited', 'sensors', 'can_forget', 'watches_drops'), json.loads),
    'delay_s': float,
    'at_ms': int,
    'since_ms': int,
    'threshold_m': float,
    'max_linear_speed_mps': float,
    'max_angular_speed_radps': float,
    'loop_count': int,
    'loop_latency_ms': float,
}


class Robot:
    """Stores the latest values and their ages. All safety decisions are left to the gate."""

    def __init__(self, settings: BridgeSettings, namespace: str = '/') -> None:
        self.settings = settings
        given = settings.audit.path
        self._own_audit_path = Path(given).expanduser() if given else files.default_path(namespace)
        self.audit_path = self._own_audit_path  # replaced by the path in the gate's status
        links = settings.streams
        self.obstacles = Stream('obstacles', links.obstacles, links.seed)
        self.view = Stream('robot-view', links.robot_view, links.seed)
        self.state = Stream('robot-state', links.robot_state, links.seed)
        self.pose = Stream('robot-pose', links.robot_pose, links.seed)
        self.streams = [self.obstacles, self.view, self.state, self.pose]
        both = worse_of(links.obstacles, links.robot_state)
        self.surroundings = Stream('surroundings', both, links.seed)
        self.clients = Clients()
        self.reported_states = ReportedStates(links.robot_state)
        self.audit: deque[dict[str, Any]] = deque(maxlen=AUDIT_ENTRIES)
        self._freshness = Freshness(settings, stamps_needed=1)
        self._health: dict[str, tuple[float, dict[str, Any]]] = {}
        self._gate_heard_s = -math.inf
        # From the gate's latest status, without any simulated delay or loss.
        self._sensors: dict[str, dict[str, Any]] = {}

    def bridge_file(self, name: str) -> Path:
        """Return the path of a bridge file. It is beside the log, and so unique to this robot."""
        return self._own_audit_path.with_suffix(f'.{name}.json')

    def on_zones(self, zones: Zones, stamp_ns: int, clock_ns: int, waited_s: float) -> None:
        """Store a zones reading that arrived `waited_s` ago."""
        clock_ns -= round(waited_s * 1e9)
        if self._freshness.receive(time.monotonic() - waited_s, stamp_ns, clock_ns):
            captured_ms = unix_ms(stamp_ns, now_ms() - round(waited_s * 1000))
            answer = obstacles_json(zones, self.settings.min_valid_share, captured_ms)
            self.obstacles.offer(Item(answer, captured_ms), waited_s)

    def on_overlay(self, jpeg: bytes, stamp_ns: int) -> None:
        """Store an overlay image, unless the depth data is stale."""
        if not self.why_no_depth():
            captured_s = time.monotonic() - self._freshness.lag_s
            self.view.offer(Item(jpeg, unix_ms(stamp_ns, now_ms()), captured_s))

    def on_status(self, state: str, values: dict[str, str], waited_s: float) -> None:
        """Store a gate status that arrived `waited_s` ago."""
        status: dict[str, Any] = {**values, 'state': state}
        for name, kind in _STATUS_PARSERS.items():
            try:
                status[name] = kind(values[name])
            except (KeyError, ValueError):
                status[name] = None
        self._sensors = status['sensors'] or {}
        if values.get('audit_path'):
            self.audit_path = Path(values['audit_path'])
        self._gate_heard_s = time.monotonic() - waited_s
        self.state.offer(Item(status, now_ms() - round(waited_s * 1000)), waited_s)

    def on_surroundings(self, text: str) -> None:
        """Store the gate's view from above. It is passed on unparsed."""
        self.surroundings.offer(Item(text.encode(), now_ms(), time.monotonic()))

    def on_odometry(self, pose: Pose, velocity: Velocity, stamp_ns: int) -> None:
        """Store the robot's pose and speed."""
        value = {
            'x_m': pose.place.real,
            'y_m': pose.place.imag,
            'yaw_rad': pose.heading_rad,
            'linear_mps': velocity.x,
            'angular_radps': velocity.yaw,
        }
        if all(map(math.isfinite, value.values())):
            self.pose.offer(Item(value, unix_ms(stamp_ns, now_ms())))

    def on_audit(self, text: str) -> None:
        """Store an audit record, unless it is a duplicate from reconnecting to the gate."""
        with contextlib.suppress(ValueError):
            if isinstance(record := json.loads(text), dict) and record not in self.audit:
                self.audit.append(record)

    def on_health(self, node: str, health: dict[str, Any]) -> None:
        """Store a node's diagnostics."""
        self._health[node] = (time.monotonic(), health)

    def why_no_depth(self) -> str:
        """Return why no fresh depth reading is reaching the bridge, or '' if one is."""
        if not self.settings.depth_enabled:
            return 'this robot has no depth hardware'
        return self._freshness.why_stale(time.monotonic())

    def obstacles_answer(self) -> dict[str, Any]:
        """Return the RCAN §12 answer."""
        if not self.settings.depth_enabled:
            return {'available': False}
        stale = self.why_no_depth()
        item = self.obstacles.fresh(self.settings.depth_timeout_s)
        if item and (self.obstacles.is_shaped or not stale):
            return dict(item.value)
        return {'available': False, 'reason': stale or self.obstacles.why_silent()}

    def gate_status(self) -> dict[str, Any]:
        """Return the gate's status, which is `unknown` when it is not fresh."""
        if item := self.state.fresh(STATE_TIMEOUT_S):
            return dict(item.value, captured_ms=item.captured_ms)
        return {'state': 'unknown', 'reason': self.why_no_gate() or self.state.why_silent()}

    async def wait_for_free_directions(self) -> None:
        """Ask the gate for `free`, the allowed speed in each direction, and wait briefly for it.

        The gate calculates `free` only while a client wants it.
        """
        self.state.mark_wanted()
        deadline_s = time.monotonic() + _FREE_WAIT_S
        while self.gate_status().get('free') == {} and time.monotonic() < deadline_s:
            await self.state.wait_for_change(STATE_TIMEOUT_S / 4)

    def record_report_time(self) -> int:
        """Return the `ts` for a report, and record which gate state that report contains."""
        ts = now_ms()
        if item := self.state.latest:
            for reported_ms in (item.captured_ms, ts):
                self.reported_states.note(reported_ms, item.value['at_ms'] or item.captured_ms)
        return ts

    def health(self) -> dict[str, dict[str, Any]]:
        """Return each node's diagnostics."""
        silent = {'level': 'stale', 'message': 'the node is silent', 'values': {}}
        return {
            node: health if time.monotonic() - heard_s < _HEALTH_TIMEOUT_S else silent
            for node, (heard_s, health) in sorted(self._health.items())
        }

    def problems(self) -> list[str]:
        """List the inputs that the bridge is not receiving."""
        no_depth = self.why_no_depth() if self.settings.depth_enabled else ''
        return list(filter(None, [no_depth, self.why_no_gate()]))

    def why_not_ready(self) -> str:
        """Return why the robot is not ready, or ''. `/ready` is public, so this gives no detail."""
        is_fresh = all(sensor['fresh'] for sensor in self._sensors.values())
        return self.why_no_gate() or ('' if is_fresh else 'a sensor is stale')

    def why_no_gate(self) -> str:
        """Return a message if the gate's status has timed out, or else ''."""
        is_silent = time.monotonic() - self._gate_heard_s > STATE_TIMEOUT_S
        return 'safety_gate is not publishing its status' if is_silent else ''
