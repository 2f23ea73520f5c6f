"""The settings of a further depth camera."""

from __future__ import annotations

from rcan_depth.errors import InputError
from rcan_depth.settings.schema import build, values_of
from rcan_depth.settings.shared import GeometrySettings, Sensor
from rcan_depth.settings.zones import ZonesSettings

_COMPRESSED = 'compressedDepth'


def cameras(settings: GeometrySettings) -> dict[str, Sensor]:
    """List the further depth cameras by name."""
    return {sensor.name: sensor for sensor in settings.sensors if sensor.kind == 'depth'}


def for_sensor(settings: ZonesSettings, name: str) -> ZonesSettings:
    """Return settings in which the named camera replaces the main camera.

    An empty name means the main camera, and returns the settings unchanged.
    """
    if not name:
        return settings
    if not (sensor := cameras(settings).get(name)):
        known = ' or '.join(cameras(settings)) or 'one under sensors, and there is none'
        raise InputError(f'sensor must be of the kind depth: {known}, not {name!r:.80}')
    # Per-camera parameters have the same names in `Sensor` and `ZonesSettings`. So the sensor's
    # values, even its defaults, replace those of the main camera.
    own = values_of(sensor) | {
        'sensor': name,
        'depth_enabled': True,
        'depth_timeout_s': sensor.timeout_s,
        'depth_transport': _COMPRESSED if sensor.topic.endswith(f'/{_COMPRESSED}') else 'raw',
        'output_frame': f'{settings.output_frame}_{name}',
    }
    try:
        return build(ZonesSettings, values_of(settings) | own)
    except InputError as error:
        raise InputError(f'sensors.{name}: {error}') from error


def own_topic(settings: ZonesSettings, topic: str) -> str:
    """Prefix a topic of `depth_zones` with the name of the further camera that it serves."""
    return f'{settings.sensor}/{topic}'.lstrip('/')


def image_topic(sensor: Sensor) -> str:
    """Return a further camera's image topic, without the transport suffix."""
    return sensor.topic.removesuffix(f'/{_COMPRESSED}')
