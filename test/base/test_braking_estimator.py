"""What the estimator makes of simulated bases, and of all that might fool it."""

import json
import math
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rcan_depth.base.braking_estimator import BrakingEstimate, BrakingEstimator
from rcan_depth.clock import Now
from rcan_depth.demo.world.base import Drive
from rcan_depth.geometry import ZERO, Odometry, Pose, Velocity
from rcan_depth.settings.gate import Braking
from sim.open_floor import Encoders, messages

FORWARD = Velocity(x=0.5)
WEAK = Drive(1.0, 0.4, 2.0, 0.8, delay_s=0.3)


def stops(command=FORWARD, count=1):
    """The command is let go at 4 s, and every 6 s from then on."""
    return [(1, ZERO), *[(3, command), (3, ZERO)] * count]


def feed(estimator, heard):
    findings = []
    for now, message in heard:
        if isinstance(message, Odometry):
            findings += estimator.receive(now, message)
        else:
            estimator.note_sent(now.s, message)
    return findings


def measured(drive, legs=None, **more):
    estimator = BrakingEstimator(Braking())
    feed(estimator, messages(drive, legs or stops(), **more))
    return estimator


def near(delay_s, rate, turn_rate):
    rates = (each and pytest.approx(each, rel=0.1) for each in (rate, turn_rate))
    return (pytest.approx(delay_s, abs=0.04), *rates)


def held_at(speed_mps, from_s, to_s):
    def meddle(at_s, base):
        if from_s < at_s < to_s:
            base.velocity = Velocity(x=speed_mps)

    return {'meddle': meddle}


@pytest.mark.parametrize(
    ('drive', 'legs', 'expected'),
    [
        (WEAK, stops(), (0.3, 0.4, None)),
        (WEAK, stops(Velocity(x=-0.3)), (0.3, 0.4, None)),
        (replace(WEAK, is_omni=True), stops(Velocity(y=0.5)), (0.3, 0.4, None)),
        (WEAK, stops(Velocity(yaw=-1.5)), (0.3, None, 0.8)),
        (WEAK, stops(Velocity(x=0.5, yaw=0.6)), (0.3, 0.4, 0.8)),
        (WEAK, [(1, ZERO), (1, Velocity(x=2)), (4, ZERO)], (0.3, 0.4, None)),
        (WEAK, [(1, ZERO), (3, FORWARD), (3, Velocity(x=-0.5))], (0.3, 0.4, None)),
        (WEAK, [(1, ZERO), (3, FORWARD), (1.2, ZERO), (2, FORWARD)], (0.3, 0.4, None)),
        (replace(WEAK, lag_s=0.15), stops(), (0.45, 0.4, None)),
        (Drive(3, 2.5, delay_s=0.0), stops(), (0.0, 2.5, None)),
    ],
    ids=[
        *('forward', 'back', 'sideways', 'spin', 'arc', 'still gaining'),
        *('reversed', 'resumed', 'lag', 'brisk'),
    ],
)
def test_one_stop_is_enough(drive, legs, expected):
    assert measured(drive, legs).figures == near(*expected)


@pytest.mark.parametrize(
    'encoders',
    [
        Encoders(5),
        Encoders(200),
        Encoders(late_s=0.4),
        Encoders(clock_offset_s=-7200),
        Encoders(clock_offset_s=3),
        Encoders(50, speed_noise=0.03),
        Encoders(jitter_m=0.001, stamp_jitter_s=0.002),
    ],
)
def test_everyday_odometry_serves(encoders):
    assert measured(WEAK, encoders=encoders).figures == near(0.3, 0.4, None)


def test_a_base_that_is_weaker_than_its_smoother_shows():
    assert measured(WEAK, smoother_mps2=0.6).figures == near(0.3, 0.4, None)


@pytest.mark.parametrize('smoother_mps2', [0.2, 0.5, 0.9])
@pytest.mark.parametrize('scale', [0.85, 1, 1.15])
def test_a_gentle_command_is_not_a_weak_brake(smoother_mps2, scale):
    legs = [(1, ZERO), (4, FORWARD), (4, ZERO)]
    estimator = measured(Drive(), legs, encoders=Encoders(scale=scale), smoother_mps2=smoother_mps2)
    assert estimator.figures.worse_of(Braking()) == Braking()
    assert estimator.at_least.deceleration_mps2 == pytest.approx(smoother_mps2, rel=0.3)


