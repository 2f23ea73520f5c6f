"""Chooses a bag's input topics."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from rcan_depth.errors import InputError
from rcan_depth.observation import MAIN
from rcan_depth.settings.image_topics import camera_info_beside
from rcan_depth.settings.kinds import KINDS
from rcan_depth.settings.shared import GeometrySettings, Sensor

ROLES = ('depth', 'color', 'cmd', 'sent', 'odom')  # `cmd` goes into the gate, and `sent` leaves it
_BASE_INPUT = re.compile(r'(base|controller)/cmd_vel(_unstamped)?$')
IMAGE_KINDS = {'Image', 'CompressedImage'}
_KINDS_OF_ROLE = {
    'depth': IMAGE_KINDS,
    'color': IMAGE_KINDS,
    'cmd': {'Twist', 'TwistStamped'},
    'sent': {'Twist', 'TwistStamped'},
    'odom': {'Odometry'},
}


class Topic(NamedTuple):
    """A topic with messages."""

    name: str
    kind: str
    # 'depth' or 'color' for an image topic; '' if it has neither, as when a codec does not fit.
    holds: str = ''

    @property
    def base(self) -> str:
        """The name without image_transport's suffix."""
        return _base(self.name)


class Use(NamedTuple):
    """A topic, with the role and the sensor for which it is read."""

    role: str
    topic: Topic
    sensor: str = MAIN

    def __str__(self) -> str:
        owner = f'sensors.{self.sensor} ' if self.sensor else ''
        return f'{owner}{self.role}: {self.topic.name}'


_Preference = Callable[[Topic], bool]
_CANDIDATE: dict[str, _Preference] = {
    'depth': lambda t: t.holds == 'depth',
    'color': lambda t: t.holds == 'color' and 'depth/overlay' not in t.name,
    'cmd': lambda t: 'cmd' in t.name and not t.name.endswith('cmd_vel_out'),
    'sent': lambda t: t.name.endswith('cmd_vel_out') or bool(_BASE_INPUT.search(t.name)),
    'odom': lambda t: True,
}
_PREFERENCES: dict[str, list[_Preference]] = {
    'depth': [
        lambda t: 'depth' in t.base.lower(),
        lambda t: 'aligned' not in t.name,  # aligning to colour narrows the view
        lambda t: t.name in {t.base, f'{t.base}/compressedDepth'},
    ],
    'color': [
        lambda t: 'color' in t.name.lower() or 'rgb' in t.name,
        lambda t: t.name in {t.base, f'{t.base}/compressed'},
    ],
    'cmd': [
        lambda t: t.name.endswith('cmd_vel_in'),
        lambda t: not _BASE_INPUT.search(t.name),
        lambda t: t.name.endswith('cmd_vel'),
    ],
    'sent': [lambda t: t.name.endswith('cmd_vel_out')],
    'odom': [lambda t: t.name.rpartition('/')[2] == 'odom'],
}


def choose_topics(
    topics: Sequence[Topic],
    wanted: Mapping[str, str | None],
    settings: GeometrySettings,
    *,
    is_incident: bool = False,
) -> tuple[list[Use], list[str]]:
    """Return the topics to read, and a note for each role that has several candidates."""
    of_sensors = {sensor: _topics_of_sensor(sensor, topics) for sensor in settings.sensors}
    taken = {topic.base for found in of_sensors.values() for topic in found}
    rest = [topic for topic in topics if topic.base not in taken]
    uses: list[Use] = []
    notes = []
    for role in ROLES:
        found = _find(role, topics, rest, wanted, uses)
        if len(found) == 1:
            uses.append(Use(role, found[0]))
        elif role == 'depth' and found:
            raise InputError(f'choose with --depth-topic among {_listing(found)}')
        elif role == 'depth' and not is_incident and (settings.depth_enabled or not taken):
            raise InputError(_no_depth_message(topics, settings))
        elif found:
            notes.append(f'{role}: none used; choose with --{role}-topic among {_listing(found)}')

    camera = _depth_topic_name(uses)
    for sensor, found in of_sensors.items():
        if len(found := _closest_to_camera(found, camera)) > 1:
            raise InputError(f'set sensors.{sensor.name}.topic to one of {_listing(found)}')
        uses += [Use(sensor.kind, topic, sensor.name) for topic in found]
    uses += [companion for use in uses for companion in _companions(use, topics)]
    if settings.base_frame:
        uses += [
            Use(role, topic) for role in ('tf_static', 'tf') for topic in _tf(role, topics, camera)
        ]
    return uses, notes


