"""Writes serialised messages to a rosbag2 folder."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import yaml

from rcan_depth import __version__
from rcan_depth.errors import InputError
from rcan_depth.incidents.mcap_writer import McapWriter
from rcan_depth.incidents.message_types import definition

_METADATA_VERSION = 8  # Humble cannot read the QoS profiles of version 9
_UNSET = {'sec': 0, 'nsec': 0}
# Reliable and transient-local, by rmw's numbers. Without it, a player would offer a volatile one.
_LATCHED = yaml.safe_dump(
    [
        dict.fromkeys(('history', 'reliability', 'durability', 'liveliness'), 1)
        | {name: dict(_UNSET) for name in ('deadline', 'lifespan', 'liveliness_lease_duration')}
        | {'depth': 100, 'avoid_ros_namespace_conventions': False}
    ]
)


class BagWriter:
    """A new bag folder. It is complete once closed."""

    def __init__(self, path: Path) -> None:
        self._file = path / f'{path.name}.mcap'
        self._channels: dict[str, int] = {}
        self._topics: dict[int, dict[str, str]] = {}
        try:
            if path.is_dir():
                path.rmdir()  # fails unless the folder is empty
            path.mkdir(parents=True)
            self._mcap = McapWriter(self._file, f'rcan_depth {__version__}')
        except OSError as error:
            raise InputError(f'cannot record to {path}: {error.strerror}') from error

    def write(self, topic: str, kind: str, time_ns: int, serialised: bytes) -> None:
        """Add one CDR message."""
        if topic not in self._channels:
            qos = {'offered_qos_profiles': _LATCHED if topic.endswith('/tf_static') else ''}
            self._channels[topic] = self._mcap.add_channel(topic, kind, definition(kind), qos)
            form = {'type': kind, 'type_description_hash': '', 'serialization_format': 'cdr'}
            self._topics[self._channels[topic]] = {'name': topic} | form | qos
        self._mcap.add_message(self._channels[topic], time_ns, serialised)

    def close(self) -> None:
        """Write the index, the metadata and the checksums."""
        metadata = self._metadata()
        self._mcap.close('rosbag2', {'serialized_metadata': yaml.safe_dump(metadata)})
        text = yaml.safe_dump({'rosbag2_bagfile_information': metadata})
        self._file.with_name('metadata.yaml').write_text(text)

    def _metadata(self) -> dict[str, Any]:
        counts, (start_ns, end_ns) = self._mcap.counts, self._mcap.span_ns

        def extent() -> dict[
            str, Any
        ]:  # made anew, since YAML would write a shared one as an alias
            return {
                'starting_time': {'nanoseconds_since_epoch': start_ns},
                'duration': {'nanoseconds': end_ns - start_ns},
                'message_count': counts.total(),
            }

        return extent() | {
            'version': _METADATA_VERSION,
            'storage_identifier': 'mcap',
            'ros_distro': os.environ.get('ROS_DISTRO', ''),
            'compression_format': '',  # the chunks are compressed, which is MCAP's own affair
            'compression_mode': '',
            'custom_data': {},
            'relative_file_paths': [self._file.name],
            'files': [extent() | {'path': self._file.name}],
            'topics_with_message_count': [
                {'topic_metadata': topic, 'message_count': counts[channel]}
                for channel, topic in self._topics.items()
            ],
        }
