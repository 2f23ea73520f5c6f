"""Opens a recording of any kind."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.incidents.store import FILES
from rcan_depth.replay.recordings.bag import open_bag
from rcan_depth.replay.recordings.bag_files import is_bag
from rcan_depth.replay.recordings.folder import member, open_folder
from rcan_depth.replay.recordings.lerobot import open_lerobot
from rcan_depth.replay.recordings.recording import Recording


@contextlib.contextmanager
def open_recording(
    path: Path,
    topics: Mapping[str, str | None] | None = None,
    given: Mapping[str, Any] | None = None,
) -> Iterator[Recording]:
    """Open a bag, an incident, a frame folder or a LeRobot data set.

    `topics` maps a role, such as `depth`, to the topic to use for it. `given` holds the user's
    parameters, which say which further sensors to read and whether TF is needed.
    """
    topics = topics or {}
    if not path.exists():
        raise InputError(f'{path}: no such file or folder')
    if path.name in {'metadata.yaml', FILES['details']}:
        path = path.parent
    with contextlib.ExitStack() as stack:
        if (path / 'meta' / 'info.json').is_file():
            yield open_lerobot(path, topics.get('depth'))
        elif path.is_dir() and member(path, 'depth').is_dir():
            yield open_folder(path)
        elif is_bag(path):
            yield open_bag(path, topics, given or {}, stack)
        else:
            raise InputError(
                f'{path}: not a recording; expected a bag (.mcap, .db3, .bag or its folder), '
                'a folder with depth/*.png, or one with meta/info.json'
            )
