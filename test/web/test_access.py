import base64
import contextlib
import gzip
import hashlib
import hmac
import json
import socket
import time

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from support.waiting import wait_for

from rcan_depth.errors import InputError
from rcan_depth.settings.bridge import BridgeSettings
from rcan_depth.web.access.auth import Authenticator
from rcan_depth.web.access.connection import MAX_CONNECTIONS

OPERATOR, VIEWER, SECRET = 'operator-' + 'o' * 32, 'viewer-' + 'v' * 32, 's' * 64
SECRETS = {
    'RCAN_BRIDGE_TOKEN': OPERATOR,
    'RCAN_BRIDGE_VIEWER_TOKEN': VIEWER,
    'RCAN_JWT_SECRET': SECRET,
}
RURI = 'rcan://local.rcan/ros2/robot/00000001'
NO_DEPTH = {'depth_enabled': False}
READS = ('depth/obstacles', 'depth/frame', 'depth/stream', 'status', 'safety/manifest', 'audit')
READS += ('surroundings', 'stops', 'incidents', 'whoami')
UPGRADE = {
    'Connection': 'Upgrade',
    'Upgrade': 'websocket',
    'Sec-WebSocket-Version': '13',
    'Sec-WebSocket-Key': base64.b64encode(bytes(16)).decode(),
}
UPGRADE_LINES = ''.join(f'{name}: {value}\r\n' for name, value in UPGRADE.items())


def claims(**changes):
    now = int(time.time())
    whole = {'sub': 'ada', 'iss': 'lab', 'aud': RURI, 'role': 'user', 'iat': now, 'exp': now + 600}
    whole |= {'scope': ['status', 'control'], **changes}
    return {name: value for name, value in whole.items() if value is not None}


def device(**changes):
    return jwt.encode(claims(**changes), SECRET)


def gateway(role):
    return device(aud=None, scope=None, role=role)


def by_hand(algorithm, key):
    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b'=')

    signed = b'.'.join(
        encoded(json.dumps(part).encode()) for part in ({'alg': algorithm}, claims())
    )
    return (
        signed + b'.' + (encoded(hmac.digest(key, signed, hashlib.sha256)) if key else b'')
    ).decode()


@pytest.fixture
def guarded(graph, bridge):
    def start(parameters=None, env=SECRETS):
        graph.start('safety_gate', NO_DEPTH)
        client = bridge(NO_DEPTH | (parameters or {}), env, OPERATOR)
        wait_for(lambda: client.get('/api/status').json.get('state') == 'running')
        return client

    return start


def raw_answer(client, request):
    with socket.create_connection(('127.0.0.1', client.port), 30) as connection:
        connection.sendall(request.encode('latin-1'))
        return connection.recv(65536).decode('latin-1')


def answer_until_cut_off(client, request):
    """Return all that comes before the bridge ends the connection. A timeout fails the test."""
    answer = b''
    connection = socket.create_connection(('127.0.0.1', client.port), 30)
    with connection, contextlib.suppress(ConnectionError):
        connection.sendall(request.encode())
        deadline = time.monotonic() + 30
        while data := connection.recv(65536):
            assert time.monotonic() < deadline, 'the bridge is still sending'
            answer += data
    return answer


def test_every_way_a_token_can_be_wrong(graph, guarded):
    client, now = guarded(), int(time.time())
    wrong = {
        'none': None,
        'a prefix': OPERATOR[:-1],
        'longer': OPERATOR + 'x',
        'not ASCII': 'töken',
        'the secret itself': SECRET,
        'garbage with dots': 'a.b.c',
        'another key': jwt.encode(claims(), 'x' * 64),
        'another algorithm': jwt.encode(claims(), SECRET, 'HS512'),
        'unsigned': by_hand('none', b''),
        'a list for an algorithm': by_hand(['HS256'], SECRET.encode()),
        'RS256 without a key': by_hand('RS256', SECRET.encode()),
        'expired': device(exp=now - 1),
        'not yet valid': device(nbf=now + 600),
        'issued in the future': device(iat=now + 600),
        'times as text': device(exp=str(now + 600)),
        'another robot': device(aud=RURI[:-1] + '2'),
        'a short wildcard': device(aud='rcan://*'),
        'another fleet': device(fleet=['00000002']),
        'a longer device id': device(fleet='000000012'),
        'scope without audience': device(aud=None, role='admin'),
        'an unknown gateway role': gateway('root'),
        **{f'no {claim}': device(**{claim: None}) for claim in ('sub', 'iss', 'exp', 'iat')},
    }
    for name, token in wrong.items():
        for answer in (
            client.get('/api/status', token=token),
            client.post('/api/stop', token=token),
        ):
            assert (answer.status, answer.headers['WWW-Authenticate']) == (401, 'Bearer'), name
            assert not token or token.encode() not in answer.body
    assert {client.get(f'/api/{route}', token=None).status for route in READS} == {401}
    assert {
        client.post(f'/api/{route}', token=None).status for route in ('estop/clear', 'safety/rcan')
    } == {401}
    assert client.get('/ws/telemetry?token=bad', token=None, **UPGRADE).status == 401
    assert {client.get(route, token=None).status for route in ('/health', '/')} == {200}
    assert not graph.records('estop')


