"""The map's cells: what is known of each, what its belief means, and how it can be removed."""

from __future__ import annotations

from enum import Enum, IntEnum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcan_depth.geometry import Numbers, Points, Pose

Flags = NDArray[np.bool_]

REACH_M = 4.0  # the map holds what is this near to the robot
CELL_M, LAYER_M = 0.02, 0.15  # cells this close, across and in height, are the same cell
MAX_DRIFT_M = 0.1
UNDER_BODY_M = 0.03  # a cell this far inside the outline has been driven over
GRACE_S = 1.0  # how long a cell lasts that is unconfirmed, or whose object is moving away

# A cell's one measure of belief is the log-odds that something is there. At 0 the evidence for and
# against is even, and the cell is removed. Any cell that is in view brakes the robot.
CONFIRMED = 1.0  # only above this is it remembered, so that it brakes the robot out of view too
CERTAIN = 2.5  # from this on it also fills a field, and can cause a protective stop
BRAKES_ONLY = (CONFIRMED + CERTAIN) / 2  # for a cell that must brake the robot, but fill no field
MAX_LOG_ODDS = 4.0

NO_SENSOR = -1
BY_TOUCH = -2  # a bumper found it. It may be glass, so no view says anything about it


class Kind(IntEnum):
    """What a cell stands for."""

    OBSTACLE = 0
    DROP = 1  # lower floor was seen beyond it
    MISSING_FLOOR = 2  # nothing came back where floor should be: a deep shaft, or a black object


class Removal(Enum):
    """All the ways in which a cell can leave the map."""

    SEEN_EMPTY = auto()  # misses have taken its log-odds to 0
    REPLACED = auto()  # a newer cell stands for the same spot
    EXPIRED = auto()  # it is out of view, and was never confirmed or belongs to something moving
    PASSED = auto()  # the robot has driven over it, or left it out of reach
    WITHDRAWN = auto()  # by `forget`, a new mask, or a camera that has only now found its height


_CELL = np.dtype(
    [
        ('place', complex),
        ('far_side', complex),
        ('log_odds', float),
        ('low_m', float),
        ('top_m', float),
        ('drift_m', float),
        ('noise_m', float),
        ('edge_error_m', float),
        ('found_from_m', float),
        ('hit_s', float),
        ('stood_s', float),
        ('expires_s', float),
        ('sensor', np.int16),
        ('kind', np.int8),
        ('in_view', bool),
        ('misses', np.int8),
        ('flicker', np.int8),
        ('may_be_taller', bool),
        ('is_covered', bool),
        ('is_narrow', bool),
    ],
    align=True,
)


class Cells:
    """A table with a row for each cell, the newest first. The attributes are its columns.

    A cell is an upright stroke at the exact place of its last hit. There is no grid, so a narrow
    door stays as wide as it was measured.
    """

    def __init__(self, table: NDArray[np.void] | None = None) -> None:
        self._hold(np.empty(0, _CELL) if table is None else table)

    def _hold(self, table: NDArray[np.void]) -> None:
        self._table = table
        self.places: Points = table['place']
        self.kinds: NDArray[np.int8] = table['kind']
        self.log_odds: Numbers = table['log_odds']

        # Its shape: the heights between which it was seen, and how deep it may be.
        self.far_sides: Points = table['far_side']  # a little further along the line of sight
        self.lows_m: Numbers = table['low_m']
        self.tops_m: Numbers = table['top_m']
        self.may_be_taller: Flags = table['may_be_taller']  # no beam was seen to pass over it

        # How easily a sensor looks past it, as with a thin leg.
        self.is_narrow: Flags = table['is_narrow']  # no wider than a speck
        self.misses: NDArray[np.int8] = table['misses']  # since its last hit
        self.flicker: NDArray[np.int8] = table['flicker']  # the most misses that it came back from

        # Its uncertainty.
        self.noises_m: Numbers = table['noise_m']  # how far behind the hit its surface may lie
        self.edge_errors_m: Numbers = table['edge_error_m']  # how much further it may reach
        self.drifts_m: Numbers = table['drift_m']  # odometry's error since the last hit

        # Its last hit: by which sensor, when, and from what range.
        self.sensors: NDArray[np.int16] = table['sensor']
        self.hits_s: Numbers = table['hit_s']  # a time, not a duration
        self.stood_s: Numbers = table['stood_s']  # for how long it had been hit in one place
        self.found_from_m: Numbers = table['found_from_m']
        # That sensor has just hit it, or still looks at it and has not yet given up on it.
        self.in_view: Flags = table['in_view']

        self.expires_s: Numbers = table['expires_s']  # +Inf unless its object is moving away
        self.is_covered: Flags = table['is_covered']  # the robot's outline grew over it

    def __len__(self) -> int:
        return len(self._table)

    def __reduce__(self) -> tuple[Any, ...]:
        # A plain copy would part the columns from the table.
        return Cells, (self._table,)

    @classmethod
    def at(cls, places: Points, kind: Kind, log_odds: Any) -> Cells:
        """Make cells that no sensor has seen yet, and that do not expire."""
        cells = cls(np.zeros(len(places), _CELL))
        cells.places[:] = cells.far_sides[:] = places
        cells.kinds[:], cells.log_odds[:] = kind, log_odds
        cells.sensors[:], cells.hits_s[:], cells.expires_s[:] = NO_SENSOR, -np.inf, np.inf
        return cells

    @property
    def is_obstacle(self) -> Flags:
        """Which cells are obstacles. The others are edges of the floor."""
        return np.asarray(self.kinds == Kind.OBSTACLE.value)

    @property
    def is_touched(self) -> Flags:
        """Which cells a bumper found."""
        return np.asarray(self.sensors == BY_TOUCH)

    @property
    def is_confirmed(self) -> Flags:
        """Which cells are remembered when they leave the view."""
        return np.asarray(self.log_odds > CONFIRMED)

    @property
    def is_braking(self) -> Flags:
        """Which cells brake the robot."""
        return np.asarray(self.in_view | self.is_confirmed)

    @property
    def errors_m(self) -> Numbers:
        """The room that each cell needs, since it may not be quite where it seems."""
        errors_m = self.drifts_m + np.where(self.in_view, 0, self.edge_errors_m)
        return np.asarray(np.minimum(errors_m, MAX_DRIFT_M))

    def only(self, indices: NDArray[np.intp]) -> Cells:
        """Return a copy of some cells."""
        return Cells(self._table.take(indices))

    def seen_from(self, origin: Pose) -> Cells:
        """Return a copy in the frame of a pose."""
        cells = self.only(np.arange(len(self)))
        cells.places[:], cells.far_sides[:] = map(origin.to_local, (self.places, self.far_sides))
        return cells

    def add(self, new: Cells) -> None:
        """Put new cells before the others."""
        # Joined as plain bytes: NumPy would copy field by field, which takes 30 times as long.
        rows = np.concatenate([new._table.view(np.uint8), self._table.view(np.uint8)])
        self._hold(rows.view(_CELL))

    def remove(self, which: Flags, reason: Removal) -> None:
        """Remove cells. An edge of the floor is never withdrawn, since the robot would fall."""
        if reason is Removal.WITHDRAWN:
            which = which & self.is_obstacle
        if np.count_nonzero(which):
            self._hold(self._table.compress(~which))
