"""The interface that every kind of recording offers to replay, calibration and the demo."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from rcan_depth.errors import InputError
from rcan_depth.gate.items import Item
from rcan_depth.incidents.reader import Incident
from rcan_depth.observation import MAIN
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.settings.shared import Sensor


class Depth(NamedTuple):
    """A depth frame. Images are decoded only when someone calls `load`."""

    time_ns: int
    stamp_ns: int
    load: Callable[[], Pixels]
    name: str = ''
    sensor: str = MAIN
    message: Any = None  # from a bag

    @property
    def frame_id(self) -> str:
        """The camera's frame in TF."""
        return str(self.message.header.frame_id) if self.message else ''


class Color(NamedTuple):
    """A colour frame."""

    time_ns: int
    load: Callable[[], Pixels]


class CameraInfo(NamedTuple):
    """The intrinsics from a CameraInfo message."""

    time_ns: int
    intrinsics: Intrinsics
    is_color: bool = False
    sensor: str = MAIN


class Ranges(NamedTuple):
    """A further sensor's LaserScan, PointCloud2 or Range."""

    time_ns: int
    sensor: str
    message: Any


class Transforms(NamedTuple):
    """A TFMessage."""

    time_ns: int
    message: Any
    is_static: bool


class Input(NamedTuple):
    """An item for the gate that needs no front end: a command, odometry, request or checkpoint."""

    time_ns: int
    item: Item


Sample = Depth | Color | CameraInfo | Ranges | Transforms | Input


@dataclass
class Recording:
    """An open recording. `samples(with_color)` reads it from the start, in order of time."""

    samples: Callable[[bool], Iterator[Sample]]
    frame_count: int | None
    start_ns: int = 0
    has_commands: bool = False
    # Depth parameters that the recording supplies, such as `depth_scale`.
    parameters: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    incident: Incident | None = None
    sensors: tuple[Sensor, ...] = ()  # the further sensors that have messages in the recording
    # The sensors whose messages count as frames: the main camera, or else the further sensors.
    primary_sensors: tuple[str, ...] = (MAIN,)
    has_sent: bool = False  # whether it holds what the gate sent to the base

    def is_frame(self, sample: Sample) -> bool:
        """Whether this is a primary sensor's message. Each of those produces one row of output."""
        return isinstance(sample, Depth | Ranges) and sample.sensor in self.primary_sensors

    def notes_on_missing(self, configured: Iterable[Sensor]) -> list[str]:
        """Return a note for each sensor that should publish regularly but was not recorded."""
        recorded = {sensor.name for sensor in self.sensors}
        return [
            f'sensors.{sensor.name}: the recording has no {sensor.kind} on {sensor.topic}'
            for sensor in configured
            if sensor.enabled and sensor.timeout_s and sensor.name not in recorded
        ]

    def parameters_of(self, node: str) -> dict[str, Any]:
        """Return a node's recorded parameters, which the user's parameters override.

        An incident stores all of a node's parameters. Other recordings supply only depth
        parameters.
        """
        return self.incident.parameters.get(node, {}) if self.incident else self.parameters


def unstamped_frame(index: int, rate_hz: float, load: Callable[[], Pixels], name: str) -> Depth:
    """Make a frame whose time comes from its index. The stamp is never 0, which means unstamped."""
    time_ns = round(index * 1e9 / rate_hz)
    return Depth(time_ns, max(time_ns, 1), load, name)


def in_order(files: Iterable[Path]) -> list[Path]:
    """Sort frame2 before frame10, and times such as 102.05 before 102.1."""
    files = list(files)
    fractions = [digits for file in files for digits in re.findall(r'[0-9]\.([0-9]+)', file.stem)]
    # A dot may be a decimal point, or may separate two counters as in `take1.9` and `take1.10`.
    # Counters have no leading zeros, so a leading zero indicates a decimal fraction.
    long = [digits for digits in fractions if len(digits) > 1]
    are_times = any(d.startswith('0') for d in long) or not any(d.endswith('0') for d in long)
    number = re.compile(r'([0-9]+(?:\.[0-9]+)?)' if are_times else '([0-9]+)')

    def key(file: Path) -> list[Any]:
        parts = number.split(str(file))
        return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]

    return sorted(files, key=key)


def positive_number(value: Any, name: str, path: Path) -> float:
    """Check a number from a JSON file, quoted or not."""
    try:
        if not isinstance(value, bool) and 1e-9 < float(value) < 1e9:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f'{path}: {name} must be a positive number, not {value!r:.40}')
