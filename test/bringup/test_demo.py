import itertools
import json
import re
import signal
from pathlib import Path

import pytest
from geometry_msgs.msg import Twist
from sensor_msgs.msg import LaserScan
from support import bags
from support.graph import Graph, children_of, free_port
from support.http import Client
from support.waiting import wait_for

from rcan_depth import Zones
from rcan_depth.demo import room
from rcan_depth.demo.driver import Driver
from rcan_depth.demo.world.base import STEP_S
from rcan_depth.demo.world.camera import Camera, Lens
from rcan_depth.demo.world.scene import Box
from rcan_depth.demo.world.sensor import SensorSpec
from rcan_depth.geometry import Mount, Pose, Velocity
from rcan_depth.observation import Observation
from sim.loop import Loop
from sim.rehearsal import STEPS_PER_COMMAND
from sim.robot import SQUARE, Robot
from sim.world import World

PATIENT = ['-p', 'depth_timeout_s:=5', '-p', 'cmd_timeout_s:=5']


@pytest.fixture
def demo(graph):
    joined = []

    def start(*arguments):
        client = Client(free_port())
        process = graph.tool('demo', '--port', client.port, *PATIENT, *arguments)
        domain = wait_for(lambda: re.search(r'ROS_DOMAIN_ID=(\d+)', process.output))[1]
        assert domain != graph.env['ROS_DOMAIN_ID']
        joined.append(Graph(graph.folder, domain))
        return process, client, joined[-1]

    yield start
    for inside in joined:
        inside.close()


def is_running(pid):
    try:
        return ') Z' not in Path(f'/proc/{pid}/stat').read_text()
    except OSError:
        return False


def test_real_frames_latch_the_estop_at_041_and_not_before(demo, data):
    process, client, inside = demo('--source', data / 'realsense-approach')
    outputs = inside.listen(Twist, 'cmd_vel_out')
    client.wait_until_up().wait_for_json(
        '/api/depth/obstacles', left_cm=73, center_cm=65, right_cm=48
    )
    client.wait_for_json(
        '/api/depth/obstacles', left_cm=72, center_cm=61, right_cm=29, nearest_cm=29
    )
    client.wait_for_json('/api/depth/obstacles', left_cm=72, center_cm=56, right_cm=23)
    inside.wait_for_state('estop')
    inside.audit_path = Path(re.search(r'Audit log +(\S+)', process.output)[1])
    [stop] = wait_for(lambda: inside.records('estop'))
    assert stop['reading'] == {'left_cm': 72, 'center_cm': 61, 'right_cm': 29, 'nearest_cm': 29}
    assert stop['command']['x'] == 0.3
    phases = itertools.groupby(twist.linear.x for twist in outputs)
    assert [speed for speed, _ in phases] in ([0, 0.3, 0], [0.3, 0])
    assert 'estop: obstacle at 29 cm' in process.output
    assert client.post('/api/demo/drive', {'forward': 1}).status == 404


def simulate_up_to_a_wall():
    """Return each frame up to the e-stop, and the centre zone as the simulated gate had it."""
    camera = Camera(Lens.of(160, 96), Mount(0.5, x_m=0.2), SensorSpec('clean', 0.1))
    world = World((Box((1.0, 1.1), (-2, 2), (0, 2)),))
    loop, frames, items = Loop(Robot(SQUARE, camera, frame_hz=10), world, {}), [], []
    loop.on_data = lambda _name, _stamp, frame: frames.append(frame)
    loop.on_step = lambda _now, item, _decision: items.append(item)
    assert loop.drive(Velocity(x=1.0), 5, until=lambda: 'estop' in loop.events)
    readings = [item.zones.cm['center_cm'] for item in items if isinstance(item, Observation)]
    return frames[: len(readings)], [cm for cm, _ in itertools.groupby(readings)]


