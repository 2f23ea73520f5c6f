import os
import re
import shutil

import pytest
from support.graph import free_port
from support.http import Client

playwright = pytest.importorskip('playwright.sync_api')
expect = playwright.expect
expect.set_options(timeout=60_000)
QUIET = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
]
TOKEN = 't' * 32


@pytest.fixture
def page():
    chromium = shutil.which('chromium') or shutil.which('chromium-browser')
    if not chromium:
        assert not os.environ.get('CI'), 'CI must install Chromium'
        pytest.skip('Chromium is not on the PATH')
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page()
        browser.close()


def test_a_visitor_watches_the_demo_robot_brake_then_stops_and_clears_it(graph, page):
    client, errors, requests = Client(free_port()), [], []
    graph.tool('demo', '--port', client.port, '-p', 'depth_timeout_s:=3')
    client.wait_until_up()
    page.on('console', lambda message: message.type == 'error' and errors.append(message.text))
    page.on('pageerror', lambda error: errors.append(error))  # noqa: PLW0108
    page.on('request', lambda request: requests.append(request.url))
    page.goto(f'http://127.0.0.1:{client.port}/')
    page.wait_for_selector('#state:text-is("Braking")', timeout=90_000)
    expect(page.locator('#view')).not_to_have_class('old')
    expect(page.locator('#center b')).to_have_text(re.compile(r'\d+ cm'))

    page.get_by_role('button', name='STOP').click()
    expect(page.locator('#state')).to_have_text('Emergency stop')
    page.click('#clear')
    page.keyboard.press('Enter')  # the focus starts on the harmless answer
    assert client.get('/api/status').json['state'] == 'estop'
    page.click('#clear')
    page.click('#confirm-yes')
    expect(page.locator('#state')).not_to_have_text('Emergency stop')

    markup = '<img src=x onerror=alert(1)>'
    client.post('/api/safety/rcan', {'safety_event': 'STOP', 'reason': markup})
    expect(page.locator('#reason')).to_contain_text(markup)
    expect(page.locator('#audit')).to_contain_text(markup)
    page.click('#resume')
    page.click('#confirm-yes')
    expect(page.locator('#reason')).not_to_contain_text(markup)
    page.keyboard.press('Escape')
    expect(page.locator('#state')).to_have_text('Emergency stop')
    assert errors == []
    assert all(f'127.0.0.1:{client.port}/' in url for url in requests)


def test_on_a_phone_it_asks_for_the_token_shows_old_data_as_old_and_reconnects(graph, bridge, page):
    no_depth, env = {'depth_enabled': False}, {'RCAN_BRIDGE_TOKEN': TOKEN}
    graph.start('safety_gate', no_depth)
    client = bridge(no_depth, env, TOKEN)
    page.set_viewport_size({'width': 360, 'height': 640})
    page.goto(f'http://127.0.0.1:{client.port}/')
    for token, complaint in ((f'{TOKEN}\u200b', 'ASCII'), ('wrong', 'not valid'), (TOKEN, None)):
        page.fill('#token', token)
        page.keyboard.press('Enter')
        if complaint:
            expect(page.locator('#login-error')).to_contain_text(complaint)
    expect(page.locator('#state')).to_have_text('Free to move')
    expect(page.locator('#stop')).to_be_in_viewport()
    assert page.evaluate('document.documentElement.scrollWidth') == 360

    page.click('#stop')
    page.click('#clear')
    assert client.post('/api/estop/clear').status == 200
    expect(page.locator('#confirm')).to_be_hidden()

    client.process.end()
    expect(page.locator('#state')).to_have_text('Unknown')
    page.click('#stop')
    expect(page.locator('#answer')).to_contain_text('NOT confirmed')
    bridge(no_depth | {'port': client.port}, env)
    expect(page.locator('#state')).to_have_text('Free to move')
