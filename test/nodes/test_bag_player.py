"""The one player, which `demo --source` and `replay.launch.py` share."""

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Twist
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from support import bags
from support.frames import thirds
from support.waiting import wait_for

from rcan_depth.nodes.diagnostics import key_values
from rcan_depth.sensors.depth.frame import Intrinsics


def test_it_plays_the_inputs_alone_under_the_nodes_names_with_fresh_stamps(graph):
    messages, near = [], thirds(500, 500, 500)
    for topic, time_ns, image in bags.depth_messages([thirds(900, 900, 900)] * 30):
        lens = bags.camera_info(Intrinsics.from_fov(60, 48, 70), time_ns)
        each = {topic: image, '/r1/scan': bags.scan(time_ns, 3.0), '/cmd_vel': bags.twist(0.7)}
        each |= {'/rear/camera_info': lens, '/rear/image': bags.image(near, time_ns)}
        each['/cmd_vel_out'] = bags.twist(0.1)
        messages += [(name, time_ns, message) for name, message in each.items()]
    kinds = {'depth/image': Image, 'scan': LaserScan, 'cmd_vel_in': Twist, 'cmd_vel_out': Twist}
    kinds |= {'rear/image': Image, 'rear/camera_info': CameraInfo, 'clock': Clock}
    heard = {name: graph.listen(kind, name) for name, kind in kinds.items()}
    status = graph.advertise(DiagnosticStatus, 'safety/status')
    running = DiagnosticStatus(message='running', values=key_values({'cause': ''}))
    graph.repeat(lambda: status.publish(running))

    given = {'sensors.lidar.kind': 'scan', 'sensors.lidar.topic': 'scan'}
    given |= {'sensors.rear.kind': 'depth', 'sensors.rear.topic': 'rear/image'}
    bag = bags.write_bag(graph.folder / 'bag', messages)
    player = graph.start('bag_player', given | {'bag': str(bag)})
    wait_for(lambda: 'the recording has ended' in player.output)
    wait_for(lambda: [name for name in heard if not heard[name]] == ['cmd_vel_out'])
    scan = heard['scan'][-1]
    assert (scan.ranges[180], scan.header.frame_id) == (3.0, 'laser')
    assert abs(scan.header.stamp.sec - graph.node.get_clock().now().nanoseconds / 1e9) < 60
    assert abs(scan.header.stamp.sec - heard['clock'][-1].clock.sec) < 60
    assert (heard['cmd_vel_in'][-1].linear.x, heard['rear/camera_info'][-1].width) == (0.7, 60)
    assert heard['rear/image'][-1].data.tobytes() == near.tobytes()
    assert player.end() == 0
