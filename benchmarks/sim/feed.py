"""One sensor on a running robot: what it takes in, and when that reaches the gate."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.demo.world.base import STEP_S
from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.lidar import Lidar, Sweep
from rcan_depth.demo.world.scene import Box, Solid
from rcan_depth.geometry import Pose, Velocity
from sim.artefacts import Artefacts
from sim.finishes import GLASS, silenced
from sim.ranging import Cloud
from sim.robot import Device, Robot
from sim.sightings import Glance
from sim.switches import Bumper
from sim.world import World

STEPS_OF_LATENCY = 2
_RANGING_S = 0.1
_STALL_S = (0.1, 0.2)
_THIN_M = 0.07  # a chair's leg, but not a person's


class Capture(NamedTuple):
    """One frame or scan."""

    data: Any  # a depth image, or the fields of a message
    stamp_age_s: float  # how long before it was sent its driver stamps it
    glance: Glance
    has_dust: bool


class Feed:
    """Applies the robot's faults, and the flicker of what it looks at, to one device."""

    def __init__(self, device: Device, robot: Robot, seed: Sequence[int]) -> None:
        self.device = device
        self._faults = faults = robot.faults
        self._turn_s = faults.lidar_turn_s if isinstance(device, Lidar) else 0.0
        period_s = 1 / robot.frame_hz if isinstance(device, Camera) else self._turn_s or _RANGING_S
        self.period_steps = round(period_s / STEP_S)
        artefacts, latency, flicker = np.random.SeedSequence(seed).spawn(3)
        self._artefacts = Artefacts(faults, period_s, artefacts)
        self._latency, self._flicker = map(np.random.default_rng, (latency, flicker))
        self._captures = 0
        self._due_step = 0

    def arrival(self, step: int) -> int:
        """Return the step at which what is sent now arrives. Nothing overtakes."""
        faults, random = self._faults, self._latency
        latency_s = STEPS_OF_LATENCY * STEP_S + random.random() * faults.jitter_s
        if random.random() < faults.stalls_hz * self.period_steps * STEP_S:
            latency_s = random.uniform(*_STALL_S)
        self._due_step = max(self._due_step, step + round(latency_s / STEP_S))
        return self._due_step

    def capture(
        self,
        world: World,
        now_s: float,
        poses: Sequence[Pose],
        velocity: Velocity,
        *,
        is_blind: bool = False,
    ) -> Capture:
        """Finish a frame or scan now. `poses` are the robot's at each step, up to this one."""
        device, pose, at_s, sweep = self.device, poses[-1], now_s, None
        people = world.people(now_s) if not self._turn_s else []
        if isinstance(device, Lidar) and self._turn_s:
            sweep = Sweep(poses, self._turn_s, self._turn_s * abs(device.spec.span_rad) / math.tau)
            pose, at_s = sweep.middle, now_s - sweep.duration_s / 2
        body_pitch_rad = world.body_pitch_rad(at_s)
        frame = world.terrain.stance(pose, body_pitch_rad).carrying(device.mount)
        if isinstance(device, Lidar) and sweep:
            for walker in world.walkers:  # each is where they were as the beams passed them
                place = walker.place(at_s)
                way = ((place.real, place.imag, frame.origin[2]) - frame.origin) @ frame.axes
                share = min(device.share_of_span(complex(*way[:2])), 1)
                people += walker.solids(now_s - sweep.duration_s * (1 - share))
        solids, missed = self._flickered([*world.solids, *people])
        if isinstance(device, Bumper):  # it feels what gives no echo too
            solids = [*world.solids, *people]
        if is_blind:
            solids = _shroud(complex(*frame.origin[:2]))
            sweep = sweep and sweep._replace(poses=[pose])  # the cover goes where the lidar goes
        glance = Glance(at_s, device, frame, pose.place, velocity, now_s - at_s, missed)
        view = solids, pose, world.terrain, body_pitch_rad

        if isinstance(device, Lidar):
            scan = device.message(*view, sweep)
            has_dust = not is_blind and self._artefacts.add_to_scan(scan, device.spec)
            age_s = sweep.duration_s if sweep and not device.spec.stamps_on_publishing else 0.0
            return Capture(scan, age_s, glance, has_dust)
        if isinstance(device, Camera | Cloud):
            camera = device.camera if isinstance(device, Cloud) else device
            codes = camera.frame(*view)
            has_dust = not is_blind and self._artefacts.add_to_depth(codes, camera)
            data = device.points(codes) if isinstance(device, Cloud) else codes
            return Capture(data, 0.0, glance, has_dust)
        return Capture(device.message(*view), 0.0, glance, False)

    def _flickered(self, solids: list[Solid]) -> tuple[list[Solid], tuple[Solid, ...]]:
        """Return what this frame meets, and which solids give it no echo."""
        self._captures += 1
        met, missed = [], []
        for solid in solids:
            flicker = solid.finish.flicker
            if flicker and (self._captures % flicker.every or self._happens(1 - flicker.share)):
                missed.append(solid)
                met += [] if flicker.shows_behind else [silenced(solid)]
            elif solid.width_m < _THIN_M and self._happens(self._faults.thin_miss_share):
                missed.append(solid)
            else:
                met.append(solid)
        return met, tuple(missed)

    def _happens(self, chance: float) -> bool:
        return chance > 0 and self._flicker.random() < chance


def _shroud(sensor: complex) -> list[Solid]:
    """Return four walls, close around a sensor, from which nothing returns."""
    return [
        Box.at(sensor + 0.01 * 1j**n, 0.002 + 0.03j, (-9, 9), n * math.pi / 2, GLASS)
        for n in range(4)
    ]
