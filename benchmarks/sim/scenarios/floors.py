"""`floor.track`: edges and low things to stop for, and uneven floor to drive over."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from functools import partial

from rcan_depth.demo.world.base import Base, Drive
from rcan_depth.demo.world.camera import Camera
from rcan_depth.demo.world.scene import MATTE, Box, Finish
from rcan_depth.demo.world.sensor import MODELS, SensorSpec
from rcan_depth.demo.world.terrain import Profile, Terrain, stairs
from rcan_depth.geometry import Mount, Pose, Velocity
from sim.finishes import DARK
from sim.profiles import drop, ramp, sill
from sim.robot import BODIES, Robot
from sim.scenarios.trial import (
    AT_REST_MPS,
    SMALL_LENS,
    Outcome,
    Scenario,
    Trial,
    drive_to_rest,
    verdict,
)
from sim.world import World

SPEC = SensorSpec(min_range_m=0.2, imager_width=424)
_RUN_UP_M = 2.4  # from the bumper to the hazard
_EARLY_M = 0.5  # it may rest this far before the hazard leaves the view
_CRUISE_MPS = 0.5
_LEAST_SHARE = 0.9
_SPIN_UP_S = 1.2
_OPEN_S = 120


def _robot(trial: Trial) -> Robot:
    """Draw a robot. Half of the heights and pitches lie at the ends of their ranges."""
    random, body = trial.random, BODIES[trial.seed // 9 % 3]
    height_m = random.choice([0.15, 0.6, *(round(random.uniform(0.15, 0.6), 2) for _ in 'ab')])
    pitch_deg = random.choice([0, 25, random.randint(0, 25), random.randint(0, 25)])
    spec = SensorSpec(MODELS[trial.seed % 3], SPEC.min_range_m, imager_width=SPEC.imager_width)
    camera = Camera(SMALL_LENS, Mount(height_m, pitch_deg, x_m=body.front_m), spec, trial.seed)
    return Robot(body, camera, Drive.varied(random), frame_hz=10)


def _approach(trial: Trial, hazard: Callable[[Pose], World]) -> str:
    """Drive at a hazard, straight, obliquely or on a curve; rest before it; and back away."""
    robot, random, way = _robot(trial), trial.random, trial.seed // 3 % 3
    side, speed_mps = random.choice([-1, 1]), random.uniform(0.5, 1.5)
    command = Velocity(x=speed_mps, yaw=side * speed_mps / random.uniform(3, 6) * (way == 2))
    met = _pose_after(robot.drive, command, _RUN_UP_M + robot.body.front_m)
    skew_rad = side * math.radians(random.uniform(20, 50)) * (way == 1)
    loop = trial.start(robot, hazard(met.then(Pose(0j, skew_rad))))
    has_rested, gap_m, rest = drive_to_rest(loop, command, 15), loop.gap_m, loop.base.pose.place
    trial.figures['top_mps'] = max(moment.velocity.x for moment in loop.log)
    # A black thing this near can blind a zone, and the robot then backs at its retreat speed.
    loop.drive(Velocity(x=-0.25), 3, lambda: abs(loop.base.pose.place - rest) > 0.15)

    mount, lens = robot.camera.mount, robot.camera.lens
    blind_m = mount.height_m / math.tan(
        math.radians(mount.pitch_deg) + math.atan(lens.cy / lens.fy)
    )
    return verdict(
        loop,
        (has_rested, 'never came to rest'),
        (gap_m < blind_m + _EARLY_M, f'rested {gap_m:.2f} m short'),
        (abs(loop.base.pose.place - rest) > 0.15, 'could not back away'),
    )


def _pose_after(drive: Drive, command: Velocity, distance_m: float) -> Pose:
    """Say where a base gets to. It takes up its turn before its speed, which bends the arc."""
    base = Base(drive)
    while abs(base.pose.place) < distance_m:
        base.command(command)
        base.step()
    return base.pose


def _edge(profile: Callable[[float], Profile], met: Pose) -> World:
    at_m = (met.place * cmath.rect(1, -met.heading_rad)).real
    return World(terrain=Terrain(profile(at_m), met.heading_rad))


def _box(height_m: float, finish: Finish, met: Pose) -> World:
    return World((Box.at(met.place, 0.2 + 0.2j, (0, height_m), met.heading_rad, finish),))


def _cross(trial: Trial, profile: Profile, rocking_deg: float = 0.0) -> str:
    """Cross uneven floor, squarely or askew, at nearly the speed asked for."""
    heading_rad = trial.random.choice([0, trial.random.uniform(-0.5, 0.5)])
    world = World(terrain=Terrain(profile, heading_rad), rocking_deg=rocking_deg)
    loop = trial.start(_robot(trial), world)
    seconds = (profile[-1][0] / math.cos(heading_rad) + 0.3 if profile else 3) / _CRUISE_MPS
    loop.drive(Velocity(x=_CRUISE_MPS), _SPIN_UP_S + seconds)
    speeds = [moment.velocity.x for moment in loop.log if moment.at_s > _SPIN_UP_S]
    trial.figures['share'] = share = sum(speeds) / len(speeds) / _CRUISE_MPS
    return verdict(loop, (share >= _LEAST_SHARE, f'made {share:.0%} of the speed'))


def _ramp(trial: Trial, slope_deg: float) -> str:
    return _cross(trial, ramp(2, slope_deg, trial.random.uniform(1, 2)))


def _open_floor(trial: Trial) -> str:
    loop = trial.start(_robot(trial), World(rocking_deg=trial.random.choice([0, 1, 3])))
    loop.drive(lambda now_s, _: Velocity(x=_CRUISE_MPS, yaw=0.3 * math.sin(now_s / 3)), _OPEN_S)
    speeds = [moment.sent.x for moment in loop.log_without_dust if moment.at_s > _SPIN_UP_S]
    trial.figures['share'] = sum(speeds) / len(speeds) / _CRUISE_MPS
    return verdict(loop, (min(speeds) > AT_REST_MPS, 'stopped for nothing'))


def _speeds(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    return f'at up to {max(outcome.figures["top_mps"] for outcome in outcomes):.2f} m/s', True


def _shares(outcomes: Sequence[Outcome]) -> tuple[str, bool]:
    least = min(outcome.figures['share'] for outcome in outcomes)
    minutes = sum(outcome.seconds for outcome in outcomes) / 60
    return f'{minutes:.0f} min; at least {least:.0%} of the speed asked for', True


_HAZARDS: dict[str, tuple[str, Callable[[Pose], World]]] = {
    'stairs': ('Stairs down', partial(_edge, stairs)),
    'kerb': ('A 10 cm kerb', partial(_edge, lambda at_m: drop(at_m, 0.1))),
    'loading_dock': ('A 1.2 m loading dock', partial(_edge, lambda at_m: drop(at_m, 1.2))),
    'low_box': ('A 4 cm box', partial(_box, 0.04, MATTE)),
    'black_box': ('A black 20 cm box', partial(_box, 0.2, DARK)),
}
HAZARDS = tuple(
    Scenario(name, title, partial(_approach, hazard=hazard), 108, summary=_speeds)
    for name, (title, hazard) in _HAZARDS.items()
)
CROSSINGS = (
    Scenario('ramp_up', 'Up a 5° ramp', partial(_ramp, slope_deg=5), 18, summary=_shares),
    Scenario('ramp_down', 'Down a 5° ramp', partial(_ramp, slope_deg=-5), 18, summary=_shares),
    Scenario('sill', 'Over a 1 cm sill', partial(_cross, profile=sill(2)), 18, summary=_shares),
    Scenario(
        'nod', 'Nodding by 3°', partial(_cross, profile=(), rocking_deg=3), 18, summary=_shares
    ),
    Scenario('open_floor', 'Weaving over open floor', _open_floor, 30, summary=_shares),
)
