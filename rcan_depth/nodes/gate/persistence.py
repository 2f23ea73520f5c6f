"""Restores the state that the gate's last run saved, and saves it for the next run."""

from __future__ import annotations

import contextlib
import json
import time

from rclpy.node import Node
from rclpy.parameter import Parameter

from rcan_depth.audit.state_files import KeptFiles
from rcan_depth.clock import Now
from rcan_depth.errors import printable
from rcan_depth.gate.auditing.supervisor import Supervisor
from rcan_depth.gate.decision import Event
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.restart.save_scheduler import SaveScheduler
from rcan_depth.gate.restart.saved_state import KeptValue, set_while_running, why_dropped
from rcan_depth.settings.gate import GateSettings

_WARNED_S = 60.0


class StatePersistence:
    """Saves and restores the node's state.

    Create this before parameters can be set, and call `start` before any input is read.
    """

    def __init__(self, node: Node, configured: GateSettings, gate: Gate, files: KeptFiles) -> None:
        self._node, self._configured, self._files = node, configured, files
        self._restorer = gate.restorer
        self._scheduler = SaveScheduler(gate.restorer if gate.is_mapping else None, gate.learning)
        self._found = found = files.read()
        self._whys = {
            name: why_dropped(name, kept, found.away_s, configured)
            for name, kept in found.kept.values.items()
        }
        self.taken = {n: found.kept.values[n].value for n, why in self._whys.items() if not why}
        node.set_parameters([Parameter(name, value=value) for name, value in self.taken.items()])
        self._warnings = list(found.warnings)
        self._outcome, self._warned_s = 'none', time.monotonic()
        self._in_force, self._values = configured, dict[str, KeptValue]()

    def start(self, now: Now, supervisor: Supervisor) -> None:
        """Log what was restored or dropped, and pass the saved map and braking to the gate."""
        found, configured = self._found, self._configured.live_values()
        for warning in found.warnings:
            supervisor.record(now, Event('kept_damaged', 'watchdog', warning, outcome='error'))
        for name, why in self._whys.items():
            kept, given = found.kept.values[name].value, configured.get(name)
            what = f'{name} was set to {kept!r} while running'
            if why:
                reason = printable(f'{what}, and is {given!r} again, since {why}')
                self._warnings.append(reason)
            else:
                self._node.get_logger().info(reason := printable(f'{what}, and is taken back'))
            old, new = (kept, given) if why else (given, kept)
            if name in configured:
                details = {'parameter': name, 'old': old, 'new': new}
                supervisor.record(now, Event('config', 'operator', reason, details=details))
        for warning in self._warnings:
            self._node.get_logger().warning(warning)
        if found.kept.base:
            supervisor.feed(now, found.kept.base)
        if found.kept.map:
            supervisor.feed(now, found.kept.map)
        # Overwrite the files now, so that a later run cannot restore what was dropped.
        values, has_files = self._values_of(supervisor), bool(found.warnings) or any(found.kept)
        self._files.save(*self._scheduler.due(time.monotonic(), values, force=has_files))

    def follow(self, steady_s: float, supervisor: Supervisor) -> None:
        """Save what has changed. Call this between spins, when any stop has already left."""
        self._files.save(*self._scheduler.due(steady_s, self._values_of(supervisor)))
        if (outcome := self._restorer.outcome) != self._outcome:
            self._outcome = outcome
            if outcome == 'restored':
                self._node.get_logger().info('the map of the last run is taken back')
            elif outcome == 'dropped':
                self._node.get_logger().warning(printable(self._restorer.warning))

    def warnings(self, steady_s: float) -> list[str]:
        """Return the write failures and, soon after the start, what was not restored."""
        is_recent = steady_s - self._warned_s < _WARNED_S
        return self._files.faults() + (self._dropped() if is_recent else [])

    def status(self) -> str:
        """Return, as JSON, which parts of the saved state were restored."""
        return json.dumps(
            {'map': self._restorer.outcome, 'values': self.taken, 'warnings': self._dropped()}
        )

    def close(self, supervisor: Supervisor) -> None:
        """Write the complete state to disk."""
        last = None
        # After a fault, the map may be too broken to save. The previous save then remains.
        with contextlib.suppress(Exception):
            last = self._scheduler.last(self._values_of(supervisor))
        self._files.close(last if last and any(last) else None)
        for fault in self._files.faults():
            self._node.get_logger().warning(printable(fault))

    def _dropped(self) -> list[str]:
        return list(filter(None, [*self._warnings, self._restorer.warning]))

    def _values_of(self, supervisor: Supervisor) -> dict[str, KeptValue]:
        if supervisor.settings is not self._in_force:
            self._in_force = supervisor.settings
            self._values = set_while_running(self._configured, self._in_force)
        return self._values
