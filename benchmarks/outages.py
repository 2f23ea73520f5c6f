"""Posts stops and clears while the gate is frozen, dead or starting, and audits the outcome.

Run it with the interpreter that scripts/test sets up: .venv/bin/python benchmarks/outages.py
"""

import argparse
import contextlib
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from rcan_depth.audit.clock import now_ms
from rcan_depth.audit.files import read_newest
from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.nodes.process import node_command

OUTAGES = ('gate frozen', 'gate killed', 'gate killed, then the bridge', 'bridge frozen')
REQUESTS_PER_OUTAGE = 20


class Rig:
    """A real gate and a real bridge."""

    def __init__(self, folder: Path, port: int) -> None:
        self.log, self._port = folder / 'audit.jsonl', port
        self.nodes: dict[str, subprocess.Popen] = {}

    def restart(self, name: str) -> None:
        """Kill a node, if it runs, and start it again."""
        self.kill(name)
        given = (f'audit.path:={self.log}', f'port:={self._port}', 'depth_enabled:=false')
        command = node_command(name, '--ros-args', *(word for p in given for word in ('-p', p)))
        self.nodes[name] = subprocess.Popen(command, stderr=subprocess.DEVNULL)

    def kill(self, name: str) -> None:
        """End a node with SIGKILL."""
        if node := self.nodes.get(name):
            node.kill()
            node.wait()

    def ask(self, path: str, body: dict | None = None) -> tuple[int, dict]:
        """Return the status and the JSON of an answer."""
        data = None if body is None else json.dumps(body).encode()
        try:
            with urlopen(f'http://127.0.0.1:{self._port}/api/{path}', data, 30) as answer:
                return answer.status, json.load(answer)
        except HTTPError as error:
            return error.code, json.load(error)

    def recover(self) -> None:
        """Wait until a clear goes through, which it does only once no stop is pending."""
        for _ in range(600):
            with contextlib.suppress(OSError):
                if self.ask('estop/clear', {})[0] == 200:
                    return
            time.sleep(0.1)
        sys.exit('the nodes did not come back')


def outage(rig: Rig, number: int, dice: random.Random) -> list[tuple[str, int, int]]:
    """Return each request's reason, its answer's status, and when that came."""
    # Stops and clears take turns, since a pending stop would refuse every clear at the bridge.
    kind, path = OUTAGES[number // 2 % len(OUTAGES)], ('stop', 'estop/clear')[number % 2]
    if path != 'stop':
        rig.ask('stop', {})
        while not rig.ask('status')[1]['stops']:
            time.sleep(0.01)
    seen_ms, length_s = rig.ask('status')[1]['ts'], dice.uniform(0.2, 4)

    def post(reason: str, delay_s: float) -> tuple[str, int, int]:
        time.sleep(delay_s)
        return reason, rig.ask(path, {'reason': reason, 'seen_ms': seen_ms})[0], now_ms()

    victim = rig.nodes['rcan_bridge' if kind == 'bridge frozen' else 'safety_gate']
    victim.send_signal(signal.SIGSTOP if 'frozen' in kind else signal.SIGKILL)
    with ThreadPoolExecutor(REQUESTS_PER_OUTAGE) as pool:
        answers = [
            pool.submit(post, f'<{path} {number}.{index}>', dice.uniform(0, length_s + 1))
            for index in range(REQUESTS_PER_OUTAGE)
        ]
        time.sleep(length_s)
        if 'frozen' in kind:
            victim.send_signal(signal.SIGCONT)
        elif kind == 'gate killed':
            rig.restart('safety_gate')
    if 'then the bridge' in kind:
        rig.restart('rcan_bridge')
        rig.restart('safety_gate')
    rig.recover()
    return [answer.result() for answer in answers]


def main() -> int:
    """Run the outages, and return 1 if a stop was lost or a clear came late."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--outages', type=int, default=20)
    parser.add_argument('--port', type=int, default=8765)
    args, dice = parser.parse_args(), random.Random(0)
    isolate_this_process()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        rig, answers = Rig(Path(folder), args.port), []
        for name in ('safety_gate', 'rcan_bridge'):
            stack.callback(rig.kill, name)
            rig.restart(name)
        rig.recover()
        for number in range(args.outages):
            answers += outage(rig, number, dice)
        done = [record for record in read_newest(rig.log) if record['outcome'] == 'ok']

    tally = Counter((reason[1:].split()[0], status) for reason, status, _ in answers)
    lost = late = 0
    for reason, _, answered_ms in answers:
        event = 'clear' if 'clear' in reason else 'estop'
        times_ms = [
            r['timestamp_ms'] for r in done if r['event'] == event and reason in r['reason']
        ]
        lost += event == 'estop' and not times_ms
        late += event == 'clear' and any(time_ms > answered_ms for time_ms in times_ms)
    for (path, status), count in sorted(tally.items()):
        print(f'{count:4} of /api/{path} answered {status}')
    print(f'{lost} stops lost, {late} clears late')
    return int(bool(lost or late))


if __name__ == '__main__':
    sys.exit(main())
