"""Reads a log's standstills, and works out which robot each log belongs to."""

from __future__ import annotations

import math
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rcan_depth.audit.clock import utc_text
from rcan_depth.fleet.logs import Log
from rcan_depth.fleet.standstills import Standstill, StandstillFinder
from rcan_depth.settings.shared import NodeSettings


@dataclass
class Robot:
    """A robot's identity and standstills, read from one log or merged from several."""

    path: Path
    name: str = ''
    ruri: str = ''
    first_ms: float = math.inf
    last_ms: float = -math.inf
    first_seq: int = 0
    # The hash of every 1000th record, used to recognise a copy of the log.
    sampled_hashes: set[str] = field(default_factory=set)
    standstills: dict[str, Standstill] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def merge(self, other: Robot) -> None:
        """Add another log of this robot. A standstill that is in both counts once."""
        if other.first_ms < self.first_ms:
            self.first_ms, self.first_seq = other.first_ms, other.first_seq
        self.last_ms = max(self.last_ms, other.last_ms)
        self.sampled_hashes |= other.sampled_hashes
        for identifier, standstill in other.standstills.items():
            known = self.standstills.get(identifier)
            if known is None or (standstill.duration_s or 0) > (known.duration_s or 0):
                self.standstills[identifier] = standstill

    def is_same_as(self, other: Robot) -> bool:
        """Whether two logs come from the same robot.

        They do if one is a copy of the other, or if one is a damaged log that the gate renamed.
        They also do if they have the same non-default `ruri` and do not overlap in time.
        """
        if self.sampled_hashes & other.sampled_hashes or _original_path(
            self.path
        ) == _original_path(other.path):
            return True
        overlap_in_time = self.first_ms < other.last_ms and other.first_ms < self.last_ms
        return self.ruri == other.ruri != NodeSettings.ruri and not overlap_in_time


def read_robot(
    log: Log, since_ms: float, until_ms: float, on_progress: Callable[[float], None]
) -> Robot:
    """Read one log, and keep the standstills that overlap the given period."""
    robot, finder, bytes_read, has_malformed_record = Robot(log.path), StandstillFinder(), 0, False
    found: list[Standstill] = []

    def count_bytes(count: int) -> None:
        nonlocal bytes_read
        bytes_read += count

    for record in log.records(count_bytes):
        try:
            robot.last_ms = float(record['timestamp_ms'])
            found += finder.take(record)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            if not has_malformed_record:
                log.faults.append(f'{log.path}: record {record["seq"]} has unexpected content')
            finder, has_malformed_record = StandstillFinder(), True
            continue
        if robot.first_ms == math.inf:
            robot.first_ms, robot.first_seq = robot.last_ms, record['seq']
        robot.ruri = str(record.get('ruri', robot.ruri))
        if record['seq'] % 1000 == 0:
            robot.sampled_hashes.add(record['hash'])
            on_progress(bytes_read / max(log.size, 1))
    robot.standstills = {
        each.id: each
        for each in [*found, *finder.finish()]
        if since_ms <= each.end_ms and each.since_ms <= until_ms
    }
    is_empty = robot.first_ms == math.inf and not log.faults
    robot.faults = [f'{log.path} holds no records'] if is_empty else log.faults
    return robot


def group_by_robot(logs: list[Robot]) -> tuple[list[Robot], list[str]]:
    """Merge the logs of each robot, and name the robot. Also return warnings about shared RURIs."""
    robots: list[Robot] = []
    for log in logs:
        if log.first_ms == math.inf:
            continue  # not one record could be read
        if same := next((robot for robot in robots if robot.is_same_as(log)), None):
            same.merge(log)
        else:
            robots.append(log)

    by_ruri: dict[str, list[Robot]] = defaultdict(list)
    for robot in robots:
        by_ruri[robot.ruri].append(robot)
    warnings = []
    for ruri, namesakes in by_ruri.items():
        if len(namesakes) == 1:
            namesakes[0].name = ruri
            continue
        top = os.path.commonpath([robot.path.absolute().parent for robot in robots])
        for robot in namesakes:
            robot.name = str(robot.path.absolute().relative_to(top))
        kind = 'the default ruri' if ruri == NodeSettings.ruri else 'the ruri'
        warnings.append(
            f'{len(namesakes)} robots share {kind} {ruri}, so they are named after their logs; '
            'give each robot its own ruri'
        )
    return sorted(robots, key=lambda robot: robot.name), warnings


def rotation_warnings(robots: list[Robot], since_ms: float) -> list[str]:
    """Warn about each robot whose records for the start of the period were deleted by rotation."""
    return [
        f'{robot.name}: the log begins at {utc_text(robot.first_ms)[:16]} UTC; '
        'to keep more, raise audit.max_files'
        for robot in robots
        if robot.first_seq and robot.first_ms > since_ms
    ]


def _original_path(path: Path) -> Path:
    """Return the path that a damaged log had before the gate renamed it."""
    return path.with_suffix('') if path.suffix.startswith('.damaged-') else path