def test_any_valid_token_stops_but_only_control_releases(graph, guarded):
    client = guarded()
    for token, principal, read, release in (
        (OPERATOR, 'operator-token', 200, 200),
        (VIEWER, 'viewer-token', 200, 403),
        (device(), 'ada', 200, 200),
        (
            device(aud=['x', 'rcan://local.rcan/*/*/*'], fleet=['00000001'], scope='control'),
            'ada',
            200,
            200,
        ),
        (device(scope=['status'], role='admin'), 'ada', 200, 403),
        (device(scope=[]), 'ada', 403, 403),
        (gateway('viewer'), 'ada', 200, 403),
        (gateway('operator'), 'ada', 200, 200),
        (gateway('admin'), 'ada', 200, 200),
    ):
        resume = {
            'safety_event': 'RESUME',
            'message_id': str(time.time()),
            'timestamp_ms': time.time() * 1000,
        }
        assert client.get(f'/api/status?token={token}', token=None).status == read
        assert client.post('/api/stop', token=token).status == 200
        assert client.post('/api/safety/rcan', resume, token=token).status == release
        forgotten = client.post('/api/memory/forget', token=token)
        assert forgotten.status == (409 if release == 200 else 403)  # it ends no e-stop
        assert client.post('/api/estop/clear', token=token).status == release
        assert client.post('/api/estop/clear').status == 200
        assert graph.records('estop')[-1]['principal'] == principal
    assert graph.records('refused')[0]['principal'] == 'viewer-token'


def test_rs256_is_pinned_to_its_key(graph, guarded):
    private, stranger = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    pem = private.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    (graph.folder / 'key.pem').write_bytes(pem)
    client = guarded({'jwt_public_key_file': 'key.pem'}, {'RCAN_BRIDGE_TOKEN': OPERATOR})
    tokens = [
        jwt.encode(claims(), private, 'RS256'),
        jwt.encode(claims(), stranger, 'RS256'),
        by_hand('HS256', pem),
    ]
    assert [client.post('/api/estop/clear', token=token).status for token in tokens] == [
        200,
        401,
        401,
    ]


def test_no_token_reaches_a_log_an_error_or_the_audit_trail(graph, guarded):
    client, token = guarded(), device()
    assert client.post('/api/stop', {'reason': f'{OPERATOR} {token}'}, token=VIEWER).status == 200
    answers = [
        raw_answer(client, f'GET /api/status?token={OPERATOR}&x=a b HTTP/1.1\r\n\r\n'),
        raw_answer(client, f'GET /api/status?token={OPERATOR}{"x" * 9000} HTTP/1.1\r\n\r\n'),
        raw_answer(
            client, f'GET /api/status HTTP/1.1\r\nAuthorization: Bearer {OPERATOR}\r\r\n\r\n'
        ),
        raw_answer(
            client,
            f'GET /ws/telemetry?token={OPERATOR} HTTP/1.1\r\nHost: a\r\n{UPGRADE_LINES}'
            f'Sec-WebSocket-Protocol: bearer, {OPERATOR}\r\n\r\n',
        ),
    ]
    assert [answer.split()[1] for answer in answers[1:]] == ['400', '400', '101']
    assert wait_for(lambda: graph.records('estop'))[0]['reason'].endswith('[token] [token]')
    client.process.end()
    assert OPERATOR not in ''.join([*answers, client.process.output, graph.audit_path.read_text()])


