"""Times the arithmetic, in one process, with all contenders taking turns."""

import runpy
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from cost.baseline import plain_overlay, plain_zones
from cost.frames import MOBILE_BASE, scene
from cost.load import cloud
from rcan_depth.collision.sweep import contact_times_s
from rcan_depth.geometry import Footprint, Velocity
from rcan_depth.sensors.depth.frame import DepthFrame
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.sensors.images.overlay import encode_jpeg, render_overlay
from rcan_depth.sensors.ranging.front_end import observe
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import Overlay, ZonesSettings

_CALLS_PER_TURN = 5


def medians_ms(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Return each contender's median time."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, work in contenders.items():
            for _ in range(_CALLS_PER_TURN):
                start = time.perf_counter()
                work()
                times[name].append((time.perf_counter() - start) * 1000)
    return {name: statistics.median(samples) for name, samples in times.items()}


def measure(size: tuple[int, int], rounds: int, opencastor: Path | None) -> dict[str, float]:
    """Return the rows of the table for one frame size."""
    depth, color, camera = scene(*size)
    large = scene(round(size[0] * 10**0.5), round(size[1] * 10**0.5))
    literal, style = Perception(ZonesSettings()), Overlay()
    filtered, filtered_large = (
        Perception(resolve(ZonesSettings, MOBILE_BASE)[0]) for _ in range(2)
    )
    indoor, indoor_large = (
        Perception(resolve(ZonesSettings, MOBILE_BASE | {'preset': 'indoor'})[0]) for _ in range(2)
    )
    frame = DepthFrame(depth, 0.001)
    contenders = {
        'One pass over the frame': depth.min,
        'Zones, baseline': lambda: plain_zones(depth),
        'Zones': lambda: literal.measure(depth, camera).zones,
        'Whole mobile_base path': lambda: filtered.measure(depth, camera).scan,
        'Overlay, baseline': lambda: plain_overlay(depth, color, style.jpeg_quality),
        'Overlay': lambda: encode_jpeg(render_overlay(frame, color, style), style.jpeg_quality),
        'Zones, ten times the pixels': lambda: literal.measure(large.depth, large.camera).zones,
        'mobile_base, ten times the pixels': lambda: (
            filtered_large.measure(large.depth, large.camera).scan
        ),
        'Whole indoor path': lambda: indoor.measure(depth, camera).observation(0),
        'indoor, ten times the pixels': lambda: indoor_large.measure(
            large.depth, large.camera
        ).observation(0),
    }
    if opencastor:
        theirs, jpeg = runpy.run_path(str(opencastor)), encode_jpeg(color, style.jpeg_quality)
        contenders['Zones, OpenCastor'] = lambda: theirs['get_obstacle_zones'](depth, size[0])
        contenders['Overlay, OpenCastor, from JPEG'] = lambda: theirs['get_depth_overlay'](
            jpeg, depth
        )
    ms = medians_ms(contenders, rounds)
    return {f'{name} (ms)': value for name, value in ms.items()} | {
        'Zones: times as fast': ms['Zones, baseline'] / ms['Zones'],
        'mobile_base: times the baseline zones': ms['Whole mobile_base path']
        / ms['Zones, baseline'],
        'Overlay: times as fast': ms['Overlay, baseline'] / ms['Overlay'],
    }


def points(rounds: int) -> dict[str, float]:
    """Time the sweep and the reading of a cloud, each on ten times as many points."""
    random, body = np.random.default_rng(0), Footprint.rectangle(-0.45, 0.45, 0.3)
    given = {'sensors.s.kind': 'cloud', 'sensors.s.topic': 's', 'sensors.s.mount.height_m': 0.3}
    settings, contenders = resolve(GateSettings, given)[0], {}
    [sensor], twist = settings.sensors, Velocity(1.0, yaw=0.5)
    for count in (300, 3000):
        places, margins_m = random.uniform(-2, 2, (count, 2)) @ [1, 1j], np.full(count, 0.03)
        sweep = partial(contact_times_s, body, twist, places, margins_m)
        contenders[f'Sweep, {count:,} points'] = sweep
    for columns in (240, 2400):
        read = partial(observe, sensor, cloud(columns), sensor.mount, settings)
        contenders[f'Cloud, {125 * columns:,} points'] = read
    return {f'{name} (ms)': ms for name, ms in medians_ms(contenders, rounds).items()}
