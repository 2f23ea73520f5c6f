"""Takes snapshots of the map for the next run, and aligns the last run's map to odometry."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rcan_depth.base.motion import odometry_lag_s
from rcan_depth.clock import Now
from rcan_depth.collision.brake import Brake
from rcan_depth.collision.limit import Limit
from rcan_depth.gate.decision import Event
from rcan_depth.gate.restart.saved_state import SLACK_M, SLACK_RAD, Coast, KeptMap, is_close
from rcan_depth.gate.restart.spots import Spots, places_at, spots_of
from rcan_depth.geometry import ZERO, Odometry, Points, Pose, Velocity
from rcan_depth.mapping.cells import REACH_M, Cells, Kind
from rcan_depth.mapping.hazards import easily_missed, floor_edges, guessed
from rcan_depth.mapping.store import cells_from_json, unpack_places

_WAIT_S = 2.0
_HAZARD_M = 1.0


class MapRestorer:
    """Restores the previous run's map. `waiting` holds that map until odometry can align it."""

    def __init__(self, brake: Brake, note: Callable[[Event], None]) -> None:
        self._brake, self._motion, self._note = brake, brake.motion, note
        self._sensors = tuple(sensor.name for sensor in brake.settings.sensors)
        # odometry's pose and the estimate's, at one time
        self._fix: tuple[Pose, Pose] | None = None
        self._held_until_s = math.inf
        self.waiting: KeptMap | None = None
        self.outcome = 'none'  # or waiting, restored or dropped
        self.warning = ''

    @property
    def pose(self) -> Pose:
        """The robot's pose in the odometry frame, extrapolated if odometry has paused."""
        odometry, estimate = self._fix or (Pose(), Pose())
        return odometry.then(self._motion.best.pose.seen_from(estimate))

    @property
    def sent(self) -> Velocity:
        """The last command that the base was given."""
        return self._motion.last_sent

    @property
    def coast(self) -> Coast:
        """How far the base could go without the gate."""
        twists = [self._motion.best.velocity, *(sent for _, sent in self._motion.under_way())]
        return Coast.of(twists, self._brake.settings.braking)

    def recall(self, now_s: float, kept: KeptMap) -> None:
        """Stop the robot until odometry aligns this saved map. Drop a map that cannot be used."""
        if kept.sensors != self._sensors:
            kept = kept.with_fault('the robot has other sensors now')
        if kept.fault:
            self._drop(kept, kept.fault)
        else:
            self.waiting, self.outcome, self._held_until_s = kept, 'waiting', now_s + _WAIT_S

    def locate(self, now: Now, odometry: Odometry) -> None:
        """Take in odometry, after the brake has."""
        if self._motion.odometry is not odometry:
            return  # the motion estimate rejected it
        pose = odometry.pose.driven(odometry.velocity, odometry_lag_s(now, odometry))
        if kept := self.waiting:
            self.waiting = None
            if why := kept.why_not_at(pose):
                self._drop(kept, why)
            else:
                self._place(now, kept, odometry, pose.seen_from(kept.pose))
        self._fix = pose, self._motion.best.pose

    def advance(self, now_s: float) -> None:
        """Time out the wait. Until the robot moves, late odometry can still restore the map."""
        if self.waiting and self.outcome == 'waiting' and now_s > self._held_until_s:
            self._drop(self.waiting, 'no odometry has come')
        if self.waiting and self.outcome == 'dropped' and self.sent != ZERO:
            self.give_up()

    def give_up(self) -> None:
        """Discard the previous run's map."""
        self.waiting = None

    def limits(self) -> Iterator[Limit]:
        """Stop the robot while the saved map waits for odometry, since the new map is empty."""
        if self.outcome == 'waiting':
            yield Limit('restoring', 'waiting for odometry, to place the map of the last run')

    def describe(self) -> KeptMap:
        """Return what the next run needs, should this one end now."""
        if self.waiting:
            return self.waiting
        brake, coast, estimates = self._brake, self.coast, self._motion.estimates
        local, body, cells = brake.world.maps[0], brake.body, brake.as_json()
        within_m = _HAZARD_M + body.reach_m
        edges = np.concatenate(
            [each.robot.to_local(self._edges_in(each.all_cells)) for each in brake.world.maps]
        )
        edge_spots = spots_of(edges, body, *coast, within_m)
        hazards = places_of(cells)
        spots: Spots = ()
        if not brake.settings.latch_after_crash:  # unattended: only a drop is worth a wait for help
            hazards = edges
            missed = easily_missed(local, brake.eye_m, within_m + coast.reach_m)
            spots = spots_of(missed, body, *coast, within_m)
        has_hazard = local.is_lost or bool((body.gaps_m(hazards) < _HAZARD_M + coast.reach_m).any())
        kept = KeptMap(has_hazard, spots=spots, edge_spots=edge_spots)
        if not self._fix:
            return kept.with_fault('the last run had no odometry')
        if not is_close(estimates[0].pose, estimates[-1].pose, SLACK_M, SLACK_RAD):
            # These cells go by odometry, so they cannot tell what is near either.
            return KeptMap(True, 'odometry disagreed with the commands sent', edge_spots=edge_spots)
        place, heading_rad = self.pose
        odometry = (place.real, place.imag, heading_rad)
        return kept._replace(cells=cells, odometry=odometry, coast=coast, sensors=self._sensors)

    def as_json(self) -> dict[str, Any]:
        """Return the state of the wait as JSON, for `restore`."""
        return {'waiting': self.waiting and self.waiting._asdict(), 'outcome': self.outcome}

    def restore(self, now_s: float, stored: dict[str, Any]) -> None:
        """Go on from what `as_json` returned, or from nothing for a checkpoint without it."""
        self.waiting = KeptMap.from_json(kept) if (kept := stored.get('waiting')) else None
        self.outcome, self._held_until_s = stored.get('outcome', 'none'), now_s + _WAIT_S
        self._fix = None

    def _place(self, now: Now, kept: KeptMap, odometry: Odometry, moved: Pose) -> None:
        cells = {**(kept.cells or {}), 'velocity': list(self._motion.best.velocity)}
        self._brake.restore(now.s, cells, moved)
        self._motion.note_sent(ZERO)
        self._brake.locate(now, odometry)
        self.outcome, self.warning = 'restored', ''
        reason = f'the map of the last run is back; the robot has moved {abs(moved.place):.2f} m'
        self._note(Event('map_restored', 'watchdog', reason))

    def _edges_in(self, cells: Cells) -> Points:
        return floor_edges(cells, with_missing=self._brake.settings.floor.missing == 'stop')

    def _drop(self, kept: KeptMap, why: str) -> None:
        self.outcome, self.warning = 'dropped', f'the map of the last run was dropped: {why}'
        if kept.has_hazard:
            self._brake.lose_map()
            self.warning += '. Motion toward unseen floor waits for a forget'
        # The robot is most likely where it was, or has coasted on from there. The edges of the
        # floor go back as drops, so that `forget` cannot lead over one.
        body, edge_spots = self._brake.body, kept.edge_spots
        if kept.cells:  # these reach further than the saved spots
            edges = self._edges_in(cells_from_json(kept.cells, -math.inf))
            edge_spots = spots_of(edges, body, *kept.coast, REACH_M)
        self._brake.remember(guessed(Kind.OBSTACLE, places_at(kept.spots), body))
        self._brake.remember(guessed(Kind.DROP, places_at(edge_spots), body))
        self._note(Event('map_dropped', 'watchdog', self.warning, outcome='error'))


def places_of(cells: dict[str, Any]) -> Points:
    """Return where the obstacles and drops of `Brake.as_json` lie, in the robot's frame."""
    return unpack_places(cells['points_mm'])
