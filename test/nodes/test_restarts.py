"""What a real gate takes back from its last run."""

import json
import signal

from nav_msgs.msg import Odometry
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter
from support.graph import Camera, Driver
from support.waiting import wait_for

from rcan_depth.audit.clock import now_ms

CAP, OUTLINE = 'max_linear_speed_mps', 'robot.footprint'
TOWING = '[[0.2,0.2],[0.2,-0.2],[-0.9,-0.2],[-0.9,0.2]]'
RAISES_ON_SIGUSR1 = 'import signal; signal.signal(signal.SIGUSR1, signal.default_int_handler)'


def restarted(graph, parameters, state):
    """Start a gate, and return it with what its status says was kept."""
    since_ms = now_ms()
    (graph.folder / 'sitecustomize.py').write_text(RAISES_ON_SIGUSR1)
    path = f'{graph.folder}:{graph.env["PYTHONPATH"]}'
    env = {'XDG_RUNTIME_DIR': str(graph.folder), 'PYTHONPATH': path}
    gate = graph.start('safety_gate', parameters, env=env)
    wait_for(lambda: int(graph.wait_for_state(state)['at_ms']) > since_ms)
    return gate, json.loads(graph.wait_for_state(state)['kept'])


def in_force(graph):
    cap, outline = graph.call(
        'safety_gate/get_parameters', GetParameters, names=[CAP, OUTLINE]
    ).values
    return cap.double_value, outline.string_value


def test_live_values_outlive_a_kill_and_an_exception_but_not_a_change_in_the_files(graph):
    given, live, driver = {'depth_enabled': False}, {CAP: 0.25, OUTLINE: TOWING}, Driver(graph)
    gate, _ = restarted(graph, given, 'running')
    assert not list(graph.folder.rglob('*.kept'))
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in live.items()]
    graph.call('safety_gate/set_parameters', SetParameters, parameters=parameters)
    wait_for(lambda: sum(TOWING in f.read_text() for f in graph.folder.rglob('*.kept')) == 2)
    gate.end(signal.SIGKILL)

    gate, kept = restarted(graph, given, 'estop')
    assert (kept['values'], in_force(graph)) == (live, (0.25, TOWING))
    assert graph.call('safety/clear').success
    driver.wait_for_output(0.25)
    assert graph.records('start')[-1]['parameters'][CAP] == 0.25
    gate.end(signal.SIGUSR1)

    gate, kept = restarted(graph, given | {CAP: 0.4}, 'estop')
    assert 'internal error' in graph.wait_for_state('estop')['reason']
    [warning] = kept['warnings']
    assert (CAP in warning, warning in gate.output) == (True, True)
    assert in_force(graph) == (0.4, TOWING)


def test_the_map_outlives_a_kill_and_a_damaged_one_holds_the_robot(graph):
    given, odometry = {'braking.enabled': True}, Odometry()
    odometry.pose.pose.position.x = 3.0
    publisher = graph.advertise(Odometry, 'odom')
    graph.repeat(lambda: publisher.publish(odometry))
    Camera(graph)
    graph.start('depth_zones', given)
    gate, kept = restarted(graph, given, 'running')
    assert kept == {'map': 'none', 'values': {}, 'warnings': []}
    wait_for(lambda: any('points_mm' in f.read_text() for f in graph.folder.rglob('*.kept')))
    gate.end(signal.SIGKILL)

    gate, _ = restarted(graph, given, 'estop')
    wait_for(lambda: graph.records('map_restored'))
    wait_for(lambda: graph.call('safety/clear').success)
    assert json.loads(graph.wait_for_state('running')['kept'])['map'] == 'restored'
    assert gate.end(signal.SIGTERM) == 0

    [file] = graph.folder.rglob('*.kept')
    file.write_bytes(file.read_bytes()[:100])
    gate, kept = restarted(graph, given, 'limited')
    assert (kept['map'], graph.wait_for_state('limited')['cause']) == ('dropped', 'memory')
    assert ('cut or damaged' in gate.output, 'Traceback' in gate.output) == (True, False)
    assert graph.call('safety/forget').success
    graph.wait_for_state('running')
