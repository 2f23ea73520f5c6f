"""A ray-cast RGB-D camera on the robot."""

from __future__ import annotations

import cmath
from collections.abc import Sequence

import numpy as np

from rcan_depth.geometry import Mount, Pose
from rcan_depth.perception.frame import Intrinsics, Pixels
from rcan_depth.perception.geometry import rays
from rcan_depth.sim.scene import Finish, Solid, View, cast
from rcan_depth.sim.sensor import Sensor, SensorSpec

_FLOOR = Finish((150, 170, 185))
_TILE_M = 0.5


class Camera:
    """Looks at solids from a robot's pose."""

    def __init__(
        self, intrinsics: Intrinsics, mount: Mount, spec: SensorSpec, seed: int = 0
    ) -> None:
        self.intrinsics = intrinsics
        self._mount = mount
        self._sensor = Sensor(spec, intrinsics.fx, (intrinsics.height, intrinsics.width), seed)
        x, y, z = rays(
            intrinsics, mount, np.arange(intrinsics.width), np.arange(intrinsics.height)[:, None]
        )
        is_level = not (mount.pitch_deg or mount.roll_deg)
        self._rays = [x[:1], y[:1], z[:, :1]] if is_level else [x, y, z]

    def look(self, solids: Sequence[Solid], robot: Pose) -> View:
        """Cast every pixel's ray."""
        place = self._place(robot)
        origin = (place.real, place.imag, self._mount.height_m)
        return cast(solids, origin, self._rays, robot.heading_rad)

    def depth(self, solids: Sequence[Solid], view: View) -> Pixels:
        """Return the view as the sensor measures it."""
        dropouts = np.array([0, *(solid.finish.dropout for solid in solids)], np.float32)
        dropout = dropouts.take(view.solid) if dropouts.any() else dropouts[:1]
        return self._sensor.measure(view.depth_m, view.facing, dropout)

    def color(self, solids: Sequence[Solid], view: View, robot: Pose) -> Pixels:
        """Return the view in BGR, with a tiled floor so that motion shows."""
        palette = np.array([_FLOOR.bgr, *(solid.finish.bgr for solid in solids)], np.float32)
        across = (self._rays[0] + 1j * self._rays[1]) * cmath.rect(1, robot.heading_rad)
        tile = (self._place(robot) + across * np.minimum(view.depth_m, 100)) / _TILE_M
        is_dark_tile = (np.floor(tile.real) + np.floor(tile.imag)).astype(np.int32) & 1
        light = np.where(view.solid == 0, 1 - 0.25 * is_dark_tile, 0.55 + 0.45 * view.facing)
        shaded = palette.take(view.solid, axis=0) * light.astype(np.float32)[..., None]
        return np.asarray(shaded, np.uint8)

    def _place(self, robot: Pose) -> complex:
        return robot.then(Pose(complex(self._mount.x_m, self._mount.y_m))).place
