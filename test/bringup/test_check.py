"""`rcan_depth check` against running gates."""

import os
import re
import signal
import time

from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration
from support.graph import Driver
from support.waiting import wait_for

STAMPED = {'depth_enabled': False, 'input_stamped': True, 'output_stamped': True}


def test_it_lists_every_gate_and_asks_which_is_meant(graph):
    spaces = ['/r1', '/r2', '/site/r3']
    for index, space in enumerate(spaces):
        log = str(graph.folder / f'audit{index}.jsonl')
        graph.start('safety_gate', {'audit.path': log}, remap=[f'__ns:={space}'])
    wait_for(lambda: all(graph.node.count_publishers(f'{s}/safety/status') for s in spaces))
    unsure, told = graph.tool('check'), graph.tool('check', '--namespace', 'site/r3')
    assert unsure.wait() == 2
    assert '3 gates are running; give --namespace /r1 or /r2 or /site/r3' in unsure.output
    told.wait()
    assert re.search('Gate +/site/r3/safety_gate', told.output)


def test_a_repeated_stamp_is_no_fault_but_a_clock_that_is_behind_is_until_it_falls_silent(graph):
    clock, command = graph.node.get_clock(), TwistStamped()
    publisher = graph.advertise(TwistStamped, 'cmd_vel_in')
    outputs = graph.listen(TwistStamped, 'cmd_vel_out')
    commander = {'is_sending': True, 'lag_s': 0}  # a lag of None repeats the last stamp

    def send():
        if (lag_s := commander['lag_s']) is not None:
            command.header.stamp = (clock.now() - Duration(seconds=lag_s)).to_msg()
        if commander['is_sending']:
            publisher.publish(command)

    def next_diagnosis():
        return graph.wait_for_diagnosis('safety_gate', '').message

    graph.repeat(send)
    graph.start('safety_gate', STAMPED)
    wait_for(lambda: len(outputs) > 5)
    commander['lag_s'] = None  # as Nav2's velocity smoother does once a goal has ended
    assert [each for each in (next_diagnosis() for _ in range(3)) if 'clocks' in each] == []

    commander['lag_s'] = 30
    graph.wait_for_diagnosis('safety_gate', 'synchronise the clocks')
    commander['is_sending'] = False
    wait_for(lambda: 'clocks' not in next_diagnosis())


def test_a_starved_gate_is_a_fault(graph):
    Driver(graph)
    gate = graph.start('safety_gate', {'depth_enabled': False, 'braking.enabled': True})
    graph.wait_for_diagnosis('safety_gate', '')
    pid = gate.pid

    def starve():
        os.kill(pid, signal.SIGSTOP)
        time.sleep(0.3)
        os.kill(pid, signal.SIGCONT)

    graph.repeat(starve, period_s=0.5)
    graph.wait_for_diagnosis('safety_gate', 'too slow or too busy')
    check = graph.tool('check')
    assert check.wait() == 1
    assert re.search('FAULT .*too slow or too busy .*free a core', check.output)
