import itertools
import os
import re
import shutil
import signal
import time
from pathlib import Path

import jwt
import pytest
from sensor_msgs.msg import LaserScan
from support.graph import Driver, children_of, free_port
from support.http import Client
from support.waiting import wait_for

playwright = pytest.importorskip('playwright.sync_api')
expect = playwright.expect
expect.set_options(timeout=60_000)
QUIET = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
]
TOKEN, VIEWER, SECRET = 't' * 32, 'v' * 32, 's' * 32
SECRETS = {
    'RCAN_BRIDGE_TOKEN': TOKEN,
    'RCAN_BRIDGE_VIEWER_TOKEN': VIEWER,
    'RCAN_JWT_SECRET': SECRET,
}
NO_DEPTH = {'depth_enabled': False}
MARKUP = '<img src=x onerror=alert(1)>'
# Telemetry reaches the page `lagMs` late, as over a congested link.
LAGGING_LINK = """
  window.WebSocket = class extends WebSocket {
    set onmessage(take) { super.onmessage = (event) => setTimeout(take, window.lagMs ?? 0, event); }
  };
"""
COUNT_HEADLINES = """async () => {
  let count = 0;
  new MutationObserver(() => count++).observe(document.querySelector('#state'), {childList: true});
  await new Promise((resolve) => setTimeout(resolve, 1500));
  return count;
}"""

# Gives the headline each state in turn, and returns what it then says.
HEADLINES = """async (states) => {
  const { showState } = await import('./page/state.js');
  const speed = (x) => ({x, y: 0, yaw: 0});
  return states.map(([state, cause, allowed, actual, afterMs]) => {
    const now = performance.now() + afterMs;
    performance.now = () => now;
    const pose = {linear_mps: actual, angular_radps: 0};
    showState({gate_heard: true, state, cause, asked: speed(1), allowed: speed(allowed), pose}, 0);
    return document.querySelector('#state').textContent;
  });
}"""

# Places the names of square fields, each of this half width, about the middle of a 300 px view.
FIELD_LABELS = """async (sizes) => {
  const { placeLabels } = await import('./page/labels.js');
  const square = (r) => [[1, 1], [-1, 1], [-1, -1], [1, -1]].map((c) => c.map((n) => 150 + n * r));
  const fields = sizes.map((size, n) => ({text: `field_${n}`, corners: square(size)}));
  return placeLabels(fields, (text) => 6 * text.length, 300, 300);
}"""


@pytest.fixture(scope='module')
def browser():
    chromium = shutil.which('chromium') or shutil.which('chromium-browser')
    if not chromium:
        assert not os.environ.get('CI'), 'CI must install Chromium'
        pytest.skip('Chromium is not on the PATH')
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on('pageerror', lambda error: errors.append(error))  # noqa: PLW0108
    yield page
    page.close()
    assert errors == []


def sign_in(page, token):
    page.fill('#token', token)
    page.keyboard.press('Enter')


def expect_stop_whole_and_in_reach(page, button):
    for width, height in ((320, 568), (640, 320), (740, 340), (1280, 720), (360, 640)):
        page.set_viewport_size({'width': width, 'height': height})
        page.mouse.wheel(0, 5000)
        expect(page.locator(button)).to_be_in_viewport(ratio=1)
        box = page.locator(button).bounding_box()
        assert (box['width'] > 200, 44 <= box['height'] <= 64) == (True, True)
        assert page.evaluate('document.documentElement.scrollWidth') == width


