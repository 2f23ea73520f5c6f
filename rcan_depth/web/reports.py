"""Builds the JSON for the status, the manifest and the telemetry. Unknown values are null."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from rcan_depth import __version__
from rcan_depth.web.robot import STATE_TIMEOUT_S, Robot
from rcan_depth.web.words import explanation
from rcan_depth.zones import CM_FIELDS

RCAN_VERSION = '3.2'
_GATE_STATUS_KEYS = (
    *('state', 'cause', 'reason', 'since_ms', 'stops'),
    *('threshold_m', 'asked', 'allowed', 'limit', 'free', 'base'),
    *('last_limited', 'sensors', 'can_forget', 'watches_drops'),
)


def status(robot: Robot) -> dict[str, Any]:
    """Answer `/api/status`."""
    gate, health = robot.gate_status(), robot.health()
    filters = _names(health.get('depth_zones', {}).get('values', {}).get('filters'))
    departures = [f'§12.3: the {name} filter' for name in filters or ()]
    departures += [f'§12.5: {name}' for name in _names(gate.get('departures')) or ()]
    return {
        'robot_name': robot.settings.robot_name,
        'ruri': robot.settings.ruri,
        'version': __version__,
        'ts': robot.record_report_time(),
        **_gate_summary(gate),
        'depth_enabled': robot.settings.depth_enabled,
        'filters': filters,
        'departures': departures,
        'streams': {each.name: asdict(each.link) for each in robot.streams if each.is_shaped},
        'diagnostics': health,
    }


def manifest(robot: Robot) -> dict[str, Any]:
    """Answer `/api/safety/manifest`. All invariants are false while the gate's state is unknown."""
    gate = robot.gate_status()
    is_alive = gate['state'] != 'unknown'
    checks_obstacles = gate.get('depth_enabled') == 'true'
    return {
        'protocol': 66,
        'rcan_version': RCAN_VERSION,
        'invariants': {
            'local_safety_wins': is_alive,
            'safety_messages_bypass_queues': is_alive,
            'estop_requires_explicit_clear': is_alive,
            'ai_cannot_override_safety': is_alive,
            'audit_trail_complete': is_alive and not gate.get('audit_fault'),
        },
        'hardware_safety': {
            'physical_estop': False,
            'hardware_watchdog_mcu': False,
            'sil_level': 'none',
            'human_proximity_sensors': 'none',
        },
        'envelope': {
            'max_linear_speed_mps': gate.get('max_linear_speed_mps') or None,
            'max_angular_speed_radps': gate.get('max_angular_speed_radps') or None,
            'emergency_stop_distance': gate.get('threshold_m') if checks_obstacles else None,
        },
        'obstacle_stop': gate.get('obstacle_stop') if checks_obstacles else None,
    }


def telemetry(robot: Robot) -> dict[str, Any]:
    """Make one RCAN §13 message."""
    gate, obstacles = robot.gate_status(), robot.obstacles_answer()
    pose = robot.pose.fresh(STATE_TIMEOUT_S)
    return {
        'ts': robot.record_report_time(),
        'loop_latency_ms': gate.get('loop_latency_ms'),
        'loop_count': gate.get('loop_count'),
        'paused': gate['state'] not in {'running', 'limited'},
        'obstacles': {f: obstacles[f] for f in CM_FIELDS} if obstacles['available'] else None,
        'blind': obstacles.get('blind', []),
        **_gate_summary(gate),
        'view_available': not (robot.view.link.local or robot.why_no_depth()),
        'gate_heard': not robot.why_no_gate(),
        'pose': pose.value if pose else None,
        'captured_ms': {
            robot.obstacles.name: obstacles.get('timestamp_ms'),
            robot.state.name: gate.get('captured_ms'),
            robot.pose.name: pose.captured_ms if pose else None,
        },
    }


def _gate_summary(gate: dict[str, Any]) -> dict[str, Any]:
    summary = {name: gate.get(name) for name in _GATE_STATUS_KEYS}
    return summary | {'fields': _names(gate.get('fields')), 'explanation': explanation(gate)}


def _names(listing: str | None) -> list[str] | None:
    return None if listing is None else [name for name in listing.split(',') if name]
