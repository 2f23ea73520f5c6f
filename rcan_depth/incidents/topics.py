"""What the recorder listens to. A bag has these names, whatever the robot remaps them to."""

from __future__ import annotations

from rcan_depth.settings.image_topics import camera_info_beside
from rcan_depth.settings.sensors import cameras, image_topic
from rcan_depth.settings.zones import ZonesSettings

STRING = 'std_msgs/msg/String'
SURROUNDINGS = 'safety/surroundings'
STOP_VIEW = 'safety/stop_surroundings'  # one for each stop; a bag has it as SURROUNDINGS


def in_bag(name: str) -> str:
    """Return a topic's name in the bag."""
    return f'/{name.lstrip("~/")}'


def image(stream: str, transport: str) -> tuple[str, str]:
    """Return the name and the type of the `depth` or the `color` image."""
    if transport == 'raw':
        return f'{stream}/image', 'sensor_msgs/msg/Image'
    return f'{stream}/image/{transport}', 'sensor_msgs/msg/CompressedImage'


def observed_images(settings: ZonesSettings) -> dict[str, str]:
    """Map each camera's observation topic to its image topic."""
    main = {'depth/observation': image('depth', settings.depth_transport)[0]}
    further = {f'{name}/depth/observation': s.topic for name, s in cameras(settings).items()}
    return main | further if settings.depth_enabled else further


def steady_inputs(settings: ZonesSettings) -> dict[str, str]:
    """List the types of the topics that the parameters call for, but for the main image."""
    kinds = {'depth/camera_info': 'CameraInfo'} if settings.depth_enabled else {}
    kinds |= dict.fromkeys(observed_images(settings), 'PointCloud2')
    for sensor in settings.sensors:
        if sensor.kind == 'depth':
            is_raw = image_topic(sensor) == sensor.topic
            kinds[sensor.topic] = 'Image' if is_raw else 'CompressedImage'
            kinds[camera_info_beside(image_topic(sensor))] = 'CameraInfo'
    return {name: f'sensor_msgs/msg/{kind}' for name, kind in kinds.items()} | {
        **{each.topic: each.message_type for each in settings.sensors if each.kind != 'depth'},
        'odom': 'nav_msgs/msg/Odometry',
        SURROUNDINGS: STRING,
    }
