"""What a replay passes on to the front ends and the gate."""

import math

import pytest
from support import bags
from support.bench import gate_settings

from rcan_depth.gate.items import Change, Command
from rcan_depth.replay.recordings.recording import Input, Ranges, Recording
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.replay.run import Options, Run
from rcan_depth.sensors.transforms import Tree
from rcan_depth.settings.zones import ZonesSettings

LIDAR = {
    'preset': 'indoor',
    'depth_enabled': False,
    'sensors.a.kind': 'scan',
    'sensors.a.topic': 'a',
}


def run_of(**given):
    recording = Recording(iter, 0, primary_sensors=('a',))
    return Run(ZonesSettings(), gate_settings(**LIDAR, **given), Options(), recording)


def test_an_outline_that_was_set_while_running_hides_the_cart():
    run, sample = run_of(), Ranges(bags.START_NS, 'a', bags.scan(bags.START_NS, 0.5))
    assert run.ranges(0.0, sample, Tree()).obstacles['nearest_cm'] == 50
    run.feed(0.1, Change('robot.footprint', '[[1, 1], [1, -1], [-1, -1], [-1, 1]]'))
    assert (run.ranges(0.2, sample, Tree()).obstacles['nearest_cm'] or math.inf) > 100


@pytest.mark.parametrize(('topic', 'has_sent'), [('/cmd_vel_out', True), ('/other', False)])
def test_a_command_keeps_its_stamp_and_the_gates_output_is_noticed(tmp_path, topic, has_sent):
    stamped = bags.make('geometry_msgs/msg/TwistStamped', bags.header(5), bags.twist(1.0))
    messages = [('/a', 7, bags.scan(7, 1.0)), ('/cmd_vel', 8, stamped), (topic, 9, bags.twist(1.0))]
    with open_recording(bags.write_bag(tmp_path / 'bag', messages), given=LIDAR) as recording:
        items = [each.item for each in recording.samples(False) if isinstance(each, Input)]
        assert [item.stamp_ns for item in items if isinstance(item, Command)] == [5]
        assert recording.has_sent == has_sent