def test_a_visitor_drives_the_demo_robot_stops_it_and_opens_the_incident(graph, page):
    client, errors, requests = Client(free_port()), [], []
    patient = ['-p', 'depth_timeout_s:=3', '-p', 'sensors.lidar.timeout_s:=3']
    graph.tool('demo', '--port', client.port, *patient, '-p', 'incidents.after_s:=0')
    client.wait_until_up()
    page.on('console', lambda message: 'Security' in message.text and errors.append(message.text))
    page.on('request', lambda request: requests.append(request.url))
    page.goto(f'http://127.0.0.1:{client.port}/')
    expect(page.locator('#linear span')).to_contain_text('asked 0.60')
    for view in ('#view', '#above'):
        expect(page.locator(view)).not_to_contain_class('old')
    expect(page.locator('#center b')).to_have_text(re.compile(r'\d+ cm'))

    page.keyboard.down('ArrowUp')
    expect(page.locator('#linear span')).to_contain_text('asked 0.80')
    page.keyboard.up('ArrowUp')
    expect(page.locator('#state')).to_have_text('Parked')
    page.hover('#stick', position={'x': 8, 'y': 52})
    page.mouse.down()
    expect(page.locator('#angular span')).to_contain_text('asked 69')
    page.mouse.up()
    page.click('#assist')
    expect(page.locator('#assist')).to_have_text('Steering assist: on')
    assert client.post('/api/demo/assist', {'on': 1}).status == 400
    assert client.post('/api/demo/drive', {'forward': 2}).status == 400
    assert client.post('/api/demo/drive', {'forward': 1}, Origin='https://a.example').status == 403

    page.keyboard.press('Escape')
    expect(page.locator('#state')).to_have_text('Emergency stop')
    page.click('#clear')
    page.keyboard.press('Enter')  # the focus starts on the harmless answer
    assert client.get('/api/status').json['state'] == 'estop'
    page.click('#clear')
    page.click('#confirm-yes')
    expect(page.locator('#state')).not_to_have_text('Emergency stop')

    stop = page.locator('#stops li', has_text='from the operator page')
    stop.locator('summary').click()
    expect(stop).to_contain_text('Clearedby localhost')
    expect(stop.locator('img')).not_to_have_js_property('naturalWidth', 0)
    expect(stop.locator('canvas')).to_be_visible()
    with page.expect_download() as download:
        stop.get_by_text('Download the bag').click()
    assert download.value.path().read_bytes()[1:5] == b'MCAP'
    page.click('#tour')
    expect(page.locator('#driver')).to_contain_text('drives itself')
    assert errors == []
    assert all(f'127.0.0.1:{client.port}/' in url for url in requests)


def test_on_a_phone_each_token_sees_its_rights_and_every_standing_stop(graph, bridge, page):
    graph.start('safety_gate', NO_DEPTH)
    client = bridge(NO_DEPTH, SECRETS, TOKEN)
    page.set_viewport_size({'width': 360, 'height': 640})
    page.goto(f'http://127.0.0.1:{client.port}/')
    for token, complaint in ((f'{TOKEN}\u200b', 'ASCII'), ('wrong', 'not valid')):
        sign_in(page, token)
        expect(page.locator('#login-error')).to_contain_text(complaint)
    claims = {
        'sub': 'ada',
        'iss': 'lab',
        'aud': 'rcan://*/*/*/*',
        'iat': 1,
        'exp': time.time() + 600,
    }
    sign_in(page, jwt.encode(claims, SECRET))
    expect(page.locator('#state')).to_have_text('You can only stop this robot')
    page.click('#stop')
    expect(page.locator('#confirmed')).to_have_text('The robot confirmed the stop.')
    page.click('#sign-out')
    sign_in(page, VIEWER)
    expect(page.locator('#who')).to_contain_text('viewer-token. You may watch and stop, but not')
    expect(page.locator('#standing')).to_contain_text('by ada')
    expect(page.locator('#clear')).to_be_hidden()
    page.click('#sign-out')
    sign_in(page, TOKEN)

    page.click('#clear')
    client.post('/api/stop', {'reason': MARKUP + 'x' * 480})
    expect(page.locator('#confirm')).to_be_hidden()
    client.post('/api/safety/rcan', {'safety_event': 'STOP', 'reason': 'lunch'})
    expect(page.locator('#standing li')).to_contain_text(['by ada', MARKUP, 'lunch'])
    expect(page.locator('#stops')).to_contain_text(MARKUP)
    expect_stop_whole_and_in_reach(page, '#stop')
    page.click('#clear')
    expect(page.locator('#confirm-reason li')).to_have_count(2)
    expect_stop_whole_and_in_reach(page, '#confirm-stop')
    page.click('#confirm-yes')
    expect(page.locator('#standing li')).to_have_text([re.compile('STOP.*lunch')])

    page.click('#resume')
    client.post('/api/safety/rcan', {'safety_event': 'STOP', 'reason': 'lunch'})
    expect(page.locator('#confirm')).to_be_hidden()
    expect(page.locator('#standing li')).to_have_text([re.compile('lunch.*2 times, last at')])
    page.click('#resume')
    page.keyboard.press('Escape')
    page.click('#resume')
    page.click('#confirm-yes')
    expect(page.locator('#state')).to_have_text('Parked')
    assert len(graph.records('estop')) == 2

    for number in range(9):
        client.post('/api/stop', {'reason': f'number {number}'})
    page.reload()
    expect(page.locator('#stops li')).to_have_count(8)
    page.click('#earlier')
    expect(page.locator('#stops li')).to_have_count(13)
    page.locator('#stops summary').last.click()
    expect(page.locator('#stops li').last).to_contain_text('Clearedby operator-token')