def test_simulator_replay_and_live_nodes_agree_on_a_recording(demo, cli, tmp_path):
    frames, simulated = simulate_up_to_a_wall()
    # Each frame comes a few times, since a busy machine may drop one.
    repeated = [frame for frame in frames for _ in range(6)]
    bag = bags.write_bag(tmp_path / 'bag', bags.depth_messages(repeated))
    _, out, _ = cli('replay', bag, '--jsonl')
    rows = [json.loads(line) for line in out.splitlines()]
    offline = [cm for cm, _ in itertools.groupby(row['center_cm'] for row in rows)]
    first_stop = next(row for row in rows if row['state'] == 'estop')
    assert (offline, first_stop['center_cm']) == (simulated, simulated[-1])

    _, client, inside = demo('--source', bag)
    heard = inside.listen(LaserScan, 'depth/zones')

    def live():
        return [
            cm for cm, _ in itertools.groupby(Zones.from_message(m).cm['center_cm'] for m in heard)
        ]

    wait_for(lambda: any(live()[i : i + len(offline)] == offline for i in range(len(live()))), 90)
    [stop] = wait_for(
        lambda: [r for r in client.get('/api/audit').json['entries'] if r['event'] == 'estop']
    )
    assert stop['reading'].items() <= first_stop.items()


def test_the_tour_passes_the_walker_and_is_held_at_the_stairs():
    world, driver, person = World(terrain=room.TERRAIN), Driver(), room.PacingPerson()
    camera = room.CAMERA
    small_camera = Camera(Lens.of(212, 120), camera.mount, camera.spec)
    robot = Robot(SQUARE, small_camera, further={'lidar': room.LIDAR})
    loop = Loop(robot, world, room.DEMO_PARAMETERS)

    def steer(now_s, pose):
        person.step(STEPS_PER_COMMAND * STEP_S, pose.place)
        world.solids = (*room.FURNITURE, *person.solids())
        return driver.steer(now_s, pose, loop.decision.limit.cause, loop.decision.sent)

    assert loop.drive(steer, 25, until=lambda: 'held' in loop.events)
    assert (loop.base.pose.place, loop.decision.limit.cause) == (
        pytest.approx(5.6, abs=0.15),
        'drop',
    )
    assert 'moving' in {moment.limit.cause for moment in loop.log}


def test_a_tour_that_cannot_see_the_floor_keeps_clear_of_the_stairs_and_the_low_box():
    driver, pose, places = Driver(), Pose(), []
    driver.sees_floor = False
    for step in range(2000):
        pose = pose.driven(driver.steer(step * 0.05, pose, '', Velocity(x=1)), 0.05)
        places.append(pose.place.real)
    assert (min(places) > -0.5, 4.8 < max(places) < room.STAIRS_X_M - 0.5) == (True, True)


def test_the_simulated_robot_drives_and_every_sensor_is_recorded(demo, cli, tmp_path):
    process, _, inside = demo('--record', tmp_path / 'run', '-p', 'sensors.lidar.timeout_s:=5')
    outputs = inside.listen(Twist, 'cmd_vel_out')
    wait_for(lambda: sum(twist.linear.x > 0.3 for twist in outputs) > 10, 90)
    nodes = children_of(process.pid)
    assert (len(nodes), process.end()) == (4, 0)
    assert not any(map(is_running, nodes))

    run = tmp_path / 'run'
    status, out, err = cli('replay', run, '--params-file', run / 'params.yaml', '--jsonl')
    assert (status, json.loads(out.splitlines()[-1])['state'] in {'running', 'limited'}) == (
        0,
        True,
    )
    assert {'cmd: /cmd_vel_in', 'odom: /odom', 'color_info: /color/camera_info'} <= set(
        err.splitlines()
    )
    assert 'name: /lidar' in (run / 'metadata.yaml').read_text()


@pytest.mark.parametrize('number', [signal.SIGTERM, signal.SIGKILL])
def test_no_process_is_left_behind(demo, number):
    process, client, _ = demo()
    client.wait_until_up()
    nodes = children_of(process.pid)
    assert (process.end(number) == 0) is (number == signal.SIGTERM)
    wait_for(lambda: not any(map(is_running, nodes)))


def test_a_port_in_use_ends_the_demo_with_its_cause(demo):
    _, client, _ = demo()
    client.wait_until_up()
    second, *_ = demo('--port', client.port)
    assert second.wait() == 2
    assert second.output.splitlines()[-1].endswith(f'port {client.port}: Address already in use')
