from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.demo.world.terrain import Terrain
from rcan_depth.geometry import ZERO, Mount, Velocity
from sim.loop import Loop
from sim.robot import SQUARE, Robot
from sim.world import World


def test_no_release_ends_a_remembered_drop():
    camera = Camera(Lens.of(160, 94), Mount(0.3, 10, x_m=0.2), SensorSpec('clean', 0.2))
    robot, edge = Robot(SQUARE, camera), Terrain(((1.3, 0.0), (1.3, -0.3)))
    loop = Loop(robot, World(terrain=edge), robot.parameters() | {'preset': 'indoor'})
    loop.drive(ZERO, 1)
    loop.drive(Velocity(x=0.5), 4)
    loop.request('forget')
    assert 'back away until the camera sees whole floor' in loop.decision.refusal
    loop.request('estop')
    loop.request('clear')
    assert (loop.decision.refusal, loop.decision.stops) == ('', ())
    loop.drive(ZERO, 0.2)
    loop.drive(Velocity(x=0.5), 0.5)
    assert (loop.decision.limit.cause, loop.decision.sent) == ('drop', ZERO)
