"""Chooses a bag's input topics."""

from __future__ import annotations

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

    @property
    def base(self) -> str:
        """The name without image_transport's suffix."""
        return self.name.removesuffix('/compressedDepth').removesuffix('/compressed')

    @property
    def holds_depth(self) -> bool:
        """Whether the images are depth, going by the name if need be."""
        if self.is_depth is not None:
            return self.is_depth
        by_name = 'depth' in self.name.lower() or '/stereo/' in self.name
        return by_name and 'overlay' not in self.name and not self.name.endswith('/compressed')


_Preference = Callable[[Topic], bool]
_CANDIDATE: dict[str, _Preference] = {
    'depth': lambda t: t.holds_depth,
    'color': lambda t: not t.holds_depth and 'depth/overlay' not in t.name,
    # The gate's own output is not what it was asked for.
    'cmd': lambda t: 'cmd' in t.name and not t.name.endswith('cmd_vel_out'),
    'odom': lambda t: True,
}
_PREFERENCES: dict[str, list[_Preference]] = {
    # Aligning to colour narrows the view.
    'depth': [lambda t: 'depth' in t.name.lower(), lambda t: 'aligned' not in t.name],
    'color': [lambda t: 'color' in t.name or 'rgb' in t.name],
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
            beside = camera_info_beside(image.base).strip('/')
            for topic in topics:
                if topic.kind == 'CameraInfo' and topic.name.strip('/') == beside:
                    chosen[f'{role}_info'] = topic
    return chosen, [f'{role}: {topic.name}' for role, topic in chosen.items()] + notes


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
