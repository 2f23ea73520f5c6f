"""Decides when the gate's state has changed enough to be saved, and to which file."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rcan_depth.base.braking_estimator import BrakingEstimate
from rcan_depth.gate.items import TICK_S
from rcan_depth.gate.learning import Learning
from rcan_depth.gate.restart.map_restorer import MapRestorer, places_of
from rcan_depth.gate.restart.saved_state import Coast, Kept, KeptMap, KeptValue, is_close
from rcan_depth.gate.restart.spots import differ
from rcan_depth.geometry import Points, Pose

_MOVING_S, _RESTING_S = 0.15, 0.5  # intervals between snapshots of the map
_MOVED_M, _MOVED_RAD = 0.03, 0.03
_ALIVE_S = 1.0
_HAZARD_LINGERS_S = 30.0  # or each passer-by and each doorpost would cost two writes
_CELL_M, _NEAR_M = 0.05, 2.0  # noise moves a cell by less than the first, within the second
_SIDE = round(2 * _NEAR_M / _CELL_M) + 8
_NEIGHBOURS = (np.arange(-1, 2) + _SIDE * np.arange(-1, 2)[:, None]).ravel()
_UNKNOWN = BrakingEstimate()
_IN_MEMORY = 'it was in the runtime folder, which is gone, as after a power cut'


class Saves(NamedTuple):
    """What to write now, if anything."""

    runtime: Kept | None
    disk: Kept | None


class SaveScheduler:
    """Schedules the writes of two copies of the state.

    The runtime copy is in RAM, and is updated as the robot moves. The disk copy holds only what
    must survive a power cut, and is written seldom.
    """

    def __init__(self, restorer: MapRestorer | None, learning: Learning | None = None) -> None:
        self._learning = learning
        self._restorer = restorer  # None without braking
        self._runtime = self._disk = Kept({})
        self._checked_s = self._described_s = self._saved_s = self._hazard_s = -math.inf
        self._spots_s = -math.inf
        self._pose, self._coast, self._outcome = Pose(), Coast(), ''
        # a change in this is checked at once, not at the next tick
        self._urgent_state: tuple[object, ...] = ()

    def due(self, now_s: float, values: dict[str, KeptValue], *, force: bool = False) -> Saves:
        """Return what to write now. Call this after every step, since the gate may die any time."""
        restorer, base = self._restorer, self._base()
        urgent_state = (values, base, restorer and (restorer.sent, restorer.outcome))
        if not force and urgent_state == self._urgent_state and now_s - self._checked_s < TICK_S:
            return Saves(None, None)
        self._checked_s, self._urgent_state = now_s, urgent_state
        saved = self._disk.base
        if base and saved and not base.differs_from(saved):  # or every stop would cost a write
            base = saved
        kept = Kept(values, self._map(now_s, restorer) if restorer else None, base)
        lasting = Kept(values, kept.map and self._lasting(now_s, kept.map), base)
        is_for_disk = force or lasting != self._disk
        # Saving values again is how the next run knows for how long the gate was away.
        is_overdue = values and now_s - self._saved_s >= _ALIVE_S
        if not (is_for_disk or is_overdue or kept.map is not self._runtime.map):
            return Saves(None, None)
        self._runtime, self._disk, self._saved_s = kept, lasting, now_s
        return Saves(kept, lasting if is_for_disk else None)

    def last(self, values: dict[str, KeptValue]) -> Kept:
        """Return the complete state, to be written to disk at shutdown."""
        return Kept(values, self._restorer.describe() if self._restorer else None, self._base())

    def _base(self) -> BrakingEstimate | None:
        figures = self._learning.figures if self._learning else None
        return None if figures == _UNKNOWN else figures

    def _map(self, now_s: float, restorer: MapRestorer) -> KeptMap | None:
        """Return the map that was saved, unless it is out of date."""
        saved, age_s = self._runtime.map, now_s - self._described_s
        if restorer.waiting:
            return restorer.waiting
        pose, coast = restorer.pose, restorer.coast
        has_moved = not is_close(pose, self._pose, _MOVED_M, _MOVED_RAD)
        is_due = coast.exceeds(self._coast) or restorer.outcome != self._outcome
        is_due |= age_s >= _MOVING_S and (has_moved or self._coast.exceeds(coast))
        if is_due or age_s >= _RESTING_S:
            self._described_s, present = now_s, restorer.describe()
            if is_due or saved is None or _differs(present, saved):
                self._pose, self._coast, self._outcome = pose, coast, restorer.outcome
                return present
        return saved

    def _lasting(self, now_s: float, kept: KeptMap) -> KeptMap:
        """Return the part of the map that goes to disk: whether a hazard is near, and its spots."""
        if kept.has_hazard:
            self._hazard_s = now_s
        if self._restorer and self._restorer.waiting:
            return kept
        lasting = self._disk.map or KeptMap(has_hazard=False)
        has_changed = (kept.spots, kept.edge_spots) != (lasting.spots, lasting.edge_spots)
        if has_changed and now_s - self._spots_s >= _RESTING_S:
            self._spots_s = now_s
            lasting = kept if _spots_differ(kept, lasting) else lasting
        has_hazard = now_s - self._hazard_s < _HAZARD_LINGERS_S
        return KeptMap(has_hazard, _IN_MEMORY, spots=lasting.spots, edge_spots=lasting.edge_spots)


def _spots_differ(one: KeptMap, other: KeptMap) -> bool:
    return differ(one.spots, other.spots) or differ(one.edge_spots, other.edge_spots)


def _differs(one: KeptMap, other: KeptMap) -> bool:
    """Whether the new map `one` of a robot at rest differs enough from `other` to be saved.

    A hazard that flickers out is not worth a write.
    """
    if one.fault != other.fault or (one.has_hazard and not other.has_hazard):
        return True
    if _spots_differ(one, other):
        return True
    if not (one.cells and other.cells):
        return one.has_hazard != other.has_hazard
    if one.cells.get('is_lost') != other.cells.get('is_lost'):
        return True
    these, those = places_of(one.cells), places_of(other.cells)
    return _has_more(these, those) or _has_more(those, these)


def _has_more(places: Points, others: Points) -> bool:
    """Whether any of `places` near the robot has none of `others` in a neighbouring cell."""
    covered = np.zeros(_SIDE * _SIDE, bool)
    covered[_slots(others, _NEAR_M + 2 * _CELL_M)[:, None] + _NEIGHBOURS] = True
    return not covered[_slots(places, _NEAR_M)].all()


def _slots(places: Points, within_m: float) -> NDArray[np.int64]:
    near = places[np.abs(places) < within_m] / _CELL_M
    x, y = np.rint([near.real, near.imag]).astype(np.int64) + _SIDE // 2
    return np.asarray(x * _SIDE + y)
