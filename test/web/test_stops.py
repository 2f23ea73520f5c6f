"""A stop is never lost, and a release is never late, whichever process freezes or dies."""

import asyncio
import json
import math
import signal
import socket
import uuid

import pytest
from support.graph import Driver
from support.waiting import wait_for

from rcan_depth.audit.clock import now_ms
from rcan_depth.web.gate_client import GateClient
from rcan_depth.web.json_store import JsonStore

NO_DEPTH = {'depth_enabled': False}
RURI = 'rcan://rcan.dev/acme/rover/v1/unit-001'
RCAN, CLEAR = '/api/safety/rcan', '/api/estop/clear'


def resume(**changes):
    fields = {'message_id': str(uuid.uuid4()), 'timestamp_ms': now_ms()}
    return {'safety_event': 'RESUME', **fields, **changes}


def sent(client, path, body):
    """Return the connection of a request whose answer has not been waited for."""
    connection = socket.create_connection(('127.0.0.1', client.port), 30)
    text = json.dumps(body)
    head = f'POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}'
    connection.sendall(f'{head}\r\n\r\n{text}'.encode())
    return connection


def showing(client, *reasons):
    """Return a status that shows just these stops."""

    def find():
        status = client.get('/api/status').json
        stops = status['stops']
        is_match = stops is not None and len(stops) == len(reasons)
        return is_match and all(r in s['reason'] for r, s in zip(reasons, stops)) and status  # noqa: B905

    return wait_for(find)


def a_later_millisecond():
    start_ms = now_ms()
    wait_for(lambda: now_ms() > start_ms + 1)


def test_a_stop_outlives_a_frozen_gate_its_caller_and_both_processes(graph, bridge):
    gate, client = graph.start('safety_gate', NO_DEPTH), bridge(NO_DEPTH)
    driver, kept = Driver(graph), graph.folder / 'audit.pending.json'
    showing(client)
    gate.send(signal.SIGSTOP)
    client.process.send(signal.SIGSTOP)
    sent(client, RCAN, {'safety_event': 'STOP', 'reason': 'left at once'}).close()
    client.process.send(signal.SIGCONT)
    wait_for(kept.exists)
    answer = client.post('/api/estop', {'reason': 'unanswered', 'stop_id': 'one press'})
    assert (answer.status, answer.json['kept']) == (503, True)
    for refusal in (client.post(CLEAR), client.post(RCAN, resume())):
        assert (refusal.status, 'a stop is waiting' in refusal.json['error']) == (409, True)

    for process in (client.process, gate):
        process.end(signal.SIGKILL)
    graph.audit_path.unlink()  # or the gate would latch for its own crash
    client = bridge(NO_DEPTH)
    graph.start('safety_gate', NO_DEPTH)
    showing(client, 'left at once', 'unanswered')
    wait_for(lambda: not kept.exists())
    assert client.post('/api/stop', {'reason': 'unanswered', 'stop_id': 'one press'}).status == 200
    assert [record['event'] for record in graph.records('stop', 'estop')] == ['stop', 'estop']
    assert driver.next_outputs(3) == {0}

    answer = client.post(RCAN, resume()).json
    assert (answer['status'], [stop['kind'] for stop in answer['stops']]) == ('resumed', ['estop'])
    assert answer['note'] == 'the e-stop still stands, and only a clear ends it'
    assert client.post(CLEAR).json == {'status': 'cleared'}
    driver.wait_for_output(0.5)
    assert client.post('/api/stop', {'reason': 'used id', 'stop_id': 'one press'}).status == 200
    showing(client, 'used id')


def test_a_release_is_never_late_and_ends_no_stop_that_its_sender_had_not_seen(graph, bridge):
    gate, client = graph.start('safety_gate', NO_DEPTH), bridge(NO_DEPTH)
    showing(client)
    client.post('/api/stop', {'reason': 'first'})
    before_second = showing(client, 'first')['ts']
    a_later_millisecond()
    client.post('/api/stop', {'reason': 'second'})
    assert client.post(CLEAR, {'seen_ms': before_second}).status == 409
    for bad in (None, 'now', True, [], -1, float('nan'), 10**400, now_ms() + 60_000):
        assert client.post(CLEAR, {'seen_ms': bad}).status == 400
        assert client.post(RCAN, resume(seen_ms=bad)).status == 400

    # One clear waits in a frozen gate, and another in a frozen bridge.
    seen_ms = showing(client, 'first', 'second')['ts']
    gate.send(signal.SIGSTOP)
    assert client.post(CLEAR).status == 503
    gate.send(signal.SIGCONT)
    client.process.send(signal.SIGSTOP)
    with sent(client, CLEAR, {'seen_ms': seen_ms}) as late:
        wait_for(lambda: now_ms() > seen_ms + 3000)
        client.process.send(signal.SIGCONT)
        assert late.recv(100).split()[1] == b'409'
    assert {record['outcome'] for record in graph.records('clear')} == {'blocked'}
    assert client.post(CLEAR, {'seen_ms': showing(client, 'first', 'second')['ts']}).status == 200

    early, from_a_fast_clock = resume(), resume(timestamp_ms=now_ms() + 9500)
    assert client.post(RCAN, from_a_fast_clock).status == 200
    a_later_millisecond()
    assert client.post(RCAN, {'safety_event': 'STOP', 'reason': 'no stamp'}).status == 200
    assert client.post(RCAN, early | {'message_id': 'another'}).status == 409
    client.process.end()

    client = bridge(NO_DEPTH | {'streams.robot_state.delay_s': 1.0})
    showing(client, 'no stamp')
    assert [client.post(RCAN, again).status for again in (early, from_a_fast_clock)] == [409, 409]

    # Behind a delay, a report made after a stop still shows the state from before it.
    assert client.post('/api/stop', {'reason': 'not shown yet'}).status == 200
    status = client.get('/api/status').json
    if len(status['stops']) == 1:  # unless this machine took the whole delay to answer
        assert client.post(CLEAR, {'seen_ms': status['ts']}).status == 409
    seen_ms = showing(client, 'no stamp', 'not shown yet')['ts']
    assert 'a STOP still stands' in client.post(CLEAR, {'seen_ms': seen_ms}).json['note']