def test_the_page_tells_the_truth_through_lag_and_outages(graph, bridge, page):
    gate, client, driver = graph.start('safety_gate', NO_DEPTH), bridge(NO_DEPTH), Driver(graph)
    state, connection = page.locator('#state'), page.locator('#connection')
    page.add_init_script(LAGGING_LINK)
    page.goto(f'http://127.0.0.1:{client.port}/')
    expect(state).to_have_text('Moving')
    expect(page.locator('#linear b')).to_have_text('0.50')
    graph.repeat(lambda: setattr(driver, 'speed', 0.5 - driver.speed), 0.15)
    assert page.evaluate(COUNT_HEADLINES) <= 2
    page.evaluate('window.lagMs = 2500')
    expect(connection).to_contain_text('Old')
    page.evaluate('window.lagMs = 0')

    gate.send(signal.SIGSTOP)
    expect(state).to_have_text('The safety gate is silent')
    expect(connection).to_have_text('Gate silent')
    expect(page.locator('#clear')).to_be_hidden()
    gate.send(signal.SIGCONT)

    client.process.end()
    expect(state).to_have_text('No connection')
    page.click('#stop')
    expect(page.locator('#pending')).to_contain_text(re.compile('NOT confirmed.*does not answer'))
    page.goto('about:blank')
    client = bridge(NO_DEPTH | {'port': client.port})
    page.goto(f'http://127.0.0.1:{client.port}/')
    expect(state).to_have_text('Emergency stop')
    expect(page.locator('#pending')).to_be_hidden()

    page.click('#clear')
    client.process.send(signal.SIGSTOP)
    page.evaluate('document.querySelector("#confirm-yes").click()')
    expect(page.locator('#answer')).to_contain_text('will not act later')
    client.process.send(signal.SIGCONT)
    wait_for(lambda: graph.records('refused'))
    expect(page.locator('#audit')).to_contain_text('Release refused')
    assert (len(graph.records('estop')), graph.records('clear')) == (1, [])


