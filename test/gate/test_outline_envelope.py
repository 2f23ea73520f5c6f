import json
import math

import numpy as np
import pytest

from rcan_depth.gate.outline_envelope import OutlineEnvelope
from rcan_depth.geometry import Footprint


def with_arm(front_m):
    pairs = [[-0.2, -0.2], [round(front_m, 3), -0.2], [round(front_m, 3), 0.2], [-0.2, 0.2]]
    return json.dumps(pairs)


def follow(fronts_m):
    """Return the outline in force after each polygon at 10 Hz, and the number of changes."""
    envelope, in_force, outlines, changes = OutlineEnvelope(), with_arm(0.2), [], 0
    for step, front_m in enumerate(fronts_m):
        if (wanted := with_arm(front_m)) != in_force and (
            text := envelope.choose(step / 10, wanted, Footprint.parse(in_force))
        ):
            in_force, changes = text, changes + 1
        outlines.append(shape := Footprint.parse(in_force))
        assert shape.gaps_m(Footprint.parse(wanted).corners).max() < 0.002
    return outlines, changes


def test_a_few_changes_are_followed_exactly():
    outlines, changes = follow([0.5, 0.3, 0.6])
    assert ([shape.extent_m(1) for shape in outlines], changes) == ([0.5, 0.3, 0.6], 3)


@pytest.mark.parametrize(
    ('fronts_m', 'most_changes'),
    [
        (0.4 + 0.02 * np.random.default_rng(0).random(600), 8),
        (0.5 + 0.25 * np.sin(np.arange(600) * math.tau / 60), 25),
    ],
    ids=['a wobble', 'a sweep'],
)
def test_a_moving_arm_makes_few_changes_and_no_wider_robot(fronts_m, most_changes):
    outlines, changes = follow(fronts_m)
    assert changes <= most_changes
    assert max(shape.extent_m(1j) for shape in outlines) < 0.21
    assert outlines[-1].extent_m(1) < max(fronts_m) + 0.06


def test_the_outline_is_exact_again_once_the_arm_rests():
    outlines, _ = follow([*np.linspace(0.2, 0.8, 30), *np.linspace(0.8, 0.25, 30), *[0.25] * 50])
    assert outlines[-1].extent_m(1) == 0.25


def test_the_envelope_shrinks_though_the_arm_never_quite_rests():
    wobble = 0.25 + 0.01 * np.random.default_rng(0).random(150)
    assert follow([*np.linspace(0.2, 0.8, 30), *wobble])[0][-1].extent_m(1) < 0.32
