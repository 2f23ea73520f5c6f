"""Prints, for each mount, how far the floor is judged and the speed that the gate then keeps to.

The runs that show this speed to be safe are `benchmarks/scenarios.py --only floor`.
"""

from __future__ import annotations

from itertools import product

from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.geometry import Mount, Pose, Velocity
from rcan_depth.sensors.depth.frame import Intrinsics
from rcan_depth.sensors.depth.front_end import Perception
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings
from sim.loop import Loop
from sim.robot import SQUARE, Robot
from sim.scenarios.floors import SPEC
from sim.world import World

LENS = Lens.of(424, 240)


def row(height_m: float, pitch_deg: float) -> str:
    """Ask for far too much speed on open floor."""
    robot = Robot(SQUARE, Camera(LENS, Mount(height_m, pitch_deg, x_m=SQUARE.front_m), SPEC))
    given = robot.parameters() | {'preset': 'indoor'}
    perception = Perception(resolve(ZonesSettings, given)[0])
    range_image = (
        perception.measure(robot.camera.frame([], Pose()), Intrinsics(*LENS))
        .observation(0)
        .range_image
    )
    if not (range_image and range_image.ground):
        return f'| {height_m} m | {pitch_deg}° | no floor | | |'
    loop = Loop(robot, World(), given)
    loop.drive(Velocity(x=3), 2.5)
    from_m = range_image.ground.from_m[abs(range_image.bearings_rad).argmin()]
    figures = f'{from_m:.2f} m | {range_image.ground.sure_m:.2f} m | {loop.log[-1].sent.x:.2f} m/s'
    return f'| {height_m} m | {pitch_deg}° | {figures} |'


if __name__ == '__main__':
    print('| Height | Pitch | Floor seen from | Sure to | Top speed |\n' + '|---' * 5 + '|')
    for mount in product((0.15, 0.2, 0.3, 0.6), (0, 25)):
        print(row(*mount), flush=True)
