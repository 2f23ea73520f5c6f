import asyncio
import json
import signal
import socket
import time
import uuid

import aiohttp
import cv2
import numpy as np
import pytest
from nav_msgs.msg import Odometry
from support.frames import thirds
from support.graph import Camera, Driver
from support.waiting import wait_for

NO_DEPTH = {'depth_enabled': False}
RURI = 'rcan://local.rcan/ros2/robot/00000001'


def telemetry(client, until=lambda messages: messages, query=''):
    async def listen():
        url, messages = f'http://127.0.0.1:{client.port}/ws/telemetry{query}', []
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as connection:
            while not until(messages):
                messages.append(await connection.receive_json())
        return messages

    return asyncio.run(asyncio.wait_for(listen(), 30))


def resume(**changes):
    now_ms = round(time.time() * 1000)
    return {
        'safety_event': 'RESUME',
        'message_id': str(uuid.uuid4()),
        'timestamp_ms': now_ms,
    } | changes


class Video:
    def __init__(self, client):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self.socket.settimeout(30)
        self.socket.connect(('127.0.0.1', client.port))
        self.socket.sendall(b'GET /api/depth/stream HTTP/1.0\r\nHost: localhost\r\n\r\n')
        self._file = self.socket.makefile('rb')
        self.status = int(self._file.readline().split()[1])

    def next_timestamp(self):
        headers = {}
        while 'x-timestamp' not in headers:
            name, _, value = self._file.readline().decode().partition(': ')
            headers[name.lower()] = value
        self._file.readline()
        assert self._file.read(int(headers['content-length']))[:2] == b'\xff\xd8'
        return float(headers['x-timestamp'])

    def close(self):
        self._file.close()
        self.socket.close()