def test_without_a_secret_foreign_pages_are_kept_out(graph, guarded):
    client = guarded({'allowed_origins': 'https://panel.example'}, {})
    own = f'http://127.0.0.1:{client.port}'
    rebound = f'evil.example:{client.port}'
    for headers in (
        {'Origin': 'https://evil.example'},
        {'Origin': 'null'},
        {'Origin': 'http://127.0.0.1:1'},
        {'Origin': 'https://panel.example.evil.example'},
        {'Host': rebound, 'Origin': f'http://{rebound}'},
        {'Host': '127.0.0.1.evil.example'},
        {'Sec-Fetch-Site': 'cross-site'},
    ):
        answer = client.post('/api/estop/clear', **headers)
        assert (answer.status, answer.headers['Access-Control-Allow-Origin']) == (403, None)
        assert client.post('/api/memory/forget', **headers).status == 403
        assert client.get('/ws/telemetry', **UPGRADE, **headers).status == 403
    assert not graph.records('clear')
    assert client.post('/api/estop/clear', Origin=own).status == 200
    for method, status in (('OPTIONS', 204), ('POST', 200)):
        answer = client.request(method, '/api/estop/clear', Origin='https://panel.example')
        assert (answer.status, answer.headers['Access-Control-Allow-Origin']) == (
            status,
            'https://panel.example',
        )


def test_without_a_secret_another_host_is_refused(graph):
    bridge = graph.start('rcan_bridge', {'host': '0.0.0.0'}, env={'RCAN_BRIDGE_TOKEN': ' '})
    assert bridge.wait() == 2
    [line] = bridge.output.splitlines()
    assert 'export RCAN_BRIDGE_TOKEN=' in line


@pytest.mark.parametrize(
    ('settings', 'environ', 'cause'),
    [
        ({'require_jwt': True}, {'RCAN_BRIDGE_TOKEN': 'a'}, 'needs RCAN_JWT_SECRET'),
        ({'jwt_public_key_file': 'gone.pem'}, {}, 'No such file'),
        ({'jwt_public_key_file': __file__}, {}, 'not a PEM public key'),
        ({}, {'RCAN_BRIDGE_TOKEN': 'a', 'RCAN_BRIDGE_VIEWER_TOKEN': 'a'}, 'must differ'),
    ],
)
def test_unusable_secrets_stop_the_start(settings, environ, cause):
    with pytest.raises(InputError, match=cause):
        Authenticator(BridgeSettings(**settings), environ)


def test_no_limit_holds_up_a_stop(guarded):
    client = guarded({'max_requests_per_s': 5})
    with contextlib.ExitStack() as stack:
        address = ('127.0.0.1', client.port)
        idle = [
            stack.enter_context(socket.create_connection(address, 30))
            for _ in range(MAX_CONNECTIONS + 20)
        ]
        assert client.post('/api/stop').status == 200
        with contextlib.suppress(ConnectionError):
            assert idle[0].recv(1) == b''
    wait_for(lambda: 429 in {client.get('/api/status').status for _ in range(100)})
    wait_for(lambda: 429 in {client.get('/api/status', token='bad').status for _ in range(100)})
    wait_for(lambda: client.get('/', token=None).status == 200)
    for _ in range(10):
        assert client.post('/api/stop', Origin='https://proxied.example').status == 200
        assert client.post('/api/safety/rcan', {'safety_event': 'STOP'}).status == 200


def test_a_stream_ends_when_its_token_expires(guarded):
    client, expires_s = guarded(), time.time() + 4
    token = device(exp=expires_s)
    request = f'GET /ws/telemetry?token={token} HTTP/1.1\r\nHost: a\r\n{UPGRADE_LINES}\r\n'
    assert answer_until_cut_off(client, request).startswith(b'HTTP/1.1 101')
    assert time.time() >= expires_s


def test_input_that_piles_up_ends_its_connection_and_nothing_else(guarded):
    client = guarded()
    headers = ''.join(f'X-{number}: {"x" * 8000}\r\n' for number in range(100))
    assert answer_until_cut_off(client, f'GET /health HTTP/1.1\r\n{headers}') == b''
    head = 'GET /health HTTP/1.1\r\nHost: a\r\n'
    answers = answer_until_cut_off(client, f'{head}\r\n' * 499 + f'{head}Connection: close\r\n\r\n')
    assert answers.count(b'HTTP/1.1 ') == 500
    assert answer_until_cut_off(client, f'{head}\r\n' * 600) == b''
    assert client.post('/api/stop').status == 200


def test_a_compressed_body_is_not_unpacked_but_still_stops(graph, guarded):
    client, packed = guarded(), {'Content-Encoding': 'gzip'}
    body = gzip.compress(json.dumps({'reason': 'x' * 1_000_000}).encode())
    assert client.post('/api/stop', body, **packed).status == 200
    assert client.post('/api/estop/clear', body, **packed).status == 400
    assert wait_for(lambda: graph.records('estop'))
    assert not graph.records('clear')
