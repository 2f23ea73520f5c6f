"""Sends stops and clears over HTTP while a real gate is frozen, killed or restarting.

No stop may be lost, and no clear that failed may act later. Each lane has a gate and a bridge in a
namespace of its own, since a lane mostly waits. Run it as .venv/bin/python benchmarks/stops.py
"""

import argparse
import contextlib
import http.client
import json
import os
import random
import signal
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.nodes.process import node_command

STOPS_PER_OUTAGE = 5


def wait_for(condition: Callable[[], object], what: str) -> None:
    """Wait up to two minutes."""
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s, what
        time.sleep(0.1)


class Lane:
    """One gate and its bridge."""

    def __init__(self, name: str, folder: Path, stack: contextlib.ExitStack) -> None:
        self._name, self._folder, self._stack = name, folder, stack
        self._log, self._random = folder / f'{name}.jsonl', random.Random(name)
        with socket.create_server(('127.0.0.1', 0)) as free:
            self._port = free.getsockname()[1]
        self.counts: Counter[str] = Counter()
        self._start('rcan_bridge')
        self._gate = self._start('safety_gate')

    def outage(self, number: int) -> None:
        """Send stops and a clear at random moments of one outage, and check what came of them."""
        self._release()
        fault = self._random.choice([signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM])
        reasons = [f'{self._name}-{number}-{index}' for index in range(STOPS_PER_OUTAGE)]
        with ThreadPoolExecutor(STOPS_PER_OUTAGE + 2) as pool:
            down_s = self._random.uniform(0.3, 4)
            # The moments reach from just before the fault to well into the restart.
            moments_s = [self._random.uniform(0, down_s + 2) for _ in reasons]
            stops = [
                pool.submit(self._post_after, at_s, '/api/stop', {'reason': reason})
                for at_s, reason in zip(moments_s, reasons, strict=True)
            ]
            seen = {'seen_ms': time.time_ns() // 10**6 - 1}
            clear = pool.submit(
                self._post_after, self._random.uniform(0, down_s), '/api/estop/clear', seen
            )
            time.sleep(0.2)
            self._interrupt(fault, down_s)
            self.counts.update(f'{fault.name}, stop answered {stop.result()}' for stop in stops)
            self.counts[f'clear answered {clear.result()}'] += 1

        def is_recorded() -> bool:
            text = ' '.join(r['reason'] for r in self._records() if r['event'] == 'estop')
            return all(reason in text for reason in reasons)

        wait_for(is_recorded, f'a stop was lost in {self._log}')
        time.sleep(1)  # time for a late release to do its harm
        wait_for(lambda: self._status().get('state') not in {None, 'unknown'}, 'no gate')
        standing = {stop['reason'] for stop in self._status()['stops']}
        assert standing >= set(reasons), f'a release ended {set(reasons) - standing}'

    def _interrupt(self, fault: signal.Signals, down_s: float) -> None:
        self._gate.send_signal(fault)
        time.sleep(down_s)
        if fault == signal.SIGSTOP:
            self._gate.send_signal(signal.SIGCONT)
        else:
            self._gate.wait()
            self._gate = self._start('safety_gate')

    def _release(self) -> None:
        def is_running() -> bool:
            self._post_after(0, '/api/estop/clear', {})
            return self._status().get('state') == 'running'

        wait_for(is_running, 'the gate could not be cleared')

    def _post_after(self, delay_s: float, path: str, body: dict) -> int:
        time.sleep(delay_s)
        return self._request('POST', path, json.dumps(body))[0]

    def _status(self) -> dict:
        return self._request('GET', '/api/status', None)[1]

    def _request(self, method: str, path: str, body: str | None) -> tuple[int, dict]:
        connection = http.client.HTTPConnection('127.0.0.1', self._port, timeout=30)
        with contextlib.closing(connection), contextlib.suppress(ConnectionRefusedError):
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, json.load(response)
        return 0, {}

    def _records(self) -> list[dict]:
        return [json.loads(line) for line in self._log.read_bytes().split(b'\n')[:-1]]

    def _start(self, node: str) -> subprocess.Popen:
        settings = ['depth_enabled:=false', f'audit.path:={self._log}', f'port:={self._port}']
        options = ['--ros-args', '--log-level', 'error', '-r', f'__ns:=/{self._name}']
        options += [word for setting in settings for word in ('-p', setting)]
        environment = os.environ | {'ROS_HOME': str(self._folder)}
        process = self._stack.enter_context(
            subprocess.Popen(node_command(node, *options), env=environment)
        )
        self._stack.callback(process.terminate)
        self._stack.callback(process.send_signal, signal.SIGCONT)
        return process


def main() -> None:
    """Run the lanes side by side."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--stops', type=int, default=200)
    parser.add_argument('--lanes', type=int, default=2)
    args = parser.parse_args()
    isolate_this_process()
    outages = range(-(-args.stops // STOPS_PER_OUTAGE // args.lanes))
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        lanes = [Lane(f'lane{number}', Path(folder), stack) for number in range(args.lanes)]
        with ThreadPoolExecutor(args.lanes) as pool:
            list(pool.map(lambda lane: [lane.outage(number) for number in outages], lanes))
    for what, count in sorted(sum((lane.counts for lane in lanes), Counter()).items()):
        print(f'{count:4} {what}')
    print('Every stop was recorded and stood, and no clear ended one.')


if __name__ == '__main__':
    main()