@pytest.mark.parametrize(
    ('trouble', 'doubt'),
    [
        ({'encoders': Encoders(frozen_s=(2, 9))}, 'hardly any'),
        ({'encoders': Encoders(frozen_s=(3.9, 4.8))}, 'stuck'),
        ({'encoders': Encoders(stuck_s=(3.5, 4.6))}, 'stuck'),
        ({'encoders': Encoders(silent_s=(3.8, 4.4))}, 'paused'),
        ({'encoders': Encoders(late_s=1.2)}, 'late'),
        ({'encoders': Encoders(scale=-1)}, 'hardly any'),
        ({'encoders': Encoders(scale=0.8)}, ''),
        ({'encoders': Encoders(scale=1.2)}, ''),
        ({'encoders': Encoders(speed_noise=0.15)}, ''),
        ({'encoders': Encoders(jitter_m=0.003)}, ''),
        ({'encoders': Encoders(jitter_m=0.03)}, 'noisy'),
        (held_at(0, 1, 1.8), ''),
        (held_at(0, 2, 5), 'hardly any'),
        (held_at(0, 3.9, 5), 'stalled'),
        (held_at(0.5, 3.9, 4.7), 'pushed'),
        (held_at(0.25, 4.3, 5.3), 'pushed'),
        (held_at(0.4, 5.5, 6.5), ''),
    ],
)
def test_a_sound_base_does_not_seem_bad(trouble, doubt):
    estimator = measured(Drive(), **trouble)
    assert estimator.figures.worse_of(Braking()) == Braking()
    assert (doubt in estimator.doubt, bool(estimator.doubt)) == (True, bool(doubt))


def test_a_base_that_keeps_its_curve_has_no_weak_turning_brake():
    keeps_curve = Drive(2, 1, turn_deceleration_radps2=0.5)
    assert measured(keeps_curve, stops(Velocity(x=0.8, yaw=0.4))).figures == near(0.1, 1, None)


@pytest.mark.parametrize('seed', range(5))
def test_nor_does_it_under_a_restless_driver(seed):
    random = Random(seed)

    def either(most):
        return random.choice([0, random.uniform(-most, most)])

    legs = [(random.uniform(0.1, 2), Velocity(x=either(1), yaw=either(1.5))) for _ in range(20)]
    in_force = BrakingEstimate.of(measured(Drive(), legs).figures.worse_of(Braking()))
    assert not in_force.differs_from(BrakingEstimate.of(Braking()))


def test_a_base_that_is_late_only_to_stop_is_believed_the_second_time():
    def late_to_stop(at_s, base):
        base.drive = Drive(delay_s=0.6 if base.velocity.x else 0.05)

    assert measured(Drive(), meddle=late_to_stop).figures == BrakingEstimate()
    assert measured(Drive(), stops(count=2), meddle=late_to_stop).figures == near(0.6, 1, None)


def test_a_load_shows_at_once_and_is_gone_after_two_stops():
    def load(at_s, base):
        base.drive = Drive(deceleration_mps2=0.5 if 7 < at_s < 13 else 1.2)

    estimator, rates = BrakingEstimator(Braking()), []
    for heard in messages(Drive(), stops(count=4), meddle=load):
        rates += [estimator.figures.deceleration_mps2 for _ in feed(estimator, [heard])]
    assert rates == pytest.approx([1.2, 0.5, 0.5, 1.2], rel=0.05)


@pytest.mark.parametrize(('smoother_mps2', 'rate'), [(0.3, 0.4), (0.8, None)])
def test_gentle_stops_end_a_weak_estimate_only_if_they_refute_it(smoother_mps2, rate):
    estimator = BrakingEstimator(Braking())
    estimator.recall(BrakingEstimate(0.1, 0.4))
    feed(estimator, messages(Drive(), stops(count=2), smoother_mps2=smoother_mps2))
    assert estimator.figures.deceleration_mps2 == rate


@pytest.mark.parametrize('cut_s', [0.5, 1.1, 3.0, 4.1, 5.0, 6.5])
def test_a_checkpoint_in_the_midst_of_a_stop_loses_nothing(cut_s):
    heard, first, second = messages(WEAK, stops()), *(BrakingEstimator(Braking()) for _ in '12')
    feed(first, [each for each in heard if each[0].s <= cut_s])
    second.restore(cut_s + 50, json.loads(json.dumps(first.as_json(cut_s), allow_nan=False)))
    feed(second, [(now._replace(s=now.s + 50), each) for now, each in heard if now.s > cut_s])
    assert second.figures == pytest.approx(measured(WEAK).figures, abs=0.002)


def test_a_zero_that_is_replaced_in_the_same_instant_is_no_stop():
    heard = messages(Drive(), [(1, ZERO), (4, FORWARD)])
    index = next(n for n, (now, each) in enumerate(heard) if now.s > 3 and each == FORWARD)
    heard.insert(index, (heard[index][0], ZERO))
    assert feed(BrakingEstimator(Braking()), heard) == []


NUMBERS = st.sampled_from([0, 0, 0.01, 0.3, -0.3, 1, 9e5, math.nan, math.inf])


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from([0, 0.05, 0.3, 20]), NUMBERS, NUMBERS), min_size=30))
def test_nonsense_leaves_figures_that_can_be_kept(steps):
    estimator, at_s, x_m = BrakingEstimator(Braking()), 0, 0
    for step_s, asked, speed in steps:
        at_s, x_m = at_s + step_s, x_m + step_s * speed * math.isfinite(x_m) if x_m < 1e7 else 0
        estimator.note_sent(at_s, Velocity(x=asked, yaw=asked) if math.isfinite(asked) else ZERO)
        estimator.receive(Now.offline(at_s), Odometry(Pose(complex(x_m), x_m), ZERO))
    assert BrakingEstimate.from_json(estimator.figures._asdict()) == estimator.figures
