"""Kills a real gate at random moments, and checks that nothing acknowledged is lost.

Run it with the interpreter that scripts/test sets up: .venv/bin/python benchmarks/crashes.py
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from rcan.assurance import verify_chain
from rich.progress import track
from std_msgs.msg import String

from rcan_depth.audit.files import Report, read_verified
from rcan_depth.bringup.environment import isolate_this_process
from rcan_depth.nodes import runtime
from rcan_depth.nodes.process import node_command


class Operator:
    """Keeps asking the gate for things, and notes all that it acknowledges."""

    def __init__(self, node: object, executor: object, seed: int) -> None:
        self.random = random.Random(seed)
        self.asked: dict[str, str] = {}
        self.acknowledged: set[str] = set()
        self.published: list[dict] = []
        self.must_hold_stop = False
        self._executor = executor
        self._waiting_for = self._last_acknowledged = ''
        self._requests = runtime.advertise(node, String, 'safety/request')
        runtime.subscribe(node, String, 'safety/reply', self._on_reply, runtime.qos(100))
        every_record = runtime.qos(100, latched=True)
        runtime.subscribe(node, String, 'safety/audit', self._on_record, every_record)

    def pester(self) -> None:
        """Make one request after another, and return at a random moment after the first reply."""
        earlier, end_s = {'', *self.asked}, time.monotonic() + 30
        extra_s, resend_s = self.random.uniform(0, 0.3), 0.0
        while (now_s := time.monotonic()) < end_s:
            if not self._waiting_for or now_s > resend_s:
                self._ask(self.random.choice(['estop', 'stop', 'clear', 'resume']))
                resend_s = now_s + 0.3
            self._executor.spin_once(timeout_sec=0.001)
            if self._last_acknowledged not in earlier:
                end_s = min(end_s, now_s + extra_s)
        assert self._last_acknowledged not in earlier, 'the gate never answered'

    def _ask(self, action: str) -> None:
        self._waiting_for = identifier = uuid.uuid4().hex
        self.asked[identifier] = action
        self.must_hold_stop &= action != 'resume'
        request = {'id': identifier, 'action': action, 'principal': identifier}
        self._requests.publish(String(data=json.dumps(request)))

    def _on_reply(self, message: String) -> None:
        reply = json.loads(message.data)
        if reply['ok'] and 'not on disk yet' not in reply['reason']:
            self.acknowledged.add(reply['id'])
            self._last_acknowledged = reply['id']
            if reply['id'] == self._waiting_for and self.asked[reply['id']] == 'stop':
                self.must_hold_stop = True
        if reply['id'] == self._waiting_for:
            self._waiting_for = ''

    def _on_record(self, message: String) -> None:
        self.published.append(json.loads(message.data))


def check(path: Path, operator: Operator, held_at_kills: list[bool]) -> None:
    """Compare the log with what the operator was told."""
    records = list(read_verified(path, None, Report()))
    assert verify_chain(records) == [], 'the SDK rejects the chain'
    assert all(records[record['seq']] == record for record in operator.published), 'record lost'
    # A stop that repeats one already in force may be counted rather than recorded.
    releases = {i for i in operator.acknowledged if operator.asked[i] in {'clear', 'resume'}}
    assert releases <= {record['principal'] for record in records}, 'a release was lost'
    restarts = [record['held'] for record in records if record['event'] == 'start'][1:]
    for held, must_hold_stop in zip(restarts, held_at_kills, strict=True):
        assert held['estop'], 'the gate started unlatched after a crash'
        assert held['stop'] or not must_hold_stop, 'a STOP was lost'
    print(
        f'{len(restarts)} kills, {len(operator.acknowledged)} acknowledged requests, '
        f'{len(records)} records: nothing lost, and the SDK accepts the chain'
    )


def main() -> None:
    """Run the kills."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--kills', type=int, default=100)
    parser.add_argument('--seed', type=int, default=0)
    args = parser.parse_args()
    isolate_this_process()
    # With the default profile, a killed gate leaves 0.5 MB of shared memory behind, not 32.
    plain = {name: value for name, value in os.environ.items() if 'PROFILES_FILE' not in name}
    with (
        tempfile.TemporaryDirectory() as folder,
        runtime.ros_node('crash_test', []) as node,
        runtime.executor_for(node) as executor,
    ):
        path, held_at_kills = Path(folder) / 'audit.jsonl', []
        operator = Operator(node, executor, args.seed)
        settings = [
            'depth_enabled:=false',
            f'audit.path:={path}',
            'audit.max_file_kb:=64',
            'audit.max_files:=1000',
        ]
        options = [word for setting in settings for word in ('-p', setting)]
        command = node_command('safety_gate', '--ros-args', '--log-level', 'error', *options)
        for _ in track(range(args.kills + 1), 'Killing'):
            with subprocess.Popen(command, env=plain | {'ROS_LOG_DIR': folder}) as gate:
                try:
                    operator.pester()
                finally:
                    gate.kill()
            held_at_kills.append(operator.must_hold_stop)
        check(path, operator, held_at_kills[:-1])


if __name__ == '__main__':
    main()
