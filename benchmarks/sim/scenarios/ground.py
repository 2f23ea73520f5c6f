"""Sensors that judge the ground without a camera: cliff sensors, and 3D lidars."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

from rcan_depth.demo.world.base import STEP_S
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.terrain import Profile, Terrain, stairs
from rcan_depth.geometry import Mount, Pose, Velocity
from rcan_depth.observation import MAIN
from rcan_depth.sensors.ranging import cliff
from sim.feed import STEPS_OF_LATENCY
from sim.loop import Loop
from sim.ranging import Lidar3d
from sim.robot import Body, Device, Robot
from sim.scenarios.trial import Scenario, Trial, drive_to_rest, verdict
from sim.switches import Cliff
from sim.world import World

_CLIFF_PERIOD_S, _CLIFF_LAG_S = 0.1, STEPS_OF_LATENCY * STEP_S  # as `check` would measure them
_BUMP_M, _RAMP_DEG, _NOD_DEG, _KERB_M = 0.02, 8.0, 4.0, 0.12
_RAMP_M = 2.0
_COURSE_M = 7.0


def _start_without_camera(trial: Trial, robot: Robot, world: World, **given: object) -> Loop:
    loop = trial.start(robot, world, Pose(), Loop, depth_enabled=False, **given)
    loop.faults[MAIN] = 'dead'  # it is not rendered
    return loop


def _reverses_toward_stairs(trial: Trial) -> str:
    """Reverse at the speed that `check` allows, with the wheels as far out as it assumes."""
    robot, random = trial.any_robot(), trial.random
    body, inset = robot.body, math.sqrt(0.5) if robot.body.radius_m else 1
    behind_m, aside_m = body.front_m * inset - 0.01, body.half_width_m * inset - 0.01
    further: dict[str, Device] = {
        name: Cliff(Mount(0.03, 90, x_m=-behind_m, y_m=side * aside_m))
        for name, side in (('left', 1), ('right', -1))
    }
    robot = replace(robot, further=further)
    skew_rad = math.radians(random.choice([0, random.uniform(-50, 50)]))
    world = World(terrain=Terrain(stairs(random.uniform(0.9, 1.2), steps=2), math.pi + skew_rad))
    # Without the slow pace for unseen floor, the robot does reach the speed that it is given.
    loop = _start_without_camera(trial, robot, world, **{'braking.slow_mps': 0.0})
    lead_m = cliff.lead_m(further['left'].mount, loop.settings.robot.shape())
    loop.refit(replace(robot, body=Body.box('wheels', 2 * (behind_m - lead_m), 2 * aside_m)))
    speed_mps = cliff.top_speed_mps(lead_m, _CLIFF_PERIOD_S, _CLIFF_LAG_S, loop.settings.braking)

    has_rested, cause = drive_to_rest(loop, Velocity(x=-speed_mps), 15), loop.decision.limit.cause
    top_mps, rest = -min(moment.velocity.x for moment in loop.log), loop.base.pose.place
    has_left = loop.drive(Velocity(x=0.2), 4, lambda: abs(loop.base.pose.place - rest) > 0.3)
    return verdict(
        loop,
        (has_rested and cause == 'drop', f'it rested for {cause or "nothing"}'),
        (top_mps > 0.95 * speed_mps, f'it reached only {top_mps:.2f} of {speed_mps:.2f} m/s'),
        (has_left, 'it could not drive away'),
    )


def _rough_ground(trial: Trial, ramp_at_m: float) -> Profile:
    """Return bumps all the way, but for a ramp up or down."""
    random, at_m, level_m, side = trial.random, -4.0, 0.0, 1
    knots: list[tuple[float, float]] = []
    while at_m < _COURSE_M + 4:
        knots.append((at_m, level_m + side * _BUMP_M))
        if at_m > ramp_at_m and not level_m:
            level_m = random.choice([1, 1, -1]) * _RAMP_M * math.tan(math.radians(_RAMP_DEG))
            at_m += _RAMP_M
        else:
            at_m, side = at_m + random.uniform(0.4, 1.2), -side
    return tuple(knots)


def _with_lidar(trial: Trial, has_rings: bool) -> Robot:
    # One with a non-repeating pattern sees only 7° down, so it is mounted at a tilt.
    pitch_deg = 0 if has_rings else trial.random.randint(15, 30)
    mount = Mount(round(trial.random.uniform(0.3, 0.6), 2), pitch_deg)
    lidar = Lidar3d(mount, trial.seed, has_rings=has_rings)
    return replace(trial.any_robot(), further={'lidar': lidar})


def _crosses(trial: Trial, has_rings: bool) -> str:
    terrain = Terrain(_rough_ground(trial, 2.0), trial.random.uniform(-0.3, 0.3))
    world = World(terrain=terrain, rocking_deg=_NOD_DEG)
    loop = _start_without_camera(
        trial, _with_lidar(trial, has_rings), world, **{'floor.track': True}
    )
    speed_mps = trial.random.uniform(0.6, 1.2)
    has_arrived = loop.drive(
        Velocity(x=speed_mps),
        2 * _COURSE_M / speed_mps,
        lambda: loop.base.pose.place.real > _COURSE_M,
    )
    held = f'{loop.decision.limit.cause} held it at {loop.base.pose.place.real:.1f} m'
    return verdict(loop, (has_arrived, held))


def _meets_a_kerb(trial: Trial, has_rings: bool) -> str:
    random, at_m = trial.random, trial.random.uniform(3.5, 4.5)
    terrain = Terrain(_rough_ground(trial, math.inf))
    top_m = terrain.height_m(complex(at_m)) + _KERB_M
    kerb = Box((at_m, at_m + 3), (-5, 5), (-_BUMP_M, top_m))
    world = World((kerb,), terrain, rocking_deg=_NOD_DEG)
    loop = _start_without_camera(
        trial, _with_lidar(trial, has_rings), world, **{'floor.track': True}
    )
    has_rested = drive_to_rest(loop, Velocity(x=random.uniform(0.6, 1.2)), 15)
    return verdict(loop, (has_rested and loop.gap_m < 1, f'it rested {loop.gap_m:.2f} m off'))


GROUND = (
    Scenario(
        'cliff', 'Reverses toward stairs on cliff sensors alone', _reverses_toward_stairs, 100
    ),
    *(
        scenario
        for name, lidar, has_rings in (
            ('rings', 'A 16-ring lidar', True),
            ('rosette', 'A non-repeating lidar', False),
        )
        for scenario in (
            Scenario(
                f'{name}-rough',
                f'{lidar} alone, over bumps and a ramp, on a nodding body',
                partial(_crosses, has_rings=has_rings),
                20,
                must_pass=0.95,
            ),
            Scenario(
                f'{name}-kerb',
                f'{lidar} alone stops for a 12 cm kerb among those bumps',
                partial(_meets_a_kerb, has_rings=has_rings),
                20,
            ),
        )
    ),
)