def test_readings_frames_status_and_telemetry(graph, bridge):
    client, camera = bridge({'robot_name': 'Rover'}), Camera(graph)
    assert client.get('/health').json == {'status': 'ok'}
    assert client.get('/api/depth/obstacles').json == {
        'available': False,
        'reason': 'no depth reading has arrived yet',
    }
    camera.frame = thirds(459, 820, 380)
    odometry, odom = Odometry(), graph.advertise(Odometry, 'odom')
    odometry.pose.pose.position.x = 1.5
    graph.repeat(lambda: odom.publish(odometry))
    graph.start('depth_zones', {'preset': 'mobile_base'})
    graph.start('safety_gate', {'max_linear_speed_mps': 0.7, 'allow_retreat': True})

    cm = {'left_cm': 45, 'center_cm': 82, 'right_cm': 38, 'nearest_cm': 38}
    answer = client.wait_for_json('/api/depth/obstacles', available=True)
    assert answer.pop('timestamp_ms') in {s.sec * 1000 + s.nanosec // 10**6 for s in camera.stamps}
    assert answer == {'available': True, **cm}

    status = client.wait_for_json('/api/status', state='running', filters=['ghosts'])
    assert (status['robot_name'], status['ruri'], status['streams']) == ('Rover', RURI, {})
    assert status['departures'] == ['§12.3: the ghosts filter', '§12.5: retreat']
    manifest = client.get('/api/safety/manifest').json
    assert (manifest['protocol'], set(manifest['invariants'].values())) == (66, {True})
    assert list(manifest['envelope'].values()) == [0.7, None, 0.3]

    assert graph.node.count_subscribers('depth/overlay/compressed') == 0
    frame = wait_for(lambda: (answer := client.get('/api/depth/frame')).status == 200 and answer)
    assert frame.headers['Content-Type'] == 'image/jpeg'
    assert float(frame.headers['X-Timestamp']) == pytest.approx(time.time(), abs=10)
    assert cv2.imdecode(np.frombuffer(frame.body, np.uint8), 1).shape == (48, 60, 3)

    last = telemetry(client, lambda ms: ms and ms[-1]['pose'] and ms[-1]['loop_count'], '?hz=20')[
        -1
    ]
    assert (last['obstacles'], last['paused'], last['pose']['x_m']) == (cm, False, 1.5)
    assert (type(last['ts']), type(last['loop_latency_ms'])) == (int, float)
    assert all(last['captured_ms'].values())
    wait_for(lambda: graph.node.count_subscribers('depth/overlay/compressed') == 0)
    assert (client.process.end(), 'Traceback' in client.process.output) == (0, False)


def test_a_dead_camera_gives_no_old_value_or_picture(graph, bridge):
    client, camera = bridge({'depth_timeout_s': 1.0}), Camera(graph)
    graph.start('depth_zones')
    wait_for(lambda: client.get('/api/depth/frame').status == 200)
    camera.frame = thirds(0, 0, 0)
    client.wait_for_json('/api/depth/obstacles', nearest_cm=None, blind=['left', 'center', 'right'])
    camera.frame = None
    client.wait_for_json('/api/depth/obstacles', available=False)
    for route in ('frame', 'stream'):
        assert client.get(f'/api/depth/{route}').json == {
            'error': 'no depth reading for over 1 s',
            'code': 'HTTP_503',
            'status': 503,
            'available': False,
        }


def test_stop_clear_and_the_audit_without_depth_hardware(graph, bridge):
    client, driver = bridge(NO_DEPTH), Driver(graph)
    graph.start('safety_gate', NO_DEPTH)
    client.wait_for_json('/api/status', state='running')
    assert client.get('/api/depth/obstacles').json == {'available': False}
    assert client.get('/api/safety/manifest').json['envelope']['emergency_stop_distance'] is None
    assert telemetry(client)[0]['obstacles'] is None
    for body in (None, {}, b'{broken', b' ' * 100_000, {'reason': '<b>\x1b\n'}):
        assert client.post('/api/stop', body).json == {'status': 'stopped'}
        driver.wait_for_output(0)
        assert client.post('/api/estop/clear').json == {'status': 'cleared'}
    driver.wait_for_output(0.5)
    wait_for(lambda: client.get('/api/audit').json['entries'] == graph.records())
    assert graph.records('estop')[-1]['reason'] == r'e-stop by localhost: <b>\x1b\n'
    assert client.get('/api/audit?limit=2').json['entries'] == graph.records()[-2:]


def test_the_gates_refusal_is_a_409_and_its_silence_a_503(graph, bridge):
    client, gate = bridge(), graph.start('safety_gate')
    client.wait_for_json('/api/status', state='stopped')
    assert client.post('/api/stop').status == 200
    refusal = {'error': 'no depth reading has arrived yet', 'code': 'HTTP_409', 'status': 409}
    assert client.post('/api/estop/clear').json == refusal

    gate.send(signal.SIGSTOP)
    assert client.post('/api/estop/clear').status == 503
    assert client.post('/api/stop').status == 503
    client.wait_for_json('/api/status', state='unknown')
    assert not any(client.get('/api/safety/manifest').json['invariants'].values())
    assert telemetry(client)[0]['paused']
    gate.send(signal.SIGCONT)
    wait_for(lambda: client.post('/api/stop').status == 200)
    assert {record['outcome'] for record in graph.records('clear')} == {'blocked'}


def test_safety_messages(graph, bridge):
    client = bridge(NO_DEPTH)
    graph.start('safety_gate', NO_DEPTH)
    client.wait_for_json('/api/status', state='running')

    def send(message):
        return client.post('/api/safety/rcan', message).status

    late_stop = {'safety_event': 'STOP', 'message_id': 'one', 'timestamp_ms': 1}
    assert [
        send(late_stop),
        send(late_stop),
        send(b'{"safety_event":"STOP","reason":"T\xfcr"}'),
    ] == [200] * 3
    for bad, status in (
        (resume(timestamp_ms=time.time() * 1000 - 10_500), 409),
        (resume(timestamp_ms=time.time() * 1000 + 60_000), 409),
        (resume(message_id='one'), 409),
        (resume(message_id=None), 400),
        (resume(timestamp_ms='now'), 400),
        (resume(ruri=RURI.replace('robot', 'other')), 400),
        ({'safety_event': 'GO'}, 400),
        (b'[]', 400),
        (b'[' * 9000, 400),
        (b' ' * 3_000_000, 413),
    ):
        assert send(bad) == status
    graph.wait_for_state('stopped')
    assert [send(good := resume()), send(good)] == [200, 409]
    graph.wait_for_state('running')

    with socket.create_connection(('127.0.0.1', client.port)) as hasty:
        body = json.dumps({'safety_event': 'ESTOP'})
        head = f'POST /api/safety/rcan HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}'
        hasty.sendall(f'{head}\r\n\r\n{body}'.encode())
    graph.wait_for_state('estop')
    assert send(resume()) == 200
    assert client.wait_for_json('/api/status', state='estop')


def test_a_resume_that_was_sent_before_the_stop_does_not_end_it(graph, bridge):
    client = bridge(NO_DEPTH)
    graph.start('safety_gate', NO_DEPTH)
    client.wait_for_json('/api/status', state='running')
    delayed = resume(timestamp_ms=time.time() * 1000 - 100)
    for stamp_ms in (time.time() * 1000, 10**400, float('nan'), 1, 'now'):
        stop = {'safety_event': 'STOP', 'timestamp_ms': stamp_ms}
        assert client.post('/api/safety/rcan', stop).status == 200
        refusal = client.post('/api/safety/rcan', delayed)
        assert refusal.status == 409
        assert refusal.json['error'] == 'this RESUME is older than the last stop'
    graph.wait_for_state('stopped')
    assert client.post('/api/safety/rcan', resume()).status == 200
    graph.wait_for_state('running')


def test_a_stop_overtakes_a_clear_that_is_still_arriving(graph, bridge):
    client = bridge(NO_DEPTH)
    graph.start('safety_gate', NO_DEPTH)
    client.wait_for_json('/api/status', state='running')
    with socket.create_connection(('127.0.0.1', client.port), 30) as slow:
        head = 'POST /api/estop/clear HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2'
        slow.sendall(f'{head}\r\nExpect: 100-continue\r\n\r\n'.encode())
        assert b'100 Continue' in slow.recv(100)
        assert client.post('/api/stop').status == 200
        slow.sendall(b'{}')
        assert slow.recv(100).split()[1] in {b'409', b'408'}
    assert not graph.records('clear')


def test_a_stalled_viewer_gets_no_backlog_and_slows_nobody(graph, bridge):
    client, camera = bridge({'max_viewers': 2}), Camera(graph)
    camera.frame = np.random.default_rng(0).integers(400, 4000, (240, 320)).astype(np.uint16)
    graph.start('depth_zones')
    client.wait_for_json('/api/depth/obstacles', available=True)
    stalled, lively = Video(client), Video(client)
    assert (
        client.get('/api/depth/stream').json['error'] == 'there are already 2 viewers (max_viewers)'
    )
    stalled_at = stalled.next_timestamp()
    seen = []
    while not seen or seen[-1] < stalled_at + 10:
        seen.append(lively.next_timestamp())
    assert len(seen) > 20
    assert [stalled.next_timestamp() for _ in range(3)][-1] >= seen[-1]
    stalled.close()
    assert client.process.end() == 0
    lively.close()


def test_two_seconds_of_video_delay_touch_neither_the_gate_nor_a_stop(graph, bridge):
    streams = {'streams.robot_view.delay_s': 2, 'streams.robot_state.delay_s': 10}
    client = bridge(streams | {'streams.obstacles.local': True})
    camera, driver = Camera(graph), Driver(graph)
    graph.start('depth_zones')
    graph.start('safety_gate')
    driver.wait_for_output(0.5)
    frame = wait_for(lambda: (answer := client.get('/api/depth/frame')).status == 200 and answer)
    assert time.time() - float(frame.headers['X-Timestamp']) >= 2 <= float(frame.headers['X-Age'])
    assert 'kept local' in client.get('/api/depth/obstacles').json['reason']

    # The bridge gives up on a stop after two seconds, so a delayed one would be a 503.
    assert client.post('/api/stop').status == 200
    driver.wait_for_output(0)
    status = client.get('/api/status').json
    assert status['state'] != 'estop'
    assert status['streams']['robot-view']['delay_s'] == 2
    assert client.post('/api/estop/clear').status == 200
    camera.frame = thirds(200, 200, 200)
    graph.wait_for_state('estop', 'obstacle')


def test_unknown_routes_and_bad_queries_get_json_errors(bridge):
    client = bridge()
    for answer, status in (
        (client.get('/nowhere'), 404),
        (client.get('/page/../auth.py'), 404),
        (client.get('/api/stop'), 405),
        (client.get('/ws/telemetry'), 400),
        (client.get('/ws/telemetry?hz=nan'), 400),
        (client.get('/ws/telemetry', Upgrade='\xff'), 400),
        (client.get('/api/audit?limit=-1'), 400),
    ):
        assert (answer.status, answer.json['code']) == (status, f'HTTP_{status}')
    assert client.get('/health', Expect='\xff').status == 200
    assert b'STOP' in client.get('/').body


def test_a_port_in_use_is_one_line(graph, bridge):
    port = bridge().port
    second = graph.start('rcan_bridge', {'port': port})
    assert second.wait() == 2
    assert (
        second.output
        == f'rcan_bridge: cannot listen on 127.0.0.1, port {port}: Address already in use\n'
    )
