"""People who walk at the robot are not met in motion, and those who pass do not slow it."""

import pytest
from support.closed_loop import robot_with, room, started

from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.walker import Walker
from rcan_depth.geometry import Velocity
from sim.scenarios.trial import AT_REST_MPS, LENS

HALL = room((-3, 14), (-4, 4))
DESK = Box((3.5, 4.5), (0.55, 1.2), (0, 0.75))


def driven(speed_mps, seconds, *walkers, solids=HALL, height_m=0.4):
    robot = robot_with(lens=LENS, height_m=height_m, model='active stereo')
    loop = started(robot, *solids, walkers=walkers, wait_s=0.4)
    loop.drive(Velocity(x=speed_mps), seconds)
    return loop


PASSING = {
    'legs sway and cross': Walker(6 + 1j, -0.8 + 0j, has_legs=True),
    'legs swing fast, and start far off': Walker(9 - 1j, -1.5 + 0j, has_legs=True),
    'legs hide each other': Walker(4 - 1j, -0.4 + 0j, has_legs=True),
    'someone overtakes, a leg at a time': Walker(-0.8 + 1j, 1.5 + 0j, has_legs=True),
}


@pytest.mark.parametrize('walker', PASSING.values(), ids=PASSING)
def test_someone_a_metre_aside_does_not_slow_it(walker):
    assert {moment.sent.x for moment in driven(0.8, 4, walker).log if moment.at_s > 0.5} == {0.8}


MEETING = {
    'legs stroll toward a fast robot': (1.1, Walker(5.5 + 0j, -0.4 + 0j, has_legs=True)),
    'a column strolls toward a fast robot': (1.1, Walker(5.5 + 0.2j, -0.4 + 0j)),
    'only a sliver shows at the bumper': (0.6, Walker(5 + 0.36j, -1 + 0j)),
    'a slow walker is known late': (1.0, Walker(4.3 - 0.9j, -0.3 + 0.25j, has_legs=True)),
    'a near leg leaves the view': (0.5, Walker(2.6 - 2.8j, -0.1 + 0.7j, has_legs=True)),
    'a leg is nearer to a desk than to the other': (0.8, Walker(7 + 0.25j, -1 + 0j, True)),
}


@pytest.mark.parametrize(('speed_mps', 'walker'), MEETING.values(), ids=MEETING)
def test_it_is_at_rest_when_someone_reaches_it(speed_mps, walker):
    loop = driven(speed_mps, 6, walker, solids=(*HALL, DESK))
    assert all(contact.speed_mps <= AT_REST_MPS for contact in loop.judge.contacts)
    assert min(moment.sent.x for moment in loop.log if moment.at_s > 1) < speed_mps / 2


@pytest.mark.parametrize(
    ('has_legs', 'height_m'), [(True, 0.5), (False, 0.25)], ids=['legs under the view', 'a column']
)
def test_it_waits_for_someone_who_halts_in_its_way_and_goes_on(has_legs, height_m):
    walker = Walker(2 - 2.25j, 1j, has_legs, ((2, -1j), (5, 1j)))
    loop = driven(0.6, 8, walker, height_m=height_m)
    assert (loop.judge.contacts, loop.decision.sent.x > 0.25) == ([], True)
    assert min(moment.velocity.x for moment in loop.log if 3 < moment.at_s < 5) < AT_REST_MPS
