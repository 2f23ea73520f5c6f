"""Range images drawn by hand, and a map's cells fed with them, for the map's unit tests."""

import math

import numpy as np

from rcan_depth.geometry import Pose
from rcan_depth.mapping.cells import Cells
from rcan_depth.mapping.hits import Hits
from rcan_depth.mapping.placed_image import PlacedImage
from rcan_depth.mapping.sensor_model import SENSOR_MODELS
from rcan_depth.mapping.update import View, update_obstacles
from rcan_depth.observation import RangeImage

BEAMS, STEP_RAD, HEIGHT_M, WALL_M = 91, math.radians(1), 0.3, 3.0
MIDDLE = BEAMS // 2
THIN, WIDE = slice(MIDDLE, MIDDLE + 1), slice(MIDDLE - 15, MIDDLE + 16)
ROWS = {'scan': 1, 'range': 1, 'depth': 8}


def image(kind='scan', *objects, time_s=0.0, pose=Pose(), behind_m=WALL_M, near_m=0.0, **more):
    """Draw objects before a wall. Each is its beams, its range, and for a camera perhaps its rows.

    A camera's rows run from a slope of -0.5 to one of 0.5.
    """
    rows = ROWS[kind]
    ranges_m = np.full((rows, BEAMS), behind_m, np.float32)
    for beams, range_m, *its_rows in objects:
        ranges_m[its_rows[0] if its_rows else slice(None), beams] = range_m
    top = np.full(BEAMS, 0.5 * (rows > 1), np.float32)
    rises_m = np.where(np.isinf(ranges_m), np.nan, ranges_m)
    rises_m *= ((np.arange(rows) + 0.5) / rows - 0.5)[:, None]
    rises_m[1:][ranges_m[1:] == ranges_m[:-1]] = np.nan  # the lowest row stands for a surface
    nears_m = np.full_like(ranges_m, near_m)
    arrays = (-top, top, ranges_m, rises_m, nears_m)
    range_image = RangeImage(-MIDDLE * STEP_RAD, STEP_RAD, *arrays, noise_per_m=0.0, **more)
    return PlacedImage(range_image, time_s, HEIGHT_M, pose)


class Scene:
    """Cells that take a reading every tenth of a second."""

    def __init__(self, kind='scan'):
        self.kind, self.cells, self.time_s = kind, Cells(), 0.0

    def see(self, *objects, times=1, kind=None, is_moving=False, **more):
        kind = kind or self.kind
        for _ in range(times):
            self.time_s += 0.1
            seen = image(kind, *objects, time_s=self.time_s, **more)
            hits = Hits.of(seen)
            view = View(list(ROWS).index(kind), SENSOR_MODELS[kind], seen)
            update_obstacles(self.cells, view, hits, np.full(len(hits.places), is_moving))
        return self

    def near(self, place, within_m=0.05):
        return self.cells.only(np.flatnonzero(abs(self.cells.places - place) < within_m))

    def log_odds(self, place=1.0):
        return self.near(place).log_odds.max(initial=0)

    def brakes(self, place=1.0):
        return bool(self.near(place).is_braking.any())
