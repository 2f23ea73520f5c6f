"""The parameter files of docs/nav2.md, on a simulated robot with a lidar alone."""

import re
from pathlib import Path

import pytest
from support.closed_loop import contacts, lidar, robot_with, room, sent_mps, status

from rcan_depth.bringup.plan import make_plan
from rcan_depth.demo.world.scene import Box
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import resolve
from sim.loop import Loop
from sim.robot import ROUND
from sim.world import World

PAGE = (Path(__file__).parents[2] / 'docs' / 'nav2.md').read_text()
MONITOR, DOCKING = re.findall(r'```yaml\n(/\*\*:.*?)```', PAGE, re.DOTALL)


@pytest.fixture
def load(tmp_path):
    def parameters(text):
        (file := tmp_path / 'robot.yaml').write_text(text)
        plan = make_plan({'camera': 'none', 'params_file': str(file)})
        return plan.parameters['safety_gate']

    return parameters


def test_the_files_load_without_a_warning(load):
    settings, notes = resolve(
        GateSettings, load(MONITOR.replace('# pointcloud', 'pointcloud')) | load(DOCKING)
    )
    assert [note for note in (*notes, *settings.start_notes()) if 'RCAN' not in note] == []
    assert {field.name: field.enabled for field in settings.fields} == {
        'stop': True,
        **dict.fromkeys(('slow', 'limit', 'dock'), False),
    }
    assert [sensor.kind for sensor in settings.sensors] == ['cloud', 'scan']


def test_the_pages_steps_dock_and_undock(load):
    def take(steps):
        for name, value in re.findall(r'param set /safety_gate (\S+) (\w+)', steps):
            loop.change(name, value == 'true')

    robot = robot_with(ROUND, further={'scan': lidar()['lidar']})
    world = World((Box((0.7, 0.85), (-0.2, 0.2), (0, 0.3)), *room((-3, 0.85))))
    loop = Loop(robot, world, load(MONITOR) | load(DOCKING) | robot.parameters())
    loop.drive(ZERO, 0.8)
    loop.drive(Velocity(x=0.3), 2.5)
    assert (loop.decision.sent, contacts(loop)) == (ZERO, [])

    before, after = PAGE.split('send_goal /undock_robot')
    take(before)
    since_s = loop.now_s
    assert loop.drive(Velocity(x=0.3), 4, lambda: loop.gap_m < 0.04), status(loop)
    assert loop.drive(Velocity(x=0.02), 3, lambda: loop.gap_m < 0.01), status(loop)
    loop.drive(ZERO, 0.5)
    assert sent_mps(loop, since_s).max() == pytest.approx(0.1)
    assert loop.drive(Velocity(x=-0.1), 5, lambda: loop.gap_m > 0.3), status(loop)
    take(after)
    loop.drive(Velocity(x=-0.3), 0.5)
    assert loop.decision.sent.x == pytest.approx(-0.3)