def _find(
    role: str,
    topics: Sequence[Topic],
    unclaimed: Sequence[Topic],
    wanted: Mapping[str, str | None],
    chosen: Sequence[Use],
) -> list[Topic]:
    """Return the topic that the user named for a role, or else the best unclaimed ones."""
    if name := wanted.get(role):
        return named(role, topics, name)
    if role == 'cmd' and (sent := wanted.get('sent')):
        unclaimed = [topic for topic in unclaimed if topic not in named('sent', topics, sent)]
    if role == 'sent':
        unclaimed = [topic for topic in unclaimed if Use('cmd', topic) not in chosen]
        return _closest_to_camera(candidates(role, unclaimed), _depth_topic_name(chosen))[:1]
    return candidates(role, unclaimed)


def _depth_topic_name(uses: Sequence[Use]) -> str:
    return next((use.topic.name for use in uses if use.role == 'depth'), '')


def _no_depth_message(topics: Sequence[Topic], settings: GeometrySettings) -> str:
    text = f'it has no depth topic; its topics are {_listing(topics)}'
    if not settings.depth_enabled:
        return f'{text}. depth_enabled is false, but no sensors.NAME.topic names one of them'
    read_by_gate = {kind.message.rpartition('/')[2] for kind in KINDS.values() if kind.reader}
    if any(topic.kind in read_by_gate for topic in topics):
        return (
            f'{text}. To replay a robot without a depth camera, give depth_enabled:=false '
            'and its sensors.NAME.kind and .topic, as with a parameter file'
        )
    return text


def _base(name: str) -> str:
    return re.sub('/(compressedDepth|compressed|zstd)$', '', name)


def _listing(topics: Sequence[Topic]) -> str:
    return ', '.join(topic.name for topic in topics) or 'none'


def named(role: str, topics: Sequence[Topic], name: str) -> list[Topic]:
    """Find the topic that the user named for a role. Raise `InputError` if there is none."""
    fitting = [topic for topic in topics if topic.kind in _KINDS_OF_ROLE[role]]
    if found := [topic for topic in fitting if topic.name.strip('/') == name.strip('/')]:
        return found
    raise InputError(f'it has no {role} topic {name}; the candidates are {_listing(fitting)}')


def candidates(role: str, topics: Sequence[Topic]) -> list[Topic]:
    """List the topics that suit a role best."""
    found = [t for t in topics if t.kind in _KINDS_OF_ROLE[role] and _CANDIDATE[role](t)]
    names = {topic.name for topic in found}
    found = [topic for topic in found if topic.base == topic.name or topic.base not in names]
    for prefer in _PREFERENCES[role]:
        found = list(filter(prefer, found)) or found
    return found


def _topics_of_sensor(sensor: Sensor, topics: Sequence[Topic]) -> list[Topic]:
    """Find a sensor's topic. A relative name may lie in any namespace."""
    name = f'/{_base(sensor.topic).strip("/")}'
    found = [
        topic
        for topic in topics
        if f'/{topic.base.strip("/")}' == name
        or (topic.base.endswith(name) and not sensor.topic.startswith('/'))
    ]
    if sensor.kind != 'depth':
        # Do not mistake rcan_depth's own `depth/scan` output for a sensor's `scan` topic.
        found = [t for t in found if t.base == name or not t.name.endswith('/depth/scan')]
        return [topic for topic in found if sensor.message_type.endswith(f'/{topic.kind}')]
    return candidates('depth', found)


def _closest_to_camera(topics: Sequence[Topic], camera: str) -> list[Topic]:
    """Of several robots' topics, keep those that are closest to the camera's namespace."""

    def closeness(topic: Topic) -> tuple[int, int]:
        parts = topic.base.split('/')
        shared = takewhile(bool, map(str.__eq__, parts, camera.split('/')))
        return len(list(shared)), -len(parts)

    best = max(map(closeness, topics), default=None)
    return [topic for topic in topics if closeness(topic) == best]


def _tf(role: str, topics: Sequence[Topic], camera: str) -> list[Topic]:
    found = [t for t in topics if t.kind == 'TFMessage' and t.name.rpartition('/')[2] == role]
    shared = [topic for topic in found if topic.name.strip('/') == role]
    return shared + _closest_to_camera([topic for topic in found if topic not in shared], camera)


def _companions(image: Use, topics: Sequence[Topic]) -> Iterator[Use]:
    """Find an image topic's camera_info, and the depth scale that the RealSense SDK records."""
    if image.role not in {'depth', 'color'}:
        return
    base = image.topic.base
    infos = {camera_info_beside(base), base.removesuffix('image/data') + 'info/camera_info'}
    scales = {f'{base.rsplit("/", 3)[0]}/option/Depth{space}Units/value' for space in ' _'}
    is_main_depth = image.role == 'depth' and image.sensor == MAIN
    for topic in topics:
        if topic.kind == 'CameraInfo' and topic.name.strip('/') in {n.strip('/') for n in infos}:
            yield Use(f'{image.role}_info', topic, image.sensor)
        elif topic.kind == 'Float32' and topic.name in scales and is_main_depth:
            yield Use('depth_units', topic)
