"""Chooses a bag's input topics."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rcan_depth.bringup.image_topics import camera_info_beside
from rcan_depth.errors import InputError

ROLES = ('depth', 'color', 'cmd', 'odom')
_TYPES_OF_ROLE = {
    'depth': {'Image', 'CompressedImage'},
    'color': {'Image', 'CompressedImage'},
    'cmd': {'Twist', 'TwistStamped'},
    'odom': {'Odometry'},
}


class Topic(NamedTuple):
    """A topic with messages. `is_depth` is known where a message has been looked at."""

    name: str
    kind: str
    is_depth: bool | None = None
    is_empty: bool = False  # image_transport sends no pixels where a codec does not fit the image

    @property
    def base(self) -> str:
        """The name without image_transport's suffix."""
        return re.sub('/(compressedDepth|compressed|zstd)$', '', self.name)

    @property
    def holds_depth(self) -> bool:
        """Whether the images are depth, going by the name if need be."""
        if self.is_depth is not None:
            return self.is_depth
        by_name = 'depth' in self.name.lower() or '/stereo/' in self.name
        return by_name and 'overlay' not in self.name and not self.name.endswith('/compressed')


_Preference = Callable[[Topic], bool]
_CANDIDATE: dict[str, _Preference] = {
    'depth': lambda t: t.holds_depth and not t.is_empty,
    'color': lambda t: not (t.holds_depth or t.is_empty or 'depth/overlay' in t.name),
    # The gate's own output is not what it was asked for.
    'cmd': lambda t: 'cmd' in t.name and not t.name.endswith('cmd_vel_out'),
    'odom': lambda t: True,
}
_PREFERENCES: dict[str, list[_Preference]] = {
    # Aligning to colour narrows the view.
    'depth': [
        lambda t: 'depth' in t.base.lower(),
        lambda t: 'aligned' not in t.name,
        lambda t: t.name in {t.base, f'{t.base}/compressedDepth'},
    ],
    'color': [
        lambda t: 'color' in t.name.lower() or 'rgb' in t.name,
        lambda t: t.name in {t.base, f'{t.base}/compressed'},
    ],
    'cmd': [lambda t: t.name.endswith('cmd_vel_in'), lambda t: t.name.endswith('cmd_vel')],
    'odom': [lambda t: t.name.rpartition('/')[2] == 'odom'],
}


def choose_topics(
    topics: Sequence[Topic], wanted: Mapping[str, str | None]
) -> tuple[dict[str, Topic], list[str]]:
    """Return the topic for each role that has one, and notes that say what was chosen."""
    chosen, notes = {}, []
    for role in ROLES:
        found = _candidates(role, topics, wanted.get(role))
        listing = ', '.join(topic.name for topic in found)
        if len(found) == 1:
            chosen[role] = found[0]
        elif role == 'depth':
            seen = ', '.join(topic.name for topic in topics) or 'none'
            several = f'choose with --depth-topic among {listing}'
            raise InputError(several if found else f'it has no depth topic; its topics are {seen}')
        elif found:
            notes.append(f'{role}: none used; choose with --{role}-topic among {listing}')

    for role in ('depth', 'color'):
        if image := chosen.get(role):
            for topic in _infos(image, topics):
                chosen[f'{role}_info'] = topic
    if units := _depth_units(chosen['depth'], topics):
        chosen['depth_units'] = units
    return chosen, [f'{role}: {topic.name}' for role, topic in chosen.items()] + notes


def _infos(image: Topic, topics: Sequence[Topic]) -> list[Topic]:
    # The RealSense SDK's recorder writes STREAM/image/data and STREAM/info/camera_info.
    recorder = image.base.removesuffix('image/data') + 'info/camera_info'
    names = {camera_info_beside(image.base).strip('/'), recorder.strip('/')}
    return [t for t in topics if t.kind == 'CameraInfo' and t.name.strip('/') in names]


def _depth_units(image: Topic, topics: Sequence[Topic]) -> Topic | None:
    """Find the scale that the RealSense SDK's recorder writes beside a sensor's streams."""
    sensor = image.name.rsplit('/', 3)[0]
    names = {f'{sensor}/option/Depth{space}Units/value' for space in ' _'}
    return next((t for t in topics if t.kind == 'Float32' and t.name in names), None)


def _candidates(role: str, topics: Sequence[Topic], wanted: str | None) -> list[Topic]:
    fitting = [topic for topic in topics if topic.kind in _TYPES_OF_ROLE[role]]
    if wanted:
        if named := [topic for topic in fitting if topic.name.strip('/') == wanted.strip('/')]:
            return named
        listing = ', '.join(topic.name for topic in fitting) or 'none'
        raise InputError(f'it has no {role} topic {wanted}; the candidates are {listing}')
    found = list(filter(_CANDIDATE[role], fitting))
    names = {topic.name for topic in found}
    found = [topic for topic in found if topic.base == topic.name or topic.base not in names]
    for prefer in _PREFERENCES[role]:
        found = list(filter(prefer, found)) or found
    return found
