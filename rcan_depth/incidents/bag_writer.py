"""Writes serialised messages to an MCAP bag."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError, require
from rcan_depth.replay.recordings import mcap


@functools.cache
def message_types() -> Any:
    """Return rosbags' definitions of this ROS's messages. Range gained a field after Humble."""
    typesys = require('rosbags.typesys')
    is_humble = os.environ.get('ROS_DISTRO') == 'humble'
    return typesys.get_typestore(typesys.Stores['ROS2_HUMBLE' if is_humble else 'ROS2_JAZZY'])


class BagWriter:
    """A new bag folder. It is complete once closed."""

    def __init__(self, path: Path) -> None:
        rosbag2 = require('rosbags.rosbag2')
        self._path = path
        self._connections: dict[str, Any] = {}
        try:
            if path.is_dir():
                path.rmdir()  # only an empty one gives way
            self._writer = rosbag2.Writer(
                path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP
            )
            self._writer.set_compression(
                rosbag2.CompressionMode.STORAGE, rosbag2.CompressionFormat.ZSTD
            )
            self._writer.open()
        except (OSError, rosbag2.WriterError) as error:
            raise InputError(
                f'cannot record to {path}: {getattr(error, "strerror", error)}'
            ) from error

    def write(self, topic: str, type_name: str, time_ns: int, serialised: bytes) -> None:
        """Add one CDR message."""
        if topic not in self._connections:
            profiles = [_latched()] if topic.endswith('/tf_static') else []
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=message_types(), offered_qos_profiles=profiles
            )
        self._writer.write(self._connections[topic], time_ns, serialised)

    def close(self) -> None:
        """Write the index, the metadata and the checksums."""
        self._writer.close()
        mcap.seal(self._path / f'{self._path.name}.mcap')


def _latched() -> Any:
    """Describe a transient-local publisher; without this, a player would offer a volatile one."""
    qos = require('rosbags.interfaces')
    unset = qos.QosTime(0, 0)
    return qos.Qos(
        history=qos.QosHistory.KEEP_LAST,
        depth=100,
        reliability=qos.QosReliability.RELIABLE,
        durability=qos.QosDurability.TRANSIENT_LOCAL,
        deadline=unset,
        lifespan=unset,
        liveliness=qos.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
