"""From a depth frame to an observation. The node, replay and the simulator all call `read`."""

from __future__ import annotations

import contextlib
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rcan_depth.errors import InputError
from rcan_depth.geometry import Mount
from rcan_depth.observation import MAIN, Observation
from rcan_depth.sensors.depth.frame import DepthFrame, Intrinsics, Pixels
from rcan_depth.sensors.depth.layout import Layout
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.sensors.depth.moving_mount import KEPT_LAYOUTS, in_steps_from
from rcan_depth.sensors.ground.mounting import MountCheck, MountSearch, figures
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.zones import ZonesSettings

_LITTLE_FLOOR = (
    'floor.track sees too little floor to follow it, so the robot is slow; pitch the camera down, '
    'and check mount.pitch_deg with rcan_depth calibrate before open floor'
)
_NO_NEAR_FLOOR = (
    'floor.track finds no drops: the camera sees no floor steeply enough; pitch it down or raise it'
)


class Frame(NamedTuple):
    """One frame's measurement, or the reason why the camera's mount is unknown."""

    sensor: str
    stamp_ns: int
    seen: Measurement | None
    fault: str = ''

    def observation(self, *, with_range_image: bool, source: str = '') -> Observation:
        """Return the observation for the gate. Only braking needs the range image."""
        if self.seen is None:
            return Observation(self.sensor, self.stamp_ns, source=source, fault=self.fault)
        return self.seen.observation(
            self.stamp_ns, sensor=self.sensor, source=source, with_range_image=with_range_image
        )


class Perception:
    """Measures one camera's frames, in order."""

    def __init__(self, settings: ZonesSettings, sensor: str = MAIN) -> None:
        self.settings, self._sensor = settings, sensor
        self._given = self._declared = settings.mount
        self._own_height_m = settings.robot.height_m
        self._first: Mount | None = None  # from TF
        self._exact = settings.mount
        self._layout: Layout | None = None
        self._layouts: dict[Mount, Layout] = {}  # the latest to be used is last
        self._check = MountCheck()
        self._search = MountSearch()

    @property
    def mount(self) -> Mount:
        """The mount in force: as given, or as found from the floor."""
        return self.settings.mount

    @property
    def warnings(self) -> list[str]:
        """What is amiss with the mount, for diagnostics and replay."""
        found, layout = [self._check.warning], self._layout
        if self.settings.floor.track and not self.mount.height_m:
            found = ['floor.track has found no floor yet, and mount.height_m is not set']
        elif self.mount != self._given:
            found.append(
                f'no mount is given, so it was found from the floor: {figures(self.mount)}; '
                'run rcan_depth calibrate to keep it'
            )
        if self.settings.floor.track and self.mount.height_m and layout and not layout.segmenter:
            found.append(_NO_NEAR_FLOOR)
        elif layout and layout.segmenter and layout.segmenter.is_guessing:
            found.append(_LITTLE_FLOOR)
        return [warning for warning in found if warning]

    def read(
        self, tree: Tree, frame_id: str, stamp_ns: int, codes: Pixels, camera: Intrinsics | None
    ) -> Frame:
        """Look up the camera's mount in TF, unless it is configured, and measure a frame."""
        try:
            self.set_mount(
                tree.mount_of(
                    self.settings, self._declared, frame_id, optical=True, stamp_ns=stamp_ns
                )
            )
        except InputError as error:
            return Frame(self._sensor, stamp_ns, None, str(error))
        return Frame(self._sensor, stamp_ns, self.measure(codes, camera))

    def set_mount(self, mount: Mount) -> None:
        """Replace the mount given, as when it comes from TF."""
        if mount == self._exact:
            return
        self._first, self._exact = self._first or mount, mount
        if (rounded := in_steps_from(self._first, mount)) != self._given:
            self._use(rounded)
            self._given, self._check, self._search = rounded, MountCheck(), MountSearch()

    def set_height(self, height_m: float) -> None:
        """Apply a robot height that was set at runtime. NaN restores the configured height."""
        height_m = self._own_height_m if math.isnan(height_m) else height_m
        height_m = max(height_m, self.mount.height_m) if height_m > 0 else 0.0
        if height_m != self.settings.robot.height_m:
            robot = replace(self.settings.robot, height_m=height_m)
            self.settings, self._layout = replace(self.settings, robot=robot), None
            self._layouts.clear()

    def check_mount(self, seen: Measurement) -> None:
        """Compare the mount with the floor in a frame. This is slow, and safe on another thread."""
        self._check.update(seen)

    def measure(self, codes: Pixels, camera: Intrinsics | None = None) -> Measurement:
        """Measure a frame's zones. The rest of the result is worked out when it is asked for."""
        settings = self.settings
        is_float = codes.dtype == np.float32
        scale_m = settings.depth_scale or (1.0 if is_float else 0.001)
        frame = DepthFrame(codes, scale_m, settings.max_code_is_clear)
        height, width = codes.shape
        if camera:
            camera = camera.resized(width, height)
        else:
            camera = Intrinsics.from_fov(width, height, settings.camera_fov_deg)

        if settings.floor.track and not self._given.height_m:
            with contextlib.suppress(InputError):  # a height that this robot cannot have
                self._use(self._search.update(frame, camera, self._given) or self.mount)
        key = (camera, 0.001 if is_float else scale_m)  # as in DepthFrame.as_uint16
        if self._layout is None or self._layout.key != key:
            self._layout = self._layout_for(key)
        mount, exact = self.mount, self._exact
        if exact != self._given:
            mount = replace(mount, x_m=exact.x_m, y_m=exact.y_m, yaw_deg=exact.yaw_deg)
        return Measurement(self._layout, frame.turned(self._layout.turns), mount)

    def _layout_for(self, key: tuple[Intrinsics, float]) -> Layout:
        layout = self._layouts.pop(self.mount, None)
        if layout is None or layout.key != key:
            layout = Layout(*key, self.settings)
        self._layouts[self.mount] = layout
        if len(self._layouts) > KEPT_LAYOUTS:
            del self._layouts[next(iter(self._layouts))]
        return layout

    def _use(self, mount: Mount) -> None:
        if mount != self.mount:
            self.settings, self._layout = replace(self.settings, mount=mount), None
