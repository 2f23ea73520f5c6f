"""Small closed loops, built by hand, and what a user could observe of them."""

import numpy as np

from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.lidar import Lidar
from rcan_depth.demo.world.scene import rectangle
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import ZERO, Mount, Pose
from sim.loop import Loop
from sim.ranging import LIDARS
from sim.robot import SQUARE, Robot
from sim.rooms import walls_around
from sim.world import World

LENS = Lens.of(160, 94)
REAR = Mount(0.25, x_m=-0.2, yaw_deg=180)


def room(x=(-5, 6), y=(-2.5, 2.5)):
    return tuple(walls_around(rectangle(x, y).tolist()))


def robot_with(body=SQUARE, *, height_m=0.3, pitch_deg=10, model='clean', lens=LENS, **fields):
    mount = Mount(height_m, pitch_deg, x_m=body.front_m)
    camera = Camera(lens, mount, SensorSpec(model, 0.2, imager_width=424))
    return Robot(body, camera, **{'frame_hz': 10} | fields)


def lidar(spec=LIDARS['rplidar'], **mount):
    return {'lidar': Lidar(Mount(0.2, **mount), spec)}


def started(
    robot, *solids, walkers=(), preset='indoor', tamper=(), pose=Pose(), wait_s=0.8, given=()
):
    """Return a loop that has stood still for a while, so that its gate lets the robot go."""
    parameters = robot.parameters() | {'preset': preset} | dict(given)
    loop = Loop(robot, World(solids, walkers=walkers), parameters, start=pose)
    loop.tamper.update(tamper)
    loop.drive(ZERO, wait_s)
    return loop


def x_m(loop):
    return loop.base.pose.place.real


def sent_mps(loop, since_s=0.0):
    return np.array([moment.sent.x for moment in loop.log if moment.at_s > since_s])


def obstacles_near(loop, place, within_m):
    """Count the points that the view from above shows about a place in the world."""
    above = loop.gate.surroundings(loop.now)
    places = np.reshape(above['seen'] + above['remembered'], (-1, 2)) @ [1, 1j]
    return int((abs(loop.base.pose.to_world(places) - place) < within_m).sum())


def status(loop):
    report = loop.gate.report(loop.now)
    return ' '.join([loop.decision.limit.reason, *report.errors, *report.warnings])


def contacts(loop):
    return list(map(str, loop.judge.contacts))
