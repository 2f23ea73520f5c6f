"""Runs the simulated robot or the recording, and prints the zones and the gate's state."""

from __future__ import annotations

import math
import shutil
import sys
import time
from collections.abc import Callable

from rcan_depth.demo import robot
from rcan_depth.demo.feed import Feed
from rcan_depth.demo.player import Player
from rcan_depth.errors import printable
from rcan_depth.incidents.bag_writer import BagWriter
from rcan_depth.nodes import runtime
from rcan_depth.nodes.process import Interrupt
from rcan_depth.replay.recordings.recording import Recording
from rcan_depth.zones import ZONE_NAMES

_ERASE_LINE = '\r\x1b[K'


class _Terminal:
    """Prints a line for each change of state, and keeps an updating status line below them."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._is_live = sys.stdout.isatty()
        self._shown_s = -math.inf
        self._state: tuple[str, ...] = ()
        self._complaint = ''

    def update(self, now_s: float) -> None:
        status = self._feed.status
        state = (status['state'], status['cause'])
        if state != self._state:
            self._state, self._shown_s = state, now_s
            self.say(f'{self._line()}: {status["reason"]}')
        elif self._is_live and now_s - self._shown_s > 0.1:
            self._shown_s = now_s
            print(
                _ERASE_LINE + self._line()[: shutil.get_terminal_size().columns - 1],
                end='',
                flush=True,
            )
        elif now_s - self._shown_s > 2:
            self._shown_s = now_s
            self.say(self._line())

    def say(self, text: str) -> None:
        erase = _ERASE_LINE if self._is_live else ''
        print(erase + printable(text), flush=True)

    def complain(self, text: str) -> None:
        if text != self._complaint:
            self._complaint = text
            self.say(text)

    def _line(self) -> str:
        feed = self._feed
        cm = [feed.zones and feed.zones.cm[f'{name}_cm'] for name in ZONE_NAMES]
        zones = '  '.join(
            f'{name} {"--" if value is None else value:>4} cm'
            for name, value in zip(ZONE_NAMES, cm, strict=True)
        )
        return f'{zones}  {feed.output.x:5.2f} m/s  {feed.status["state"]}'


def run(
    interrupt: Interrupt,
    check_nodes: Callable[[], None],
    recording: Recording | None,
    bag: BagWriter | None,
    duration_s: float | None,
) -> None:
    """Feed the nodes until interrupted, or until the time is up."""
    end_s = math.inf if duration_s is None else time.monotonic() + duration_s
    with runtime.ros_node('demo', ['--ros-args', '--disable-external-lib-logs']) as node:
        feed = Feed(node, bag)
        terminal = _Terminal(feed)

        def keep_going() -> bool:
            check_nodes()
            terminal.update(time.monotonic())
            return not interrupt.requested and time.monotonic() < end_s

        script = (
            Player(node, feed, recording).loop(terminal.complain)
            if recording
            else robot.simulate(feed)
        )
        try:
            robot.run_script(node, script, keep_going)
        finally:
            interrupt.ignore_further()
            terminal.say('')
