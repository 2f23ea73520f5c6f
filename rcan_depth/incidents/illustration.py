"""Makes an incident's pictures from the messages of the moment of its stop."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import cv2

from rcan_depth.audit.clock import utc_text
from rcan_depth.errors import InputError
from rcan_depth.incidents import excerpt, pictures, topics
from rcan_depth.incidents.recorder import Draft
from rcan_depth.incidents.ring_buffer import Message, Read
from rcan_depth.sensors.depth.frame import Intrinsics, Pixels
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.sensors.images.decode import decode_color, decode_depth
from rcan_depth.sensors.images.overlay import encode_jpeg
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.zones import ZonesSettings


def illustrate(
    draft: Draft,
    settings: ZonesSettings,
    details: dict[str, Any],
    surroundings: dict[str, Any],
    read: Read,
) -> dict[str, bytes]:
    """Return the content of each picture's file."""
    above = pictures.from_above(surroundings)
    return {
        'above': cv2.imencode('.png', above)[1].tobytes(),
        'picture': encode_jpeg(_picture(draft, settings, details, above, read), 85),
    }


def _picture(
    draft: Draft, settings: ZonesSettings, details: dict[str, Any], above: Pixels, read: Read
) -> Pixels:
    def at_stop(name: str, find: Callable[..., Message | None] = excerpt.before) -> Any:
        if not (message := find(draft.messages, topics.in_bag(name), draft.time_ns)):
            raise InputError(f'nothing came on {name}')
        return read(message)

    # What cannot be drawn is left out: the bag and the reason still count.
    color = camera = None
    depth = None if settings.depth_enabled else above
    with contextlib.suppress(InputError):
        color = decode_color(
            at_stop(topics.image('color', settings.color_transport)[0], excerpt.after)
        )
    with contextlib.suppress(InputError):
        camera = Intrinsics.from_message(at_stop('depth/camera_info'))
    with contextlib.suppress(InputError):
        image = at_stop(topics.image('depth', settings.depth_transport)[0])
        perception = Perception(settings)
        with contextlib.suppress(InputError):
            frame_id, tree = image.header.frame_id, _tree(draft, read)
            perception.set_mount(tree.mount_of(settings, settings.mount, frame_id, optical=True))
        seen = perception.measure(decode_depth(image), camera)
        depth = pictures.marked_depth(seen, perception.settings, draft.records[0])
    caption = f'{utc_text(details["timestamp_ms"])[:19]}  {details["cause"]}'
    reason = f': {details["reason"]}' if details['reason'].isascii() else ''  # all the font has
    return pictures.side_by_side(depth, color, caption + reason)


def _tree(draft: Draft, read: Read) -> Tree:
    tree = Tree()
    moving = [m for m in draft.messages if m.topic == '/tf' and m.time_ns <= draft.time_ns]
    for message in [*(m for m in draft.messages if m.topic == '/tf_static'), *moving[-200:]]:
        for transform in read(message).transforms:
            tree.add(transform, static=message.topic == '/tf_static')
    return tree
