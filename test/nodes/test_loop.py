import time

import pytest
from std_msgs.msg import String
from std_srvs.srv import Trigger
from support.waiting import wait_for

from rcan_depth.nodes import runtime
from rcan_depth.nodes.loop import AnswersLater, Loop, is_time_of_arrival


@pytest.fixture
def node(graph):
    node = graph.idle_node('served')
    yield node
    node.destroy_node()


def wire(node, topic, callback, subscribe=runtime.subscribe):
    """Return a function that sends on a topic, and waits until the message is there to take."""
    subscribe(node, String, topic, callback, runtime.qos(10))
    publisher = runtime.advertise(node, String, topic)
    wait_for(publisher.get_subscription_count)

    def send(text):
        publisher.publish(String(data=text))
        assert publisher.wait_for_all_acked()

    return send


def test_a_stop_that_comes_during_a_round_goes_before_what_was_waiting(node):
    heard = []

    def hear(message):
        heard.append(message.data)
        if message.data == 'scan':
            stop('stop')

    stop, scan, command = (wire(node, topic, hear) for topic in ('stop', 'scan', 'command'))
    loop = Loop(node, urgent=['stop'])
    command('command')
    scan('scan')
    loop.spin_once(5)
    assert heard == ['scan', 'stop', 'command']


def test_a_flood_starves_nobody_and_a_late_subscription_is_served(node):
    heard = []
    loop = Loop(node, urgent=['flood'])
    flood = wire(node, 'flood', lambda message: (heard.append(message.data), flood('flood')))
    command = wire(node, 'command', lambda message: heard.append(message.data))
    flood('flood')
    command('command')
    loop.spin_once(5)
    assert heard == ['flood', 'flood', 'command']


def test_a_batch_comes_in_order_of_arrival_with_its_times(node):
    heard = []

    def hear(message, info):
        heard.append((message.data, info['received_timestamp']))

    left, right = (wire(node, topic, hear, runtime.subscribe_with_info) for topic in 'lr')
    before_ns = time.time_ns()
    for number, send in enumerate([right, left, left, right, left]):
        send(str(number))
    after_ns = time.time_ns()
    Loop(node).catch_up()
    assert ''.join(text for text, _ in heard) == '01234'
    assert all(before_ns - 1000 <= at_ns <= after_ns for _, at_ns in heard)


def test_messages_may_wait_only_once_the_middleware_has_timed_an_arrival(node):
    send, loop = wire(node, 'command', lambda _: None), Loop(node)
    assert not loop.can_batch
    wait_for(lambda: send('command') or loop.spin_once(5) or loop.can_batch)


@pytest.mark.parametrize(
    ('received_ns', 'expected'),
    [(10**9 - 50_000, True), (10**9 + 50_000, False), (10**9 - 1, False), (0, False)],
    ids=['Fast DDS', 'Cyclone DDS', 'rounded down', 'Cyclone DDS on Humble'],
)
def test_the_time_of_the_take_is_no_time_of_arrival(received_ns, expected):
    assert is_time_of_arrival(received_ns, before_take_ns=10**9) is expected


def test_a_service_that_waits_for_its_answer_holds_nothing_up(node, graph):
    heard, waiting = [], []

    def handle(request, header, respond):
        heard.append('asked')
        waiting.append(respond)

    def answer():
        waiting.pop()(Trigger.Response(message='at last'))

    node.create_service(Trigger, 'slow', AnswersLater(handle))
    send = wire(node, 'command', lambda message: heard.append(message.data))
    guard, loop = node.create_guard_condition(answer), Loop(node)
    client = graph.node.create_client(Trigger, 'slow')
    assert client.wait_for_service(30)
    call = client.call_async(Trigger.Request())
    wait_for(lambda: loop.spin_once(0.05) or heard)
    send('command')
    loop.spin_once(5)
    assert (heard, call.done()) == (['asked', 'command'], False)
    guard.trigger()
    wait_for(lambda: loop.spin_once(0.05) or call.done())
    assert call.result().message == 'at last'