def test_signed_out_nothing_is_shown_and_nothing_is_left_for_the_next_user(graph, bridge, page):
    def token(name, life_s, **more):
        claims = {'sub': name, 'iss': 'lab', 'aud': 'rcan://*/*/*/*', 'iat': 1}
        return jwt.encode(claims | {'exp': time.time() + life_s} | more, SECRET)

    graph.start('safety_gate', NO_DEPTH)
    client = bridge(NO_DEPTH, SECRETS, TOKEN)
    client.post('/api/safety/rcan', {'safety_event': 'STOP', 'reason': 'confidential'})
    page.goto(f'http://127.0.0.1:{client.port}/')
    expect(page.locator('#state')).to_have_text('Signed out')
    expect(page.get_by_text('None has been recorded')).to_be_hidden()
    page.press('#token', 'Escape')
    assert page.evaluate('sessionStorage.getItem("stop")') is None
    page.click('#stop')
    expect(page.locator('#pending')).to_contain_text('STOP was NOT sent')

    # The token is swapped for one that has run out, so that the test need not wait for that.
    sign_in(page, token('ada', 600, scope='status'))
    expect(page.locator('#stops')).to_contain_text('confidential')
    page.evaluate('async (t) => (await import("./page/bridge.js")).setToken(t)', token('ada', -1))
    expect(page.locator('#login-error')).to_have_text('the token has expired')
    sign_in(page, token('bob', 600))
    expect(page.locator('#state')).to_have_text('You can only stop this robot')
    assert 'confidential' not in page.content()
    assert graph.records('estop') == []

    # A stop that was not confirmed is sent again after a reload, and stays one stop.
    page.route('**/api/stop', lambda route: (route.fetch(), route.abort()))
    page.click('#stop')
    expect(page.locator('#pending')).to_contain_text('does not answer')
    page.reload()
    expect(page.locator('#pending')).to_contain_text('NOT confirmed')
    page.unroute_all(behavior='wait')
    expect(page.locator('#confirmed')).to_have_text('The robot confirmed the stop.')
    assert [stop['count'] for stop in graph.records()[-1]['stops']] == [1, 1]


def test_forgetting_an_obstacle_is_an_act_of_its_own(graph, bridge, page):
    zones = LaserScan(ranges=[4.0, 0.53, 4.0], intensities=[1.0] * 3)
    publisher, driver = graph.advertise(LaserScan, 'depth/zones'), Driver(graph)
    graph.repeat(lambda: publisher.publish(zones))
    braking = {'braking.enabled': True, 'braking.learn': True}
    graph.start('safety_gate', braking | {'camera_min_range_m': 0.5, 'agent.min_obstacle_m': 0.3})
    client = bridge()
    page.goto(f'http://127.0.0.1:{client.port}/')
    expect(page.locator('#state')).to_have_text('Held by an obstacle')
    expect(page.locator('#base')).to_contain_text('No stop has been measured yet')
    zones.ranges[1] = 4.0  # it has come too near to be measured
    expect(page.locator('#state')).to_have_text('Held by a remembered obstacle')
    expect(page.locator('#clear')).to_be_hidden()
    assert client.post('/api/estop/clear', {}).status == 200

    page.click('#forget')
    expect(page.locator('#confirm-warning')).to_contain_text('the robot will hit it')
    expect(page.locator('#confirm-reason')).to_contain_text('0.5 m ahead')
    expect(page.locator('#confirm-spot')).to_be_visible()
    expect_stop_whole_and_in_reach(page, '#confirm-stop')
    client.post('/api/stop')
    expect(page.locator('#confirm')).to_be_hidden()
    expect(page.locator('#forget')).to_be_hidden()
    page.click('#clear')
    expect(page.locator('#confirm-warning')).to_be_hidden()
    page.click('#confirm-yes')

    page.click('#forget')
    assert (driver.next_outputs(2), graph.records('memory_dropped')) == ({0}, [])
    page.get_by_text('Yes, forget it').click()
    expect(page.locator('#answer')).to_contain_text('The obstacle is forgotten')
    driver.wait_for_output(0.5)
    expect(page.locator('#audit')).to_contain_text('Obstacles forgottenby localhost')

    headlines = {
        ('limited', 'braking', 0, 0, 9000): 'Held by an obstacle',
        ('limited', 'braking', 0.37, 0, 100): 'Slowing for an obstacle',
        ('limited', 'braking', 0, 0.37, 9000): 'Slowing for an obstacle',
        ('stopped', 'protective', 0, 0.2, 100): 'Stopping for an obstacle',
        ('stopped', 'protective', 0, 0, 9000): 'Stopped for an obstacle',
        ('running', '', 0.37, 0, 100): 'Moving',
    }
    assert page.evaluate(HEADLINES, list(map(list, headlines))) == list(headlines.values())


