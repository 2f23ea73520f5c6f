import math
import threading

import pytest
from support.bench import Bench, scan
from support.waiting import wait_for

from rcan_depth.audit.files import Report, read_verified
from rcan_depth.audit.log import Log
from rcan_depth.audit.writer import Writer
from rcan_depth.gate.auditing.supervisor import Supervisor
from rcan_depth.gate.inputs import parse_request
from rcan_depth.gate.items import Request, Tick
from rcan_depth.geometry import ZERO
from rcan_depth.settings.gate import THRESHOLD, Audit
from rcan_depth.zones import Zones


class SlowLog(Log):
    def __init__(self, path):
        super().__init__(path, Audit(), None)
        self.is_ready = threading.Event()
        self.is_ready.set()

    def append(self, bodies):
        self.is_ready.wait()
        return super().append(bodies)


class Desk(Bench):
    """A gate with a real log, whose disk the test can hold up."""

    def __init__(self, folder, **parameters):
        self.supervisor = None
        super().__init__(**parameters)
        self.log = SlowLog(folder / 'audit.jsonl')
        self.writer = Writer(self.log, {}, lambda _: None)
        self.sent, self.replies = [], []
        self.supervisor = Supervisor(
            self.gate, self.settings, self.writer, self.sent.append, self.moment
        )

    def feed(self, item):
        if not self.supervisor:
            return super().feed(item)
        self.decision = self.supervisor.feed(self.moment, item)
        return self.decision.output

    def ask(self, action, **fields):
        request = Request(action, 'ada', **fields)
        self.supervisor.request(
            self.moment, request, lambda answer: self.replies.append(answer[:2])
        )
        self.decision = self.supervisor.decision

    def change(self, value, parameter=THRESHOLD):
        refusal = self.supervisor.change(self.moment, {parameter: value})
        self.decision = self.supervisor.decision
        return refusal

    def poll(self, later_s=0):
        self.now += later_s
        self.supervisor.poll(self.moment)
        self.decision = self.supervisor.decision

    def sync(self):
        self.log.is_ready.set()
        ticket = self.writer.submit({'event': 'mark'})
        wait_for(lambda: self.writer.synced >= ticket)
        self.poll()

    def records(self):
        self.sync()
        self.writer.close()
        return [r for r in read_verified(self.log.path, None, Report()) if r['event'] != 'mark']


@pytest.fixture
def latched(tmp_path):
    desk = Desk(tmp_path)
    desk.ask('estop')
    desk.sync()
    desk.log.is_ready.clear()
    desk.replies.clear()
    return desk


def test_a_stop_does_not_wait_for_the_disk(tmp_path):
    desk = Desk(tmp_path)
    desk.log.is_ready.clear()
    desk.ask('estop')
    assert (desk.sent, desk.replies) == ([ZERO], [])
    desk.poll(0.3)
    [(ok, reason)] = desk.replies
    assert ok
    assert 'not on disk yet' in reason
    assert desk.records()[0]['held']['estop'] == 'e-stop by ada'


def test_a_clear_is_on_disk_before_it_acts_or_is_acknowledged(latched):
    latched.ask('clear')
    latched.poll()
    assert (latched.state, latched.replies) == ('estop', [])
    latched.sync()
    assert (latched.state, latched.replies[0][0]) == ('running', True)
    assert [(r['event'], r['principal']) for r in latched.records()[1:]] == [
        ('clear', 'ada'),
        ('state', 'safety_gate'),
    ]


@pytest.mark.parametrize(
    'interrupt',
    [
        lambda d: d.ask('estop'),
        lambda d: d.ask('stop'),
        lambda d: (d.see(0.2), d.see(2.0)),
        lambda d: (d.wait(0.6), d.wait(0.2, 2.0)),
    ],
)
def test_any_new_stop_cancels_a_clear_under_way(latched, interrupt):
    latched.ask('clear')
    interrupt(latched)
    latched.sync()
    assert latched.replies[0] == (False, 'a new stop came first')
    assert latched.state == 'estop'
    assert all(record['held']['estop'] for record in latched.records())


def test_a_clear_that_the_disk_holds_up_is_refused_and_never_acts_late(latched):
    latched.ask('clear')
    latched.wait(1.1, 2.0)
    latched.poll()
    assert latched.replies == [(False, 'the audit log is not reaching the disk in time')]
    assert 'too slow' in wait_for(latched.writer.fault)
    assert latched.records()[-1]['outcome'] == 'blocked'
    assert latched.state == 'estop'


