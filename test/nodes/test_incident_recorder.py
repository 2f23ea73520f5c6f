"""The recorder beside the real nodes."""

import json
import signal

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from std_msgs.msg import Bool, String
from support.frames import image_fields, thirds
from support.graph import Camera, Driver, values
from support.waiting import wait_for

from rcan_depth.audit.clock import now_ms
from rcan_depth.incidents.store import list_incidents
from rcan_depth.nodes.runtime import advertise

GIVEN = {'incidents.enabled': True, 'incidents.before_s': 2.0, 'incidents.after_s': 0.0}


def test_each_new_stop_gets_a_folder_that_replays(graph, cli):
    folder, camera, driver = graph.folder / 'audit.incidents', Camera(graph), Driver(graph)
    color = Camera(graph, 'color/image')
    color.frame = image_fields(np.full((48, 60, 3), (0, 200, 0), np.uint8), 'bgr8')
    graph.start('depth_zones', GIVEN)
    graph.start('safety_gate', GIVEN)
    driver.wait_for_output(0.5)
    # This stop is over before the recorder starts, but the latched topic still holds its record.
    assert graph.call('safety/stop').success
    assert graph.call('safety/clear').success
    # What rosdep cannot install is not there.
    for package in ('rosbags', 'lz4', 'zstandard', 'backports', 'mcap', 'av', 'shapely'):
        (graph.folder / f'{package}.py').write_text('raise ImportError')
    path = f'{graph.folder}:{graph.env["PYTHONPATH"]}'
    recorder = graph.start('incident_recorder', GIVEN, env={'PYTHONPATH': path})
    wait_for(lambda: graph.node.count_subscribers('/cmd_vel_in') == 2)  # it has had a checkpoint
    driver.next_outputs(30)
    assert not color.publisher.get_subscription_count()
    assert not graph.node.count_subscribers('/depth/observation')  # no brake, so no view is made

    camera.frame = near = thirds(2000, 250, 2000) + np.arange(60, dtype=np.uint16) % 2
    [listed] = wait_for(lambda: list_incidents(folder))
    assert listed['id'] == graph.records('estop')[-1]['incident']
    with AnyReader([incident := folder / listed['id']]) as bag:
        *_, (connection, _, data) = bag.messages(bag.topics['/depth/image'].connections)
        assert bag.deserialize(data, connection.msgtype).data.tobytes() == near.tobytes()
    assert cv2.imread(str(incident / 'picture.jpg'))[240, -100] == pytest.approx((0, 200, 0), abs=9)
    status, out, _ = cli('replay', incident)
    assert (status, 'estop: obstacle at 25 cm' in out, 'reproduced at' in out) == (0, True, True)

    # A recorder that cannot write says so, and a stop that is under way at its end is written.
    (folder / '.unfinished').touch()
    button = graph.advertise(Bool, 'emergency_stop')
    wait_for(button.get_subscription_count)
    button.publish(Bool(data=True))
    graph.wait_for_diagnosis('incident_recorder', 'was not kept')
    (folder / '.unfinished').unlink()
    color.frame = None  # so that the recorder is still waiting for one when this looks
    assert graph.call('safety/stop').success
    wait_for(color.publisher.get_subscription_count)
    assert recorder.end(signal.SIGTERM) == 0
    assert len(list_incidents(folder)) == 2


def test_incidents_beyond_those_that_can_wait_are_counted_and_named(graph):
    recorder = graph.start('incident_recorder', GIVEN | {'incidents.after_s': 30.0})
    audit = advertise(graph.node, String, 'safety/audit', 100, latched=True)
    graph.wait_for_diagnosis('incident_recorder', 'ok')
    wait_for(audit.get_subscription_count)
    names = [f'20260101T000000Z-{number:04x}' for number in range(19)]
    for name in names:
        audit.publish(String(data=json.dumps({'timestamp_ms': now_ms(), 'incident': name})))
    shown = values(graph.wait_for_diagnosis('incident_recorder', f'{names[-1]} was not kept'))
    assert (shown['lost'], shown['last_lost']) == ('3', names[-1])
    assert [name for name in names if name in recorder.output] == names[16:]
