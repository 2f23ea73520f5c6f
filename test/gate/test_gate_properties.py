"""Holds the gate to its rules under any order of items."""

import math

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from support.bench import Bench, scan

from rcan_depth.gate.items import Button, Change, Command, Request, Restore
from rcan_depth.geometry import ZERO, Odometry, Pose, Velocity
from rcan_depth.zones import Zones

SPEEDS = st.sampled_from([0.0, 0.0, 0.03, 0.8, -0.8, math.nan])
SWITCHES = ('allow_retreat', 'allow_creep', 'resume_needs_idle', 'braking__enabled')


class Watched(Bench):
    """The model knows only what was asked and when, and never looks inside the gate."""

    def __init__(self, **parameters):
        self.read_at, self.asked_at, self.asked, self.moving = -math.inf, -math.inf, ZERO, ZERO
        self.stoppers = {'estop': set(), 'stop': set()}
        self.last_stop_ms, self.before = -math.inf, 'stopped'
        super().__init__(**parameters)

    def feed(self, item):
        if isinstance(item, Command):
            self.asked, self.asked_at = item.velocity, self.now
        elif getattr(item, 'zones', None):
            self.read_at = self.now
        output = super().feed(item)
        self._follow_stops(item)
        if output is not None:
            ceiling = self.asked if isinstance(item, Command) else self.moving
            for sent, allowed in zip(output, ceiling, strict=True):
                assert sent == 0 or 0 < sent / allowed <= 1, 'no output exceeds its command'
            self.moving = output
        assert output is not None or not isinstance(item, Command), 'every command is answered'
        if self.now - self.asked_at > 0.5:
            assert self.moving == ZERO, 'only a new command moves'
        if self.now - self.read_at > 0.5 or self.state in {'estop', 'stopped'}:
            assert self.moving == ZERO, 'only zero leaves a latched or stale gate'
        assert self.state == self.before or self.decision.events, 'every change is recorded'
        self.before = self.state
        return output

    def _follow_stops(self, item):
        decision = self.decision
        if isinstance(item, Request) and item.action in {'clear', 'resume'}:
            kind = 'estop' if item.action == 'clear' else 'stop'
            if self.stoppers[kind] and not decision.refusal:
                assert item.seen_ms >= self.last_stop_ms, 'a release ends only what was seen'
                assert self.moment.unix_ms <= item.seen_ms + 3000, 'no release comes late'
                self.stoppers[kind].clear()
        elif isinstance(item, Request) and item.action in self.stoppers:
            assert item.action in [event.name for event in decision.events], 'a stop is recorded'
        for event in decision.events:
            if event.name in self.stoppers:
                self.stoppers[event.name].add(event.principal)
                self.last_stop_ms = self.moment.unix_ms
        standing = {
            kind: {s.principal for s in decision.stops if s.kind == kind} for kind in self.stoppers
        }
        assert standing == self.stoppers, 'ending one stop never lifts another'
        assert (self.state == 'estop') == bool(standing['estop'])
        assert not standing['stop'] or self.state in {'estop', 'stopped'}


class GateMachine(RuleBasedStateMachine):
    @initialize(
        switches=st.fixed_dictionaries(dict.fromkeys(SWITCHES, st.booleans())),
        mode=st.sampled_from(['latch', 'protective', 'path']),
        cap=st.sampled_from([0, 0.5]),
    )
    def start(self, switches, mode, cap):
        switches['braking__enabled'] |= mode == 'path'
        slow = 0.3 * (mode == 'path')
        self.bench = Watched(
            obstacle_stop=mode, max_linear_speed_mps=cap, braking__slow_mps=slow, **switches
        )
        self.bench.drive(0.8)

    @rule(
        nearest=st.sampled_from([2.0, 2.0, 2.0, 0.6, 0.32, 0.2, -math.inf, math.nan]),
        share=st.sampled_from([1.0, 1.0, 1.0, 0.05]),
        count=st.sampled_from([1, 3, 22]),
        lag=st.sampled_from([0.0, 0.0, 0.0, 2.0]),
    )
    def readings(self, nearest, share, count, lag):
        bench = self.bench
        for _ in range(count):
            bench.see(nearest, (1, share, 1), lag_s=lag, clock_step_s=bench.clock_step_s)
            if nearest < 0.3 and not bench.settings.allow_creep:
                assert bench.moving.x <= 0 or bench.moving.y, 'an obstacle stops the robot'

    @rule(
        ahead=st.floats(0.01, 3),
        aside=st.floats(-1, 1),
        elsewhere=st.sampled_from([math.inf, math.nan, 1.0]),
    )
    def a_scan(self, ahead, aside, elsewhere):
        self.bench.now += 0.05
        self.bench.see_pair(Zones((3.0,) * 3), scan(complex(ahead, aside), elsewhere=elsewhere))

    @rule(x=st.sampled_from([0, 0.03, -0.03, 50, math.nan]), heading=st.floats(-4, 4), speed=SPEEDS)
    def odometry(self, x, heading, speed):
        self.bench.feed(Odometry(Pose(complex(x), heading), Velocity(x=speed)))

    @rule(x=SPEEDS, y=st.sampled_from([0.0, 0.4]), yaw=st.sampled_from([0.0, 1.0]))
    def command(self, x, y, yaw):
        self.bench.drive(x, y=y, yaw=yaw)

    @rule(seconds=st.sampled_from([0.05, 0.3, 0.6, 30]))
    def time_passes(self, seconds):
        self.bench.now += seconds
        self.bench.do('tick')

    @rule(seconds=st.sampled_from([-3600, 3600]))
    def clock_jumps(self, seconds):
        self.bench.clock_step_s += seconds

    @rule(action=st.sampled_from(['estop', 'stop']), who=st.sampled_from(['ada', 'bob', 'cy']))
    def stop(self, action, who):
        self.bench.do(action, who)

    @rule(event=st.sampled_from(['pressed', 'held', 'released', 'released']))
    def button(self, event):
        self.bench.feed(Button(event))

    @rule(action=st.sampled_from(['clear', 'resume']), ago_ms=st.sampled_from([0, 0, 200, 4000]))
    def release(self, action, ago_ms):
        self.bench.do(action, seen_ms=self.bench.moment.unix_ms - ago_ms)

    @rule(action=st.sampled_from(['creep_start', 'creep_end']))
    def creep(self, action):
        self.bench.do(action)

    @rule(footprint=st.sampled_from(['', '[[0.25, 0], [-0.4, 0.3], [-0.1, 0], [-0.4, -0.3]]']))
    def a_load_is_picked_up(self, footprint):
        self.bench.feed(Change('robot.footprint', footprint))

    @rule()
    def a_checkpoint_restores_the_same_state(self):
        bench = self.bench
        other = Bench()
        other.feed(Restore(bench.gate.checkpoint(bench.moment)))
        assert [stop[:3] for stop in other.decision.stops] == [
            stop[:3] for stop in bench.decision.stops
        ]
        assert (
            bench.gate.surroundings(bench.moment)['footprint']
            == other.gate.surroundings(other.moment)['footprint']
        )


def test_the_rules_hold():
    chosen = settings(max_examples=100, stateful_step_count=40, phases=[Phase.generate])
    run_state_machine_as_test(GateMachine, settings=chosen)
