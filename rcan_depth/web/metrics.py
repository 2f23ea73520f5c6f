"""`/metrics`, for Prometheus. The bridge imports this module at the first scrape."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from rcan_depth import __version__
from rcan_depth.web.robot import Robot
from rcan_depth.web.words import CAUSES

# Newer releases of prometheus_client name a later version, which Prometheus 2 does not know.
CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8'
_STATES = ('running', 'limited', 'stopped', 'estop')
_NO_CAUSE = 'none'


def exposition(robot: Robot) -> bytes:
    """Write the metrics from the gate's newest status."""
    registry = CollectorRegistry()
    registry.register(_Collector(robot))
    return generate_latest(registry)


class _Collector:
    """Collects the metrics. The gate owns the counters, so they reset only when it restarts."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    def collect(self) -> Iterator[Metric]:
        robot, status = self._robot, self._robot.gate_status()
        info = GaugeMetricFamily('rcan_robot_info', 'The robot', labels=['name', 'ruri', 'version'])
        info.add_metric([robot.settings.robot_name, robot.settings.ruri, __version__], 1)
        yield info
        yield GaugeMetricFamily(
            'rcan_gate_up', '1 while the gate publishes its status', not robot.why_no_gate()
        )
        yield GaugeMetricFamily(
            'rcan_ready', '1 while /ready answers 200', not robot.why_not_ready()
        )
        if status.get('counters'):
            yield from _counters(json.loads(status['counters']))
            yield from _gauges(status)


def _counters(counters: dict[str, Any]) -> Iterator[Metric]:
    # Start every series at 0. Otherwise Prometheus's `increase` would miss the first stop.
    zeros = dict.fromkeys(CAUSES, 0)
    stops = {cause: count for cause, count in (zeros | counters['stops']).items() if cause}
    seconds = {cause or _NO_CAUSE: s for cause, s in (zeros | counters['seconds']).items()}
    yield _labelled(
        'cause', CounterMetricFamily, 'rcan_stops', 'Standstills', {'freeze': 0} | stops
    )
    yield _labelled(
        'cause', CounterMetricFamily, 'rcan_cause_seconds', 'Time in each cause', seconds
    )
    yield CounterMetricFamily('rcan_distance_meters', 'Distance driven', counters['distance_m'])


def _gauges(status: dict[str, Any]) -> Iterator[Metric]:
    states = {state: state == status['state'] for state in _STATES}
    sensors = status['sensors'].items()
    ages_s = {name: math.inf if (s := each['age_s']) is None else s for name, each in sensors}
    fresh = {name: each['fresh'] for name, each in sensors}
    gauge = GaugeMetricFamily
    yield _labelled('state', gauge, 'rcan_state', "1 for the gate's state", states)
    yield _labelled(
        'sensor', gauge, 'rcan_sensor_age_seconds', 'Age of the last good reading', ages_s
    )
    yield _labelled('sensor', gauge, 'rcan_sensor_fresh', '0 while a sensor is stale', fresh)
    yield gauge('rcan_audit_fault', 'The audit log cannot be written', bool(status['audit_fault']))
    if status['delay_s'] is not None:
        yield gauge('rcan_gate_delay_seconds', "The gate's measured delay", status['delay_s'])


def _labelled(label: str, kind: Any, name: str, description: str, values: dict[str, Any]) -> Any:
    family = kind(name, description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
