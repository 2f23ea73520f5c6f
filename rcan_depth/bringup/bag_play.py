"""How to play a bag's input topics, and nothing else of it, into the nodes."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rcan_depth.bringup.image_topics import COMPRESSED_TRANSPORTS
from rcan_depth.errors import InputError
from rcan_depth.offline.bag import Bag
from rcan_depth.offline.topics import Topic, choose_topics
from rcan_depth.settings.yaml_file import read_mapping

_INPUT_OF_ROLE = {
    'depth': '/depth/image',
    'color': '/color/image',
    'depth_info': '/depth/camera_info',
    'color_info': '/color/camera_info',
    'cmd': '/cmd_vel_in',
    'odom': '/odom',
}


def play_command(bag: Path, wanted: Mapping[str, str | None]) -> tuple[list[str], dict[str, Any]]:
    """Return the `ros2 bag play` command, and the parameters that its topics' types call for."""
    chosen = _choose(bag, wanted)
    inputs = dict(_INPUT_OF_ROLE)
    parameters: dict[str, Any] = {
        'input_stamped': 'cmd' in chosen and chosen['cmd'].kind != 'Twist'
    }
    for role, transport in COMPRESSED_TRANSPORTS.items():
        is_compressed = role in chosen and chosen[role].kind == 'CompressedImage'
        parameters[f'{role}_transport'] = transport if is_compressed else 'raw'
        inputs[role] += f'/{transport}' * is_compressed
    names = [topic.name for topic in chosen.values()]
    remaps = [f'{topic.name}:={inputs[role]}' for role, topic in chosen.items()]
    command = ['ros2', 'bag', 'play', str(bag), '--clock', '--topics', *names, '--remap', *remaps]
    return command, parameters


def _choose(bag: Path, wanted: Mapping[str, str | None]) -> dict[str, Topic]:
    if not bag.exists():
        raise InputError(f'{bag}: no such file or folder')
    # rosbags can look into the images, but a robot seldom has it; the metadata has the names.
    if importlib.util.find_spec('rosbags') or not (bag / 'metadata.yaml').is_file():
        with contextlib.ExitStack() as stack:
            return Bag(bag, wanted, stack).chosen
    try:
        information = read_mapping(bag / 'metadata.yaml')['rosbag2_bagfile_information']
        topics = [
            Topic(
                entry['topic_metadata']['name'], entry['topic_metadata']['type'].rpartition('/')[2]
            )
            for entry in information['topics_with_message_count']
            if entry['message_count']
        ]
        return choose_topics(topics, wanted)[0]
    except InputError as error:
        raise InputError(f'{bag}: {error}') from error
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f'{bag}: its metadata.yaml is not that of a ROS 2 bag') from error
