"""The sensor model: what a reading adds to the log-odds of a cell, or takes from it.

For each cell that a reading does not hit, `weigh` asks whether the reading could have shown it:

- A return from behind the cell is a miss. For an edge of the floor, whole floor there is a miss.
- Silence, where nothing came back at all, is a weaker miss on an object that had stood still. It is
  none if the object went silent as the sensor came close, as dark or shiny objects do.
- A sensor easily looks past a thin object. If one has come back after three misses, a miss on it
  weighs a third. An unconfirmed cell may yet turn out to be thin, so its misses weigh the least.
- Inside a camera's minimum range a thin object shows as a hole in some frames, while others look
  through it. So for a cell that has flickered, a frame that is blind there counts as a hit.
- Outside the sensor's width, heights or range, and behind something else, the weight is 0.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rcan_depth.geometry import Numbers
from rcan_depth.mapping.cells import CELL_M, CERTAIN, CONFIRMED, GRACE_S, MAX_LOG_ODDS, Cells, Flags
from rcan_depth.mapping.placed_image import Located, PlacedImage
from rcan_depth.observation import RangeImage


@dataclass(frozen=True)
class SensorModel:
    """What the readings of one kind of sensor prove. Weights are in log-odds."""

    first_speck: float = CONFIRMED  # a speck may be dust, so its first hit just fails to confirm it
    first_solid: float = CERTAIN  # the first hit on anything larger
    hit: float = 1.0  # each further hit
    most: float = MAX_LOG_ODDS  # its hits raise a cell no higher
    miss: float = 0.75
    most_flicker: int = 4  # a thin object may be missed this often for each hit
    silence_share: float = 1.0  # of a miss, where a standing object goes silent
    may_go_silent_within_m: float = 0.0  # nearer than this, an object may go silent
    # Sensors see different things, such as a dark leg or a mesh, so they seldom clear each other's
    # cells. This one does so only if both conditions hold.
    overrules_below: float = np.inf  # the cell's log-odds are under this
    overrules_after_s: float = GRACE_S  # the other sensor has not hit it for this long
    # At a metre or more. A table top or a low box is seen at a grazing angle, and leaves the
    # view before the robot is near, so it is known less exactly than a wall.
    edge_error: float = 0.0
    sees_floor: bool = False  # it would show a drop, or an object that lies on the floor


_PLANE = SensorModel(overrules_below=MAX_LOG_ODDS)
# An echo has no size, so it starts as a speck. It is anywhere on an arc, so a lidar may clear it.
_ARC = replace(_PLANE, hit=CERTAIN - CONFIRMED, most=MAX_LOG_ODDS - CONFIRMED)
SENSOR_MODELS = {
    # A depth camera's silence is a hole in its image, which `RangeImage.proven_m` accounts for.
    'depth': SensorModel(edge_error=0.04, sees_floor=True),
    'depth_scan': replace(_PLANE, sees_floor=True),
    'depth_zones': replace(_ARC, sees_floor=True),
    'cloud': SensorModel(),
    'scan': replace(_PLANE, silence_share=0.5, may_go_silent_within_m=1.1),
    'range': _ARC,
}


def model_of(kind: str, range_image: RangeImage) -> SensorModel:
    """Return the model for a reading. A camera's may be only a scan, or only its three zones."""
    if kind == 'depth' and len(range_image.ranges_m) == 1:
        kind = 'depth_zones' if range_image.is_smeared else 'depth_scan'
    return SENSOR_MODELS[kind]


class Weights(NamedTuple):
    """What one reading says of some cells, should none of them be hit."""

    log_odds: Numbers  # to add; a miss is negative
    would_show: Flags  # the reading would have shown the cell, unless something hides it
    is_seen_through: Flags  # the reading is clear to beyond the cell


def weigh(
    model: SensorModel, sensor_id: int, image: PlacedImage, cells: Cells, at: Located
) -> Weights:
    """Weigh a reading against the cells within its width, which lie where `at` says."""
    range_image = image.range_image
    # Each cell is looked for at its lowest height, and at the height nearest to the sensor's.
    pixels, is_in_band = image.cover(at, cells.lows_m, cells.tops_m, cells.found_from_m + CELL_M)
    shows = is_in_band & (range_image.near_m.take(pixels) <= at.ranges_m)
    free_m = range_image.proven_free_m.take(pixels)
    passes = shows & (free_m > at.ranges_m + cells.noises_m)
    would_show, is_seen_through = shows[0] | shows[-1], passes[0] | passes[-1]

    # A cell that has drifted may stand just out of sight of where it is remembered.
    if len(drifted := (is_seen_through & (cells.drifts_m > CELL_M)).nonzero()[0]):
        is_seen_through[drifted] = image.shows_around(at.only(drifted), cells.drifts_m[drifted])
    if len(edges := (~cells.is_obstacle).nonzero()[0]):
        is_seen_through[edges] = image.shows_floor(at.only(edges))

    may_clear = (cells.sensors == sensor_id) | (
        (cells.log_odds < model.overrules_below)
        & (cells.hits_s < image.time_s - model.overrules_after_s)
    )
    is_confirmed = cells.is_confirmed
    flicker = np.where(is_confirmed, cells.flicker, model.most_flicker)
    miss_weights = model.miss / np.minimum(np.maximum(flicker, 1), model.most_flicker)
    if model.silence_share < 1:
        silent = (np.isinf(free_m[0]) & (cells.stood_s > GRACE_S)).nonzero()[0]
        if len(silent):
            last_hit_m = cells.found_from_m[silent]
            has_closed_in = at.ranges_m[silent] < last_hit_m - CELL_M / 2
            has_closed_in &= last_hit_m < model.may_go_silent_within_m
            most = np.where(has_closed_in, 0, model.miss * model.silence_share)
            miss_weights[silent] = np.minimum(miss_weights[silent], most)
    log_odds = np.where(is_seen_through & may_clear, -miss_weights, 0.0)

    is_too_near = is_in_band & ~would_show & ~is_seen_through
    log_odds[is_too_near & is_confirmed & (cells.flicker > 0)] = model.hit
    return Weights(log_odds, would_show, is_seen_through)
