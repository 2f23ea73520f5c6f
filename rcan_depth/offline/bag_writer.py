"""Writes serialised messages to an MCAP bag."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError, require


class BagWriter:
    """A new bag folder. It is complete once closed."""

    def __init__(self, path: Path) -> None:
        rosbag2, typesys = require('rosbags.rosbag2'), require('rosbags.typesys')
        self._types = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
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
            self._connections[topic] = self._writer.add_connection(
                topic, type_name, typestore=self._types
            )
        self._writer.write(self._connections[topic], time_ns, serialised)

    def close(self) -> None:
        """Write the index and the metadata."""
        self._writer.close()
