"""Which spots have been in a sensor's view, by geometry alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.rays import Frame
from rcan_depth.demo.world.scene import Array, Convex, Solid
from rcan_depth.geometry import Velocity
from sim.ranging import Sonar
from sim.robot import Device

MEMORY_REACH_M = 3.0
_GRAZING_COSINE = 0.1


class Glance(NamedTuple):
    """One frame or scan that the gate was given."""

    at_s: float
    device: Device
    frame: Frame
    robot: complex
    velocity: Velocity
    late_s: float = 0.0  # how much longer than the usual transit it took to arrive
    missed: tuple[Solid, ...] = ()  # what flickered, and gave it no echo

    @property
    def known_s(self) -> float:
        """From when the gate answers for it."""
        return self.at_s + self.late_s


class Sightings:
    """Keeps where each sensor has been. Rays are cast only when a spot is asked about."""

    def __init__(self) -> None:
        self.glances: list[Glance] = []

    def of_surface(
        self, solid: Solid, spots: Array, normals: Array, solids: list[Convex]
    ) -> list[Glance]:
        """Return those that showed any of its spots, since the robot was last out of reach."""
        place = complex(*spots[0, :2])
        far = [n for n, g in enumerate(self.glances) if abs(g.robot - place) > MEMORY_REACH_M]
        recent = [g for g in self.glances[max(far, default=-1) + 1 :] if solid not in g.missed]
        found = []
        for device in {glance.device for glance in recent}:
            own = [glance for glance in recent if glance.device is device]
            eyes = np.array([glance.frame.origin for glance in own])
            axes = np.array([glance.frame.axes for glance in own])
            shown = np.zeros(len(own), bool)
            for spot, normal in zip(spots, normals, strict=True):
                way = spot - eyes
                faces = -way @ normal > _GRAZING_COSINE * np.linalg.norm(way, axis=1)
                local = np.einsum('ni,nij->nj', way, axes)
                maybe = ~shown & faces & device.covers(local)
                maybe &= _depths_m(device, local) >= solid.finish.holes_within_m
                if maybe.any():
                    shown[maybe] = ~is_hidden(solids, eyes[maybe], spot)
            found += [own[n] for n in np.flatnonzero(shown)]
        return sorted(found, key=lambda glance: glance.known_s)

    def of_mover(
        self, place_at: Callable[[float], complex], solids: Sequence[Convex] = ()
    ) -> list[Glance]:
        """Return those that had the middle of something tall in view, at the sensor's height."""

        def shows(glance: Glance) -> bool:
            eye, place = glance.frame.origin, place_at(glance.at_s)
            spot = np.array([place.real, place.imag, eye[2]])
            is_covered = glance.device.covers([spot - eye] @ glance.frame.axes)[0]
            return bool(is_covered and not is_hidden(solids, eye[None], spot)[0])

        return list(filter(shows, self.glances))


def _depths_m(device: Device, points: Array) -> Array:
    """Return what a device would measure of points in its own frame."""
    is_radial = isinstance(device, Lidar | Sonar)
    return np.asarray(np.linalg.norm(points, axis=1) if is_radial else points[:, 0])


def is_hidden(solids: Sequence[Convex], eyes: Array, spot: Array) -> Array:
    """Return, for each eye, whether a solid lies between it and the spot."""
    hidden = np.zeros(len(eyes), bool)
    for solid in solids:
        normals, offsets_m = solid.planes[:, :3], solid.planes[:, 3]
        at_eye, at_spot = eyes @ normals.T - offsets_m, normals @ spot - offsets_m
        with np.errstate(divide='ignore', invalid='ignore'):
            crossing = at_eye / (at_eye - at_spot)
        enter = np.where(at_eye > 0, np.where(at_spot > 0, np.inf, crossing), 0).max(axis=1)
        hidden |= enter < np.where(at_spot > 0, crossing, 1).min(axis=1).clip(max=1)
    return hidden
