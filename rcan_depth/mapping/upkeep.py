"""What happens to the cells as the robot moves, apart from any reading."""

from __future__ import annotations

import numpy as np

from rcan_depth.geometry import Footprint, Points, Pose
from rcan_depth.mapping.cells import (
    CELL_M,
    LAYER_M,
    MAX_DRIFT_M,
    REACH_M,
    UNDER_BODY_M,
    Cells,
    Removal,
)

MAX_CELLS = 3000


def follow_robot(
    cells: Cells, robot: Pose, body: Footprint, drift_m: float, drift_rad: float
) -> None:
    """Add odometry's latest error to each cell, and remove the cells that were driven over."""
    ranges_m = np.abs(cells.places - robot.place)
    cells.drifts_m[:] = np.minimum(cells.drifts_m + ranges_m * drift_rad + drift_m, MAX_DRIFT_M)
    is_under = ranges_m < body.reach_m - UNDER_BODY_M
    if len(near := is_under.nonzero()[0]):
        is_under[near] = body.gaps_m(robot.to_local(cells.places[near])) < -UNDER_BODY_M
        cells.remove(is_under & ~cells.is_covered & ~cells.in_view, Removal.PASSED)


def thin_out(cells: Cells, centre: complex) -> Points:
    """Bound the number of remembered cells. Return the places that are now out of reach."""
    is_remembered = ~cells.in_view & cells.is_confirmed & (cells.expires_s == np.inf)
    is_remembered &= np.abs(cells.places - centre) <= REACH_M
    remembered = is_remembered.nonzero()[0]
    newest = remembered[np.unique(_spots(cells.only(remembered)), return_index=True)[1]]
    is_remembered[newest] = False
    cells.remove(is_remembered, Removal.REPLACED)

    ranges_m, reach_m = np.where(cells.in_view, 0, np.abs(cells.places - centre)), REACH_M
    if np.count_nonzero(ranges_m) > MAX_CELLS:
        reach_m = min(np.sort(ranges_m[~cells.in_view])[MAX_CELLS - 1], REACH_M)
    left_behind: Points = cells.places[ranges_m > reach_m]
    cells.remove(ranges_m > reach_m, Removal.PASSED)
    return left_behind


def _spots(cells: Cells) -> np.ndarray:
    """Give the same number to cells of one kind, layer and place."""
    steps = cells.places / CELL_M
    axes = [
        np.rint(steps.real),
        np.rint(steps.imag),
        np.floor(cells.tops_m / LAYER_M),
        cells.kinds,
        cells.is_touched,
    ]
    size = round(2 * REACH_M / CELL_M) + 2  # more steps than any axis spans
    return np.asarray(
        np.ravel_multi_index(np.array(axes, np.intp), [size] * len(axes), mode='wrap')
    )
