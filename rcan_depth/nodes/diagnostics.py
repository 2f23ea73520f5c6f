"""Publishes `/diagnostics` for one node, and logs each problem as it appears."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from rcan_depth.errors import printable
from rcan_depth.geometry import Mount
from rcan_depth.nodes.runtime import advertise

_PERIOD_S = 1.0
_ERROR_SHOWN_S = 3.0
_LOG_THROTTLE_S = 5.0


def key_values(values: Mapping[str, object]) -> list[KeyValue]:
    """Turn a mapping into diagnostic values."""
    return [_key_value(key, str(value)) for key, value in values.items()]


@lru_cache(maxsize=256)  # most values stay as they were, and rclpy is slow to make a message
def _key_value(key: str, value: str) -> KeyValue:
    return KeyValue(key=key, value=value)


def values_from(status: DiagnosticStatus) -> dict[str, str]:
    """Turn diagnostic values into a mapping."""
    return {value.key: value.value for value in status.values}


def sensor_values(name: str, topic: str, mount: Mount | None, *, from_tf: bool) -> dict[str, str]:
    """Describe a sensor in its diagnostics, which is where `rcan_depth check` learns of it."""
    if mount is None or mount == Mount():
        place = 'not yet found in TF' if from_tf and not mount else 'at the origin, height unknown'
    else:
        parts = {'roll': mount.roll_deg, 'pitch': mount.pitch_deg, 'yaw': mount.yaw_deg}
        place = f'x {mount.x_m:g} y {mount.y_m:g} height {mount.height_m:g} m'
        place += ''.join(f', {part} {angle:g}°' for part, angle in parts.items() if angle)
        place += ' (TF)' if from_tf else ''
    ahead = {'x_m': str(mount.x_m)} if mount and from_tf else {}
    return {'sensor': name, 'topic': topic, 'mount': place, **ahead}


class Diagnostics:
    """Reports the rate and age of the node's input, its last error, and present problems."""

    def __init__(self, node: Node, ruri: str, part: str = 'status') -> None:
        self._node = node
        self._publisher = advertise(node, DiagnosticArray, '/diagnostics')
        self._name = f'{node.get_fully_qualified_name().lstrip("/")}: {part}'
        self._ruri = ruri
        self._clock = node.get_clock()
        self._is_simulated = bool(node.get_parameter('use_sim_time').value)
        self._published_s = time.monotonic()
        self._counting_since_s = self._sensor_time_s(self._published_s)
        self._inputs = 0
        self._input_s = self._error_s = self._logged_s = -math.inf
        self._last_error = ''
        self._lag: dict[str, float] = {}
        self._problems: set[str] = set()

    def count_input(self, now_s: float, stamp_ns: int = 0) -> None:
        """Note one frame or reading, and how long after its stamp it is ready."""
        if stamp_ns and not self._inputs:
            lag_s = (self._clock.now().nanoseconds - stamp_ns) / 1e9
            self._lag = {'lag_s': round(lag_s, 3)}
        self._inputs += 1
        self._input_s = self._sensor_time_s(now_s)

    def age_s(self, now_s: float) -> float:
        """Return the time since the last input."""
        return self._sensor_time_s(now_s) - self._input_s

    def error(self, message: str) -> None:
        """Note a passing error. Any thread may call this."""
        self._last_error, self._error_s = printable(message), time.monotonic()
        if self._error_s - self._logged_s >= _LOG_THROTTLE_S:
            self._logged_s = self._error_s
            self._node.get_logger().error(self._last_error)

    def is_due(self, now_s: float) -> bool:
        """Whether a second has passed, give or take the jitter of whatever asks."""
        return now_s - self._published_s >= _PERIOD_S - 0.025

    def publish(
        self,
        now_s: float,
        errors: Sequence[str] = (),
        warnings: Sequence[str] = (),
        values: Mapping[str, object] | None = None,
    ) -> None:
        """Publish the status."""
        problems = [*errors, *warnings]
        for problem in problems:
            if problem not in self._problems:
                self._node.get_logger().warning(printable(problem))
        self._problems = set(problems)
        if now_s - self._error_s < _ERROR_SHOWN_S:
            problems.insert(0, self._last_error)

        until_s = self._sensor_time_s(now_s)
        counted_s, self._counting_since_s = until_s - self._counting_since_s, until_s
        common = {
            'rate_hz': round(self._inputs / counted_s, 1) if counted_s > 0 else 0.0,
            'age_s': round(self.age_s(now_s), 3),
            'last_error': self._last_error,
        }
        self._inputs, self._published_s = 0, now_s
        status = DiagnosticStatus(
            level=DiagnosticStatus.WARN if problems else DiagnosticStatus.OK,
            name=self._name,
            message='; '.join(problems) or 'ok',
            hardware_id=self._ruri,
            values=key_values({**common, **self._lag, **(values or {})}),
        )
        if errors:
            status.level = DiagnosticStatus.ERROR
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._clock.now().to_msg()
        self._publisher.publish(array)

    def _sensor_time_s(self, now_s: float) -> float:
        """Return the time that sensors keep, which in a simulator may run slow or fast."""
        return float(self._clock.now().nanoseconds / 1e9) if self._is_simulated else now_s
