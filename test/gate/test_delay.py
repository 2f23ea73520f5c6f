import json

import pytest
from support.bench import Bench, scan

from rcan_depth.gate.delay import DelayMeter
from rcan_depth.gate.items import Change, Delay, Restore
from rcan_depth.observation import Observation
from rcan_depth.sensors.health.backlog import frames_to_use
from rcan_depth.zones import Zones


def run(meter, start_s, seconds, period_s=0.05, work_s=0.002, frame_age_s=0.03):
    for step in range(round(seconds / period_s)):
        meter.note_decision(start_s + step * period_s, work_s, frame_age_s)


def test_a_gate_that_keeps_up_brakes_as_designed_and_says_nothing():
    run(meter := DelayMeter(), 0, 30)
    assert (meter.delay_s, list(meter.warnings())) == (0.1, [])


def test_one_stall_counts_at_once_and_for_twenty_seconds_without_a_warning():
    run(meter := DelayMeter(), 0, 5)
    meter.note_decision(5.32, 0.002)
    assert meter.delay_s == 0.4
    run(meter, 5.35, 18)
    assert (meter.delay_s, list(meter.warnings())) == (0.4, [])
    run(meter, 23.35, 4)
    assert meter.delay_s == 0.1


@pytest.mark.parametrize(
    ('slowness', 'delay_s', 'advice'),
    [
        ({'period_s': 0.125, 'work_s': 0.06}, 0.2, 'lower the rates'),
        ({'frame_age_s': 0.28}, 0.3, "lower the camera's resolution"),
    ],
)
def test_a_lasting_delay_is_named_with_what_to_lower(slowness, delay_s, advice):
    run(meter := DelayMeter(), 0, 5, **slowness)
    [warning] = meter.warnings()
    assert (meter.delay_s, advice in warning) == (delay_s, True)


def speed_at_a_wall(bench):
    for _ in range(3):
        bench.now += 0.05
        bench.see_pair(Zones((1.3,) * 3), scan(1.3))
    bench.drive(0)
    return bench.drive(2.0).x


@pytest.mark.parametrize('parameters', [{}, {'braking__enabled': True}])
def test_a_slow_gate_brakes_earlier_also_after_a_change_or_a_checkpoint(parameters):
    quick, slow, restored = (Bench(**parameters) for _ in range(3))
    slow.feed(Delay(0.5))
    slow.feed(Change('max_linear_speed_mps', 5.0))
    restored.feed(Restore(json.loads(json.dumps(slow.gate.checkpoint(slow.moment)))))
    slow_mps = speed_at_a_wall(slow)
    assert slow_mps < 0.8 * speed_at_a_wall(quick)
    assert speed_at_a_wall(restored) == pytest.approx(slow_mps)


@pytest.mark.parametrize(
    ('centres_m', 'used'),
    [
        ([2.0, 1.9, 1.8, 1.8], [3]),
        ([2.0, 0.2, 0.25, 2.0], [1, 3]),
        ([float('nan'), 2.0, 0.2, float('nan'), 2.0], [2, 3, 4]),
    ],
    ids=['an approach', 'a stop', 'blind frames too'],
)
def test_a_backlog_is_cut_to_the_newest_frame_and_the_stops_before_it(centres_m, used):
    waiting = [Observation(zones=Zones((5.0, metres, 5.0))) for metres in centres_m]
    assert frames_to_use(waiting, 0.15) == [waiting[index] for index in used]


def test_a_backlog_hides_no_second_sender():
    waiting = [Observation(zones=Zones((5.0,) * 3), source=source) for source in 'abbb']
    assert frames_to_use(waiting, 0.15) == [waiting[0], waiting[3]]
