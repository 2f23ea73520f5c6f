"""Holds the gate to its rules under any order of events, and shows that each rule can fail."""

import inspect
import math
import sys
import types

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from rcan_depth.safety.verdict import Request
from support.bench import gate_settings

from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.safety import gate as gate_module
from rcan_depth.zones import Zones

SPEEDS = st.sampled_from([0.0, 0.0, 0.03, 0.8, -0.8, math.nan])
SWITCHES = ('allow_retreat', 'allow_creep', 'resume_needs_idle', 'braking__enabled')


class GateMachine(RuleBasedStateMachine):
    """The model knows only what was asked and when, and never looks inside the gate."""

    gate_class = gate_module.Gate

    @initialize(
        switches=st.fixed_dictionaries(dict.fromkeys(SWITCHES, st.booleans())),
        mode=st.sampled_from(['latch', 'protective']),
        cap=st.sampled_from([0, 0.5]),
    )
    def start(self, switches, mode, cap):
        chosen = gate_settings(obstacle_stop=mode, max_linear_speed_mps=cap, **switches)
        self.gate = self.gate_class(chosen)
        self.now, self.skew, self.read_at = 100.0, 0.0, -math.inf
        self.latched = self.halted = False
        self.asked, self.asked_at, self.moving = ZERO, -math.inf, ZERO
        self.readings(2.0, 1.0, 3, 0.0)
        self.command(0.8, 0.0, 0.0)

    def step(self, name, *arguments, **options):
        before, is_command = self.gate.verdict.state, name == 'command'
        output = getattr(self.gate, name)(self.now, *arguments, **options)
        state, events = self.gate.verdict.state, [event.name for event in self.gate.events]
        self.gate.events.clear()
        self.latched |= 'estop' in events
        if output is not None:
            ceiling = self.asked if is_command else self.moving
            rule_name = (
                'no output exceeds its command' if is_command else 'only a new command moves'
            )
            for sent, allowed in zip(output, ceiling, strict=True):
                assert sent == 0 or 0 < sent / allowed <= 1 if allowed else sent == 0, rule_name
            self.moving = output
        if self.now - self.asked_at > 0.5:
            assert self.moving == ZERO, 'only a new command moves'
        if self.now - self.read_at > 0.5 or state in {'estop', 'stopped'}:
            assert self.moving == ZERO, 'only zero leaves a latched or stale gate'
        assert (state == 'estop') == self.latched, 'ending one cause never lifts another'
        if self.halted:
            assert state in {'estop', 'stopped'}, 'ending one cause never lifts another'
        assert state == before or events, 'every change of state is recorded'

    @rule(
        nearest=st.sampled_from([2.0, 2.0, 2.0, 0.6, 0.32, 0.2, -math.inf, math.nan]),
        share=st.sampled_from([1.0, 1.0, 1.0, 0.05]),
        count=st.sampled_from([1, 3, 25]),
        lag=st.sampled_from([0.0, 0.0, 0.0, 2.0]),
    )
    def readings(self, nearest, share, count, lag):
        for _ in range(count):
            self.read_at = self.now = self.now + 0.05
            clock_ns = round((1e6 + self.now + self.skew) * 1e9)
            zones = Zones((3.0, nearest, 3.0), (1, share, 1))
            self.step('reading', zones, clock_ns - round(lag * 1e9), clock_ns)
            if nearest < 0.3 and not self.gate.settings.allow_creep:
                assert self.gate.verdict.state != 'running', 'an obstacle stops the robot'
                assert self.moving.x <= 0, 'an obstacle stops the robot'

    @rule(x=SPEEDS, y=st.sampled_from([0.0, 0.4]), yaw=st.sampled_from([0.0, 1.0]))
    def command(self, x, y, yaw):
        self.asked, self.asked_at = Velocity(x=x, y=y, yaw=yaw), self.now
        self.step('command', self.asked)

    @rule(seconds=st.sampled_from([0.05, 0.3, 0.6, 30]))
    def time_passes(self, seconds):
        self.now += seconds
        self.step('tick')

    @rule(seconds=st.sampled_from([-3600, 3600]))
    def clock_jumps(self, seconds):
        self.skew += seconds

    @rule(is_signal=st.booleans())
    def estop(self, is_signal):
        self.latched = True
        self.step('estop', Request('test'), is_signal=is_signal)

    @rule()
    def stop(self):
        self.halted = True
        self.step('stop', Request('test'))

    @rule()
    def clear(self):
        self.latched &= bool(self.gate.why_not_clear(self.now))
        self.step('clear')

    @rule()
    def resume(self):
        self.halted = False
        self.step('resume')

    @rule(on=st.booleans())
    def creep(self, on):
        self.step('creep', on=on)


def run(machine, examples):
    chosen = settings(
        max_examples=examples,
        stateful_step_count=40,
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(machine, settings=chosen)


def test_the_rules_hold():
    run(GateMachine, 400)


@pytest.mark.parametrize(
    ('right', 'wrong', 'broken_rule'),
    [
        (
            'self.throttle.take(now_s, command)',
            'self.throttle.take(now_s, command)\n'
            '        if self.latch and command.x > 0: return command',
            'only zero leaves',
        ),
        (
            'self.throttle.take(now_s, command)',
            'self.throttle.take(now_s, command._replace(x=2 * command.x))',
            'no output exceeds',
        ),
        ('self.throttle.expire()', 'pass', 'only a new command moves'),
        ("self.latch = ''\n", "self.latch = self.halt = ''\n", 'never lifts another'),
        ("self._note('state', 'sensor', self.verdict.reason)", 'pass', 'is recorded'),
        (
            'if self.sight.is_near() and self._creep',
            'if False and self._creep',
            'an obstacle stops',
        ),
    ],
    ids=['leak', 'amplify', 'no timeout', 'clear ends STOP', 'no record', 'no obstacle check'],
)
def test_breaking_a_rule_is_noticed(right, wrong, broken_rule, monkeypatch):
    source = inspect.getsource(gate_module)
    assert source.count(right) == 1
    mutant = types.ModuleType('mutant')
    monkeypatch.setitem(sys.modules, 'mutant', mutant)
    exec(source.replace(right, wrong), vars(mutant))

    class MutantMachine(GateMachine):
        gate_class = mutant.Gate

    with pytest.raises(AssertionError, match=broken_rule):
        run(MutantMachine, 3000)
