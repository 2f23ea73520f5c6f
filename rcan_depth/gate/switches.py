"""What bumpers and cliff sensors do: refuse motion toward them, and mark the place in the map.

The refusal needs no map, so it holds without a preset too.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.collision.brake import Brake
from rcan_depth.collision.limit import Limit
from rcan_depth.geometry import Footprint, Points, Velocity
from rcan_depth.mapping import contacts
from rcan_depth.mapping.cells import CELL_M
from rcan_depth.observation import Observation
from rcan_depth.sensors.health.monitors import Sensors, Switch

_BUMPER_COSINE = math.cos(math.radians(61))  # a bumper covers the outline that faces its way
_STILL_MPS = 1e-6
_MOVING_MPS = 0.02


def limits(command: Velocity, sensors: Sensors, body: Footprint) -> Iterator[Limit]:
    """Refuse motion into a pressed bumper, or that takes no cliff sensor back over the floor."""
    for switch in sensors.switches:
        if not (switch.is_enabled and switch.is_triggered):
            continue
        place = switch.mount.pose.place
        if switch.cause == 'bumper':
            places, outward = _covered_outline(switch, sensors, body)
            ways = command.linear + 1j * command.yaw * places
            is_refused = bool(((ways / outward).real > _STILL_MPS).any())
            reason = f'the bumper {switch.name} is pressed: back away'
        else:
            is_refused = not _leaves_the_edge(switch, command)
            reason = f'the cliff sensor {switch.name} finds no floor: back away'
        # Also yield the limit for a zero command, so that the status shows the cause.
        if is_refused or not body.top_speed_mps(command):
            yield Limit(switch.cause, reason, 0, place)


def observe(now: Now, seen: Observation, switch: Switch, sensors: Sensors, brake: Brake) -> None:
    """Take in a switch's reading."""
    was_triggered = switch.is_triggered
    switch.receive(now, seen)
    if switch.is_triggered and not was_triggered:
        _note_trigger(switch, sensors, brake)
    elif was_triggered and not switch.is_triggered:
        _note_release(switch, brake)


def as_json(sensors: Sensors) -> dict[str, list[float]]:
    """Return the direction in which each triggered switch was moving, for `restore`."""
    triggered = (switch for switch in sensors.switches if switch.is_triggered)
    return {each.name: [each.approach.real, each.approach.imag] for each in triggered}


def restore(sensors: Sensors, stored: dict[str, list[float]]) -> None:
    """Go on from what `as_json` returned."""
    for switch in sensors.switches:
        switch.is_triggered = switch.name in stored
        switch.approach = complex(*stored.get(switch.name, (0, 0)))


def _note_trigger(switch: Switch, sensors: Sensors, brake: Brake) -> None:
    """Remember how a switch came to be triggered, and where."""
    way = switch.way_at(brake.motion.best.velocity)
    is_led_there = abs(way) > _MOVING_MPS and (way / switch.facing).real > -abs(way) / 2
    switch.approach = way / abs(way) if is_led_there else 0j
    if brake.is_enabled and switch.is_enabled and switch.cause == 'bumper':
        places, outward = _covered_outline(switch, sensors, brake.body)
        brake.remember(contacts.touched(places + outward * CELL_M / 2, switch.mount.height_m))


def _note_release(switch: Switch, brake: Brake) -> None:
    """Mark the edge that a cliff sensor has just been backed over.

    Until then the edge is under the body, where the map keeps nothing. A robot that was lifted
    and put down has not been driven to an edge, and is not fenced in by drops.
    """
    if brake.is_enabled and switch.is_enabled and switch.cause == 'drop' and switch.approach:
        place = np.array([switch.mount.pose.place])
        inside_m = max(-float(brake.body.gaps_m(place)[0]), 0)
        brake.remember(contacts.floorless(place + switch.facing * (inside_m + CELL_M)))


def _leaves_the_edge(switch: Switch, command: Velocity) -> bool:
    """Whether a command takes a cliff sensor away from the edge.

    The sensor must move inward or back the way it came. Unless it retraces its approach, it must
    move neither outward nor further along that approach.
    """
    way = switch.way_at(command)
    # If it triggered at rest, as after a restart, assume that its end of the robot was leading.
    approach = switch.approach or complex(np.sign(switch.mount.x_m))
    onward_mps = [(way / each).real for each in (switch.facing, approach) if each]
    # A sensor on the side moves a little outward on any way back that is not quite straight.
    is_retracing = bool(approach) and onward_mps[-1] < -abs(way) * math.sqrt(0.5)
    return is_retracing or (max(onward_mps) < _STILL_MPS and min(onward_mps) < -_STILL_MPS)


def _covered_outline(bumper: Switch, sensors: Sensors, body: Footprint) -> tuple[Points, Points]:
    """Return the outline points that a bumper covers, and the outward normal at each."""
    places, outward = body.rim
    outward = outward / np.abs(outward)
    facing = (outward / bumper.facing).real
    is_covered = facing >= min(_BUMPER_COSINE, facing.max())
    own_m = np.abs(places - bumper.mount.pose.place)
    for other in sensors.switches:
        if other.cause == 'bumper' and other.is_enabled:
            is_others = (outward / other.facing).real >= _BUMPER_COSINE
            is_others &= np.abs(places - other.mount.pose.place) < own_m
            if (is_covered & ~is_others).any():
                is_covered &= ~is_others
    return places[is_covered], outward[is_covered]
