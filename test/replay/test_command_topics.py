import pytest
from support.bags import START_NS, depth_messages, make, twist, write_bag
from support.frames import thirds


def status(**values):
    pairs = [make('diagnostic_msgs/msg/KeyValue', *pair) for pair in values.items()]
    return make('diagnostic_msgs/msg/DiagnosticStatus', 0, 'safety_gate', 'running', '', pairs)


def bag_with(tmp_path, topics, *more):
    messages = [*depth_messages([thirds(3000, 3000, 3000)] * 5), *more]
    return write_bag(tmp_path / 'bag', messages + [(each, START_NS, twist(0.2)) for each in topics])


def chosen(cli, *arguments):
    status, out, err = cli('replay', *arguments)
    assert status == 0, err
    return out + err


@pytest.mark.parametrize('output', ['/base/cmd_vel', '/diff_drive_controller/cmd_vel'])
def test_the_wiring_of_the_readme_is_found_by_its_names(cli, tmp_path, output):
    said = chosen(cli, bag_with(tmp_path, ['/cmd_vel', output]))
    assert ('cmd: /cmd_vel' in said, f'sent: {output}' in said) == (True, True)


def test_any_wiring_is_found_in_the_recorded_status(cli, tmp_path):
    wiring = status(cmd_vel_in='/cmd_vel_smoothed', cmd_vel_out='/cmd_vel')
    topics = ['/cmd_vel_nav', '/cmd_vel_smoothed', '/cmd_vel']
    said = chosen(cli, bag_with(tmp_path, topics, ('/safety/status', START_NS, wiring)))
    assert ('cmd: /cmd_vel_smoothed' in said, 'sent: /cmd_vel' in said) == (True, True)


def test_a_flag_names_the_output_and_the_other_topic_is_the_input(cli, tmp_path):
    said = chosen(cli, bag_with(tmp_path, ['/cmd_joy', '/cmd_vel']), '--sent-topic', '/cmd_vel')
    assert ('cmd: /cmd_joy' in said, 'sent: /cmd_vel' in said) == (True, True)


def test_without_a_gate_the_only_commands_are_the_input(cli, tmp_path):
    said = chosen(cli, bag_with(tmp_path, ['/base/cmd_vel']))
    assert ('cmd: /base/cmd_vel' in said, 'sent:' in said) == (True, False)
