"""The sensor model of bumpers and cliff sensors: the cells that one leaves when it triggers.

One reading is enough to brake for the place. A bumper's cells fill no field, or a stop field would
keep the robot from backing away.
"""

from __future__ import annotations

from rcan_depth.geometry import Points
from rcan_depth.mapping.cells import BRAKES_ONLY, BY_TOUCH, CELL_M, MAX_LOG_ODDS, Cells, Kind


def touched(places: Points, height_m: float) -> Cells:
    """Make obstacles that no view clears, since they may be glass. `forget` removes them."""
    cells = Cells.at(places, Kind.OBSTACLE, BRAKES_ONLY)
    cells.lows_m[:] = cells.tops_m[:] = height_m
    cells.noises_m[:], cells.sensors[:] = CELL_M, BY_TOUCH
    return cells


def floorless(places: Points) -> Cells:
    """Make drops. A camera clears one only by seeing whole floor there in several frames."""
    return Cells.at(places, Kind.DROP, MAX_LOG_ODDS)
