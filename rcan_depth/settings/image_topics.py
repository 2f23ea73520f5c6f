"""How ROS names the topics that go with an image."""

COMPRESSED_TRANSPORTS = {'depth': 'compressedDepth', 'color': 'compressed'}


def camera_info_beside(image_topic: str) -> str:
    """Return the camera_info topic for an image topic that has no transport suffix."""
    folder, slash, _ = image_topic.rpartition('/')
    return f'{folder}{slash}camera_info'