def test_a_higher_threshold_acts_at_once_and_a_lower_one_when_it_is_on_disk(tmp_path):
    desk = Desk(tmp_path)
    desk.see(2.0)
    desk.log.is_ready.clear()
    desk.change(3.0)
    desk.change(0.2)
    assert (desk.state, desk.report.values['threshold_m']) == ('estop', 3.0)
    changes = [(r['old'], r['new']) for r in desk.records() if r['event'] == 'config']
    assert changes == [(0.3, 3.0), (3.0, 0.2)]
    assert (desk.state, desk.report.values['threshold_m']) == ('estop', 0.2)


def test_a_flapping_state_is_counted_instead_of_flooding_the_log(tmp_path):
    desk = Desk(tmp_path, max_linear_speed_mps=0.5)
    for _ in range(500):
        desk.drive(1.0)
        desk.drive(0.1)
    desk.see(0.2)
    desk.supervisor.flush_counts(desk.moment)
    *changes, stop, _, repeats = desk.records()
    assert len(changes) <= 50
    assert len(changes) + sum(repeats['counts'].values()) == 1000
    assert stop['event'] == 'estop'


@pytest.mark.parametrize('mode', ['counts', 'each'])
def test_commands_are_recorded_by_outcome(tmp_path, mode):
    desk = Desk(tmp_path, audit__commands=mode, max_linear_speed_mps=0.5)
    desk.drive(0.5)
    desk.drive(1.0)
    desk.ask('estop')
    desk.drive(1.0)
    desk.drive(math.nan)
    desk.supervisor.flush_counts(desk.moment)
    records = [record for record in desk.records() if 'command' in record['event']]
    outcomes = ['passed', 'limited', 'blocked', 'invalid']
    if mode == 'counts':
        assert [record['counts'] for record in records] == [dict.fromkeys(outcomes, 1)]
    else:
        assert [record['reason'] for record in records] == outcomes


def test_a_clear_is_judged_when_asked_and_again_when_it_is_on_disk(latched):
    latched.ask('clear')
    latched.see(2.0, (1, 0, 1))
    latched.ask('clear')
    refusal = (False, 'too few depth pixels in center')
    assert latched.replies == [refusal]
    latched.sync()
    assert (latched.replies, latched.state) == ([refusal, refusal], 'estop')


def test_while_the_disk_is_away_only_what_is_stricter_takes_effect(tmp_path):
    desk = Desk(tmp_path, audit__commands='each')
    desk.log.is_ready.clear()
    desk.ask('estop')
    fault = wait_for(desk.writer.fault)
    desk.ask('clear')
    assert desk.replies == [(False, fault)]
    assert [desk.change(m) for m in (0.2, 0.4)] == [fault, '']
    desk.drive(1)
    outcomes = [(r['event'], r['outcome']) for r in desk.records()[1:]]
    assert outcomes == [('clear', 'blocked'), ('config', 'blocked'), ('config', 'ok')]
    assert (desk.state, desk.report.values['threshold_m']) == ('estop', 0.4)


def test_ending_creep_cancels_a_start_under_way(tmp_path):
    desk = Desk(tmp_path, allow_creep=True)
    desk.log.is_ready.clear()
    desk.ask('creep_start')
    desk.ask('creep_end')
    desk.sync()
    assert (desk.replies[0], desk.state) == ((False, 'a new stop came first'), 'running')


def test_a_tick_runs_the_watchdog_the_deadlines_and_the_periodic_counts(tmp_path):
    desk = Desk(tmp_path)
    desk.log.is_ready.clear()
    desk.ask('resume')
    desk.drive(0)
    for seconds in (2, 59, 61):
        desk.now += seconds
        desk.feed(Tick())
    assert (desk.sent, desk.replies[0][0]) == ([ZERO] * 4, False)
    assert [r['period_s'] for r in desk.records() if r['event'] == 'commands'] == [61]


def test_no_latch_and_no_clear_is_left_out_as_a_repeat(tmp_path):
    desk = Desk(tmp_path)
    for _ in range(30):
        for action in ('estop', 'clear', 'clear'):
            desk.ask(action)
            desk.sync()
    events = [record['event'] for record in desk.records()]
    assert (events.count('estop'), events.count('clear')) == (30, 60)


def test_a_free_reading_does_not_cancel_a_clear_under_way(latched):
    latched.ask('clear')
    latched.see(2.0)
    latched.sync()
    assert latched.state == 'running'


def test_a_release_that_expires_while_it_waits_for_the_disk_never_acts(latched):
    latched.ask('clear', expires_ms=latched.moment.unix_ms + 100)
    latched.wait(0.2, 2.0)
    latched.sync()
    assert (latched.state, 'expired' in latched.replies[0][1]) == ('estop', True)


