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
    """Put a further camera in the main one's place. The empty name is the main one's."""
    if not name:
        return settings
    if not (sensor := cameras(settings).get(name)):
        known = ' or '.join(cameras(settings)) or 'one under sensors, and there is none'
        raise InputError(f'sensor must be of the kind depth: {known}, not {name!r:.80}')
    # Whatever describes one camera has the same name in both places, and is never inherited.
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
    """Put one of `depth_zones`' topics under the name of the further camera that it serves."""
    return f'{settings.sensor}/{topic}'.lstrip('/')


def image_topic(sensor: Sensor) -> str:
    """Name a further camera's image without its transport; camera_info lies beside that."""
    return sensor.topic.removesuffix(f'/{_COMPRESSED}')
