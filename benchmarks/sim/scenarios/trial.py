"""What all scenarios share: a seeded trial, its outcome, and the robots that they draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any, NamedTuple

from rcan_depth.demo.world.base import Drive
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.sensor import MODELS, SensorSpec
from rcan_depth.geometry import Mount, Pose, Velocity
from sim.faults import Faults
from sim.judge import Contact
from sim.loop import Loop, Moment
from sim.robot import BODIES, Robot
from sim.world import World

LENS = Lens.of(320, 188)  # 87° by 58°
SMALL_LENS = Lens.of(160, 94)  # for long runs
AT_REST_MPS = 0.02
_IMAGER_WIDTH = 424  # twice the depth noise of an 848-wide camera
_REST_S = 1.0
_FAST_HZ, _FAST_EVERY = 30, 5  # few seeds have such cameras, since frames cost the most time


@dataclass
class Trial:
    """One run. The seed decides the robot and the world, whatever the preset."""

    seed: int
    random: Random
    preset: str
    faults: Faults | None = None  # for every robot that it starts
    figures: dict[str, float] = field(default_factory=dict)  # what the scenario measured
    loops: list[Loop] = field(default_factory=list)

    def start(
        self,
        robot: Robot,
        world: World,
        pose: Pose = Pose(),
        loop_class: Any = Loop,
        **given: object,
    ) -> Loop:
        """Put a robot in a world. Without a preset, the gate is told nothing about it."""
        if self.faults:
            frame_hz = _FAST_HZ if self.seed % _FAST_EVERY == _FAST_EVERY - 1 else robot.frame_hz
            robot = replace(robot, faults=self.faults, frame_hz=frame_hz)
        if self.preset:
            given |= robot.parameters() | {'preset': self.preset}
        self.loops.append(loop_class(robot, world, given, start=pose, seed=self.seed))
        return self.loops[-1]

    def any_robot(self, lens: Lens = SMALL_LENS, min_range_m: float = 0.0) -> Robot:
        """Draw a robot with one front camera. Nine seeds give each body each camera model."""
        random, body = self.random, BODIES[self.seed % 3]
        mount = Mount(
            height_m=round(random.uniform(0.2, 0.5), 2),
            pitch_deg=random.choice([0, random.randint(1, 20)]),
            x_m=round(body.front_m - random.choice([0, 0, 0.1]), 2),
        )
        min_range_m = min_range_m or round(random.uniform(0.15, 0.3), 2)
        spec = SensorSpec(MODELS[self.seed // 3 % 3], min_range_m, imager_width=_IMAGER_WIDTH)
        drive = Drive.varied(random, is_omni=random.random() < 1 / 3)
        frame_hz = 10 if lens == SMALL_LENS else 15
        return Robot(body, Camera(lens, mount, spec, self.seed), drive, frame_hz=frame_hz)


class Outcome(NamedTuple):
    """How one run ended."""

    failure: str  # empty if it met its goal
    contacts: list[Contact]
    had_estop: bool
    least_gap_m: float
    seconds: float
    figures: dict[str, float]
    robot: str
    log: list[Moment]


class Scenario(NamedTuple):
    """A row of the table. Its script returns what went wrong, or nothing."""

    name: str
    title: str
    script: Callable[[Trial], str]
    runs: int
    preset: str = 'indoor'
    must_pass: float = 1.0  # the share of the runs; 0 for what only shows a limit
    # Words for the table, and whether the runs together meet the goal.
    summary: Callable[[Sequence[Outcome]], tuple[str, bool]] = lambda _: ('', True)

    def run(self, seed: int, preset: str | None = None, *, with_faults: bool = True) -> Outcome:
        """Run once. The scenarios of `indoor` have faults, from a random stream of their own."""
        trial = Trial(
            seed, Random(f'{self.name} {seed}'), self.preset if preset is None else preset
        )
        if with_faults and self.preset == 'indoor':
            trial.faults = Faults.varied(Random(f'faults of {self.name} {seed}'))
        failure, loop = self.script(trial), trial.loops[-1]
        contacts, gap_m = loop.judge.contacts, loop.judge.least_gap_m
        ending = ('estop' in loop.events, gap_m, loop.now_s, trial.figures, str(loop.robot))
        return Outcome(failure, contacts, *ending, loop.log)


def verdict(loop: Loop, *goals: tuple[bool, str], may_estop: bool = False) -> str:
    """Return the first contact, a needless e-stop, or the words for the first goal not met."""
    faults = [str(contact) for contact in loop.judge.contacts]
    if 'estop' in loop.events and not may_estop:
        faults.append('a needless e-stop')
    return next(iter(faults + [words for is_met, words in goals if not is_met]), '')


def drive_to_rest(loop: Loop, command: Velocity, seconds: float = 30) -> bool:
    """Keep pushing until the robot has all but stood still for a second, or hits something."""
    moved_s = loop.now_s

    def has_rested() -> bool:
        nonlocal moved_s
        if abs(loop.base.velocity.linear) > AT_REST_MPS:
            moved_s = loop.now_s
        return loop.now_s - moved_s > _REST_S

    return loop.drive(command, seconds, has_rested)