def cast(desk, *points):
    desk.now += 0.05
    desk.see_pair(Zones((5.0,) * 3), scan(*points, hidden_m=0.6))
    desk.drive(0.5)


@pytest.fixture
def remembering(tmp_path):
    desk = Desk(tmp_path, braking__enabled=True)
    for points in ([0.5], [0.5], []):
        cast(desk, *points)
    assert desk.cause == 'memory'
    return desk


def test_forgetting_is_on_disk_first_and_names_who_did_it(remembering):
    remembering.log.is_ready.clear()
    remembering.ask('forget')
    assert remembering.drive(0.5) == ZERO
    remembering.sync()
    assert (remembering.drive(0.5).x, remembering.replies[0][0]) == (0.5, True)
    by_ada = [record['event'] for record in remembering.records() if record['principal'] == 'ada']
    assert by_ada == ['forget', 'memory_dropped']


@pytest.mark.parametrize('order', [('estop', 'forget'), ('forget', 'estop'), ('stop', 'forget')])
def test_forgetting_ends_no_stop_and_does_not_act_beneath_one(remembering, order):
    remembering.log.is_ready.clear()
    for action in order:
        remembering.ask(action)
    remembering.sync()
    assert sorted(ok for ok, _ in remembering.replies) == [False, True]
    assert len(remembering.decision.stops) == 1
    assert 'memory_dropped' not in {record['event'] for record in remembering.records()}


@pytest.mark.parametrize('more', ['', ', "only_estop": true', ', "only_estop": false'])
def test_a_clear_never_forgets(remembering, more):
    request = parse_request(f'{{"action": "clear"{more}}}').request
    remembering.supervisor.request(remembering.moment, request, lambda _: None)
    remembering.sync()
    assert (remembering.drive(0.5), remembering.cause) == (ZERO, 'memory')


def test_a_forget_says_so_if_the_cause_changes_while_it_waits(remembering):
    cast(remembering)
    remembering.log.is_ready.clear()
    remembering.ask('forget')
    cast(remembering, 0.5 + 0.1j)
    remembering.sync()
    [(ok, reason)] = remembering.replies
    assert (ok, 'has changed' in reason) == (False, True)
    cast(remembering)
    assert remembering.cause == 'memory'


def test_of_two_clears_for_one_latch_the_second_leaves_the_memory(remembering):
    desk = remembering
    desk.ask('estop')
    desk.sync()
    desk.log.is_ready.clear()
    desk.ask('clear')
    desk.ask('clear')
    desk.sync()
    assert (desk.drive(0.5), desk.cause) == (ZERO, 'memory')
    assert [ok for ok, _ in desk.replies] == [True] * 3


@pytest.mark.parametrize(
    ('parameter', 'stricter', 'looser'),
    [
        (
            'robot.footprint',
            '[[1, 1], [-1, 1], [-1, -1], [1, -1]]',
            '[[0.1, 0], [0, 0.1], [0, -0.1]]',
        ),
        ('max_linear_speed_mps', 0.2, 0.0),
        ('max_angular_speed_radps', 0.2, 0.3),
    ],
)
def test_a_live_change_is_audited_and_only_a_stricter_one_skips_the_wait(
    tmp_path, parameter, stricter, looser
):
    desk = Desk(tmp_path)
    desk.log.is_ready.clear()
    assert [desk.change(value, parameter) for value in (stricter, looser)] == ['', '']
    assert desk.gate.checkpoint(desk.moment)['values'][parameter] == stricter
    assert [record['new'] for record in desk.records()] == [stricter, looser]
    assert desk.gate.checkpoint(desk.moment)['values'][parameter] == looser


def test_a_flood_of_one_stop_is_counted_in_few_records(tmp_path):
    desk = Desk(tmp_path)
    for number in range(500):
        desk.do('stop', id=str(number))
    desk.supervisor.flush_counts(desk.moment)
    records = desk.records()
    assert (len(records) < 25, records[-1]['stops'][0]['count']) == (True, 500)


@pytest.mark.parametrize('kind', ['estop', 'stop'])
def test_a_burst_of_stops_is_one_incident(tmp_path, kind):
    desk = Desk(tmp_path, incidents__enabled=True)
    for who, pause_s in (('ada', 1), ('bob', 3), ('cy', 0)):
        desk.do(kind, who)
        desk.wait(pause_s, 2.0)
    first, second, third = (record['incident'] for record in desk.records())
    assert first == second != third