def test_a_confirmed_stop_is_not_shown_once_it_may_have_been_cleared(graph, bridge, page):
    gate, client = graph.start('safety_gate', NO_DEPTH), bridge(NO_DEPTH)
    page.goto(f'http://127.0.0.1:{client.port}/')
    for frozen, warning in ((gate, 'The safety gate is silent'), (client.process, 'No connection')):
        expect(page.locator('#state')).to_have_text('Parked')
        page.click('#stop')
        page.click('#clear')
        page.click('#confirm-yes')
        expect(page.locator('#state')).to_have_text('Parked')
        frozen.send(signal.SIGSTOP)
        expect(page.locator('#state')).to_have_text(warning)
        assert page.locator('#confirmed').text_content() == ''
        frozen.send(signal.SIGCONT)


def test_an_unconfirmed_stop_asks_before_the_tab_closes_and_keeps_its_name(graph, bridge, page):
    graph.start('safety_gate', NO_DEPTH)
    client, prompts = bridge(NO_DEPTH, SECRETS, TOKEN), []
    page.on('dialog', lambda dialog: (prompts.append(dialog.type), dialog.dismiss()))
    page.goto(f'http://127.0.0.1:{client.port}/')
    sign_in(page, VIEWER)
    expect(page.locator('#state')).to_have_text('Parked')
    page.route('**/api/stop', lambda route: route.abort())
    page.click('#stop')
    expect(page.locator('#pending')).to_contain_text('NOT confirmed')
    with page.expect_event('dialog'):
        page.evaluate('setTimeout(() => location.assign("about:blank"))')
    assert prompts == ['beforeunload']

    page.click('#sign-out')
    expect(page.locator('main')).to_be_hidden()
    assert VIEWER not in page.evaluate('JSON.stringify(sessionStorage)')
    sign_in(page, TOKEN)
    expect(page.locator('#pending')).to_contain_text('NOT confirmed')
    page.unroute_all(behavior='wait')
    expect(page.locator('#who')).to_contain_text('operator-token')
    assert [record['principal'] for record in graph.records('estop')] == ['viewer-token']


def test_a_freeze_is_listed_as_one_and_a_stop_keeps_the_time_of_its_press(graph, bridge, page):
    parameters = {'depth_timeout_s': 1.0, 'audit.commands': 'each'}
    zones = LaserScan(ranges=[4.0] * 3, intensities=[1.0] * 3)
    publisher, _ = graph.advertise(LaserScan, 'depth/zones'), Driver(graph)
    graph.repeat(lambda: publisher.publish(zones))
    gate, client = graph.start('safety_gate', parameters), bridge(parameters)
    page.goto(f'http://127.0.0.1:{client.port}/')
    expect(page.locator('#state')).to_have_text('Moving')
    wait_for(lambda: len(graph.records('command')) > 70)
    gate.send(signal.SIGSTOP)
    expect(page.locator('#state')).to_have_text('The safety gate is silent')
    page.click('#stop')
    expect(page.locator('#pending')).to_contain_text('the safety gate does not answer')
    thawed_ms = time.time() * 1000
    gate.send(signal.SIGCONT)

    expect(page.locator('#stops .tag')).to_have_text(['E-stop', 'Freeze'])
    freeze, stop = client.get('/api/stops').json['stops']
    assert freeze['timestamp_ms'] < stop['timestamp_ms'] < thawed_ms - 1500
    assert client.get('/api/status').json['stops'][0]['since_ms'] == stop['timestamp_ms']
    expect(page.locator('#audit')).to_contain_text('The gate started')  # behind all those commands


