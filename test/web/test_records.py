import os
import signal
from concurrent.futures import ThreadPoolExecutor

from support.graph import Camera, Driver
from support.incidents import SURROUNDINGS, write_incident
from support.waiting import wait_for

from rcan_depth.incidents import checksums
from rcan_depth.web.history import History

TOKEN = 't' * 32


def test_surroundings_stops_and_incidents_are_served_unless_their_stream_is_local(graph, bridge):
    parameters = {'preset': 'indoor', 'mount.height_m': 0.0}
    Camera(graph), Driver(graph)
    graph.start('depth_zones')
    gate = graph.start('safety_gate', parameters)
    client = bridge(parameters, {'RCAN_BRIDGE_TOKEN': TOKEN}, TOKEN)
    assert graph.node.count_subscribers('safety/surroundings') == 0
    wait_for(lambda: client.get('/api/surroundings').json.get('asked', {}).get('x'))
    above = wait_for(lambda: (got := client.get('/api/surroundings').json).get('seen') and got)
    assert (len(above['footprint']) > 2, above['asked']['x']) == (True, 0.5)

    for number in range(3):
        assert client.post('/api/stop', {'reason': f'number {number}'}).status == 200
        if number < 2:
            wait_for(lambda: client.post('/api/estop/clear').status == 200)
    [*_, record] = graph.records('estop')
    folder, identifier = graph.folder / 'audit.incidents', record['incident']
    write_incident(folder, identifier, record['timestamp_ms'])
    older = [write_incident(folder, f'20200101T00000{n}Z-a', n).name for n in range(3)]
    gate.end(signal.SIGKILL)
    client.wait_for_json('/api/surroundings', error='safety_gate is not publishing its status')

    # This one starts with the gate dead, so all that it knows comes from the log.
    local = bridge({f'streams.{name}.local': True for name in ('robot_view', 'obstacles')})
    assert local.get('/api/audit').json['entries'] == graph.records()[-200:]
    assert 'kept local' in local.get('/api/surroundings').json['error']

    page = client.get('/api/stops?limit=2').json
    cleared, standing = page['stops']
    assert (cleared['released']['principal'], standing['released']) == ('operator-token', None)
    assert (page['more'], standing['parts']) == (True, ['picture', 'surroundings', 'bag'])
    earlier = client.get(f'/api/stops?limit=1&before={cleared["id"]}').json['stops']
    assert [stop['reason'][-8:] for stop in earlier] == ['number 0']
    assert local.get('/api/stops').json['stops'][-1]['parts'] == []

    def listed(query):
        answer = client.get(f'/api/incidents?{query}').json
        return [incident['id'] for incident in answer['incidents']], answer['more']

    assert listed('limit=2') == ([older[2], identifier], True)
    assert listed(f'limit=2&before={older[2]}') == (older[:2], False)
    assert listed('before=pruned') == ([], False)
    assert client.get('/api/incidents?limit=0').status == 400

    base = f'/api/incidents/{identifier}'
    picture, bag = client.get(f'{base}/picture'), client.get(f'{base}/bag')
    assert (picture.headers['Content-Type'], picture.body[:2]) == ('image/jpeg', b'\xff\xd8')
    assert (bag.body[1:5], bag.headers['Cache-Control']) == (b'MCAP', 'no-store')
    assert client.get(f'{base}/surroundings').json == SURROUNDINGS
    for part in ('picture', 'surroundings', 'bag'):
        assert client.get(f'{base}/{part}', token=None).status == 401
        assert local.get(f'{base}/{part}').status == 503
    write_incident(graph.folder, 'outside')
    for wrong in ('..%2Foutside', '../outside', '%00', 'ID', '20200101T000000Z-b'):
        assert client.get(f'/api/incidents/{wrong}/bag').status == 404
    assert client.post('/api/demo/drive', {'x': 1}).status == 404


def test_a_long_list_holds_up_no_other_route_and_names_what_is_damaged(graph, bridge):
    folder = graph.folder / 'incidents'
    sound, flipped, keyless = (write_incident(folder, f'20260101T00000{n}Z-a') for n in range(3))
    for number in range(2000):
        (folder / f'20200101T000000Z-{number:04x}').mkdir()
    for incident in (sound, flipped):
        checksums.write(incident)
    (flipped / 'incident.mcap').write_bytes(b'\x89MCAP1\r\n')
    (keyless / 'incident.json').write_text('{"timestamp_ms": 1, "reason": ""}')
    client = bridge({'incidents.path': str(folder)})

    listed = client.get('/api/incidents?limit=3').json['incidents']
    assert [(each['cause'], each['reason']) for each in listed] == [
        ('latch', '<b>'),
        ('damaged', 'incident.mcap does not match its checksum'),
        ('damaged', 'the key cause is missing'),
    ]
    refused = client.get(f'/api/incidents/{flipped.name}/bag')
    assert (refused.status, f'{flipped.name} is damaged' in refused.json['error']) == (409, True)

    # A bag that takes long to verify, as on a slow card, keeps all ten lists waiting.
    os.truncate(flipped / 'incident.mcap', 1 << 30)
    with ThreadPoolExecutor(10) as callers:
        lists = [callers.submit(client.get, '/api/incidents') for _ in range(10)]
        wait_for(lambda: all(each.running() or each.done() for each in lists))
        for route in ('stops', 'audit', f'incidents/{sound.name}/bag'):
            assert client.get(f'/api/{route}').status == 200
        assert not any(each.done() for each in lists)
    assert {len(each.result().json['incidents']) for each in lists} == {50}


def test_a_stop_is_released_only_by_a_clear_that_took_effect():
    def record(event, principal, latch, outcome='ok'):
        fields = {'event': event, 'principal': principal, 'outcome': outcome, 'reason': latch}
        log.insert(0, {**fields, 'message_id': str(len(log)), 'held': {'estop': latch}})

    def released():
        stops = history.from_records(log)
        return [
            (stop['reason'], stop['released'] and stop['released']['principal']) for stop in stops
        ]

    log, history = [], History()
    record('start', 'safety_gate', 'it crashed')
    record('clear', 'ada', 'it crashed')
    record('estop', 'bob', 'look out')
    record('clear', 'ada', 'look out', 'blocked')
    record('start', 'safety_gate', 'look out')
    assert released() == [('it crashed', None), ('look out', None)]
    record('clear', 'eve', 'look out')
    record('state', 'safety_gate', '')
    assert released() == [('it crashed', 'eve'), ('look out', 'eve')]