def test_whatever_the_sdk_sends_as_a_stop_stops(graph, bridge):
    sdk = pytest.importorskip('rcan')
    from rcan import qos, safety, transport

    graph.start('safety_gate', NO_DEPTH)
    client = bridge(NO_DEPTH, {'RCAN_BRIDGE_TOKEN': 'abc'}, 'abc')
    showing(client)
    assert 'RCAN_BRIDGE_TOKEN is short enough to guess' in client.process.output
    assured = qos.make_estop_with_qos(RURI, 'from the SDK')
    commands = {verb: sdk.RCANMessage(cmd=verb, target=RURI) for verb in ('stop', 'emergency_stop')}
    for message, kind in (
        (safety.make_stop_message(RURI, 'from the SDK'), 'stop'),
        (safety.make_estop_message(RURI, 'from the SDK'), 'estop'),
        (assured.to_dict(), 'estop'),
        (qos.make_estop_with_qos(RURI, 'long ' * 5000).to_dict(), 'estop'),
        (transport.encode_compact(assured), 'estop'),
        (b'\x82\xa1t\xa6E_STOP\xa1p\x80', 'estop'),  # the same where the SDK finds msgpack
        (transport.encode_ble_frame(assured)[0], 'estop'),
        (transport.encode_minimal(assured, shared_secret=b'key'), 'estop'),
        (commands['stop'].to_json(), 'stop'),
        (commands['emergency_stop'].to_dict(), 'estop'),
        (resume(payload={'safety_event': 'STOP'}), 'stop'),
    ):
        assert client.post(RCAN, message).json['safety_event'] == kind.upper()
        assert [stop['kind'] for stop in showing(client, '')['stops']] == [kind]
        release = (RCAN, safety.make_resume_message(RURI, 'go') | {'ruri': 'rcan://*/*/*/*'})
        assert client.post(*(release if kind == 'stop' else [CLEAR])).status == 200
        showing(client)
    assert sum('from the SDK' in record['reason'] for record in graph.records('estop')) == 3
    assert client.post(RCAN, sdk.RCANMessage(cmd='move', target=RURI).to_dict()).status == 400


def test_a_flood_of_unconfirmed_stops_is_bounded_and_crowds_out_no_estop(tmp_path):
    gate = GateClient(lambda text: None, JsonStore(tmp_path / 'pending.json'))
    gate.stop('estop', 'ada', 'the only e-stop')
    for number in range(1000):
        gate.stop('stop', 'bob', str(number))
    reasons = [stop['reason'] for stop in gate.pending]
    assert reasons == ['the only e-stop', *map(str, range(31)), '999']


def test_a_release_that_is_lost_is_sent_again_with_the_time_of_the_first(tmp_path):
    published = []

    def lose_the_first(text):
        published.append(json.loads(text))
        if len(published) > 1:
            gate.on_reply(json.dumps({'id': published[0]['id'], 'ok': True}))

    gate = GateClient(lose_the_first, JsonStore(tmp_path / 'pending.json'))
    assert asyncio.run(gate.release('clear', 'ada', '', math.inf, math.inf)) == []
    first, again = published
    assert (again, first['seen_ms'] < first['expires_ms'] - 1000) == (first, True)


@pytest.mark.parametrize(
    'text', ['{"a": {"id": "a", "act', '{"a": {"id": "a", "action": "clear"}}']
)
def test_a_damaged_file_of_stops_counts_as_an_estop(tmp_path, text):
    (tmp_path / 'pending.json').write_text(text)
    published = []
    GateClient(published.append, JsonStore(tmp_path / 'pending.json'))
    assert [json.loads(text)['action'] for text in published] == ['estop']