def test_a_remembered_obstacle_in_a_stop_field_can_be_forgotten(graph, bridge, page):
    zones = LaserScan(ranges=[4.0, 0.53, 4.0], intensities=[1.0] * 3)
    publisher, driver = graph.advertise(LaserScan, 'depth/zones'), Driver(graph, 0.05)
    graph.repeat(lambda: publisher.publish(zones))
    field = {'fields.guard.action': 'stop', 'fields.guard.radius_m': 0.7}
    field |= {'agent.min_obstacle_m': 0.3}
    graph.start('safety_gate', {'braking.enabled': True, 'camera_min_range_m': 0.5} | field)
    page.goto(f'http://127.0.0.1:{bridge().port}/')
    expect(page.locator('#reason')).to_contain_text('Something is in the field guard')
    expect(page.locator('#forget')).to_be_hidden()
    zones.ranges[1] = 4.0  # it has come too near to be measured
    page.click('#forget')
    page.get_by_text('Yes, forget it').click()
    driver.wait_for_output(0.05)


def test_every_field_is_named_in_view_and_apart_from_the_others(graph, bridge, page):
    page.goto(f'http://127.0.0.1:{bridge(NO_DEPTH).port}/')
    labels = page.evaluate(FIELD_LABELS, [20, 20, 21, 22, 5000, 6000])
    assert [label['text'] for label in labels] == [
        *(f'field_{n}' for n in range(4)),
        *(f'field_{n} (beyond this view)' for n in (4, 5)),
    ]
    boxes = [label['box'] for label in labels]
    assert all(0 <= b['x'] <= 300 - b['width'] and 0 <= b['y'] <= 300 - b['height'] for b in boxes)
    for a, b in itertools.combinations(boxes, 2):
        is_beside = a['x'] + a['width'] <= b['x'] or b['x'] + b['width'] <= a['x']
        assert is_beside or abs(a['y'] - b['y']) >= a['height']
    expect(page.locator('#key')).to_contain_text('Path asked for')


def test_the_demo_keeps_its_controls_still_and_outlives_its_gate(graph, page):
    client = Client(free_port())
    lidar_alone = ['-p', 'depth_enabled:=false', '-p', 'sensors.lidar.timeout_s:=3']
    demo = graph.tool('demo', '--port', client.port, *lidar_alone)
    client.wait_until_up()
    page.set_viewport_size({'width': 360, 'height': 640})
    page.goto(f'http://127.0.0.1:{client.port}/')
    expect(page.locator('#no-drops')).to_be_visible()
    expect(page.locator('#assist')).to_have_text('Steering assist: off')

    def controls():
        return [page.locator(name).bounding_box() for name in ('#stick', '#stop', '#assist')]

    drives, before = [], controls()
    assert before[0]['y'] + before[0]['height'] <= before[1]['y']
    page.on('request', lambda request: 'demo/drive' in request.url and drives.append(request))
    page.click('#stick', button='right', position={'x': 8, 'y': 52}, delay=400)
    page.focus('#past')
    page.keyboard.press('ArrowDown', delay=400)
    assert drives == []
    page.evaluate('scrollTo(0, 0)')

    page.hover('#stick', position={'x': 8, 'y': 52})
    page.mouse.down()
    for number in range(4):
        client.post('/api/stop', {'reason': f'{number} ' + 'a long reason ' * 20})
    expect(page.locator('#standing li')).to_have_count(4)
    clear = page.locator('#clear').bounding_box()
    client.post('/api/safety/rcan', {'safety_event': 'STOP'})
    expect(page.locator('#resume')).to_be_visible()
    assert (controls(), page.locator('#clear').bounding_box()) == (before, clear)
    assert {tuple(request.post_data_json.values()) for request in drives} == {(0, 1)}
    page.mouse.up()

    [gate] = [
        pid
        for pid in children_of(demo.pid)
        if b'safety_gate' in Path(f'/proc/{pid}/cmdline').read_bytes()
    ]
    os.kill(gate, signal.SIGKILL)
    expect(page.locator('#state')).to_have_text('The safety gate is silent')
    expect(page.locator('#assist')).to_have_text('Steering assist: unknown')
    expect(page.locator('#standing')).to_contain_text('The safety gate restarted after a crash')
    assert demo.is_alive
    words = page.locator('main').inner_text().replace('lidar', '')
    assert re.findall(r'[a-z]+[_.][a-z_]+|:=', words) == []
