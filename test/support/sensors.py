"""A lidar on the graph, and TF links."""

import math

from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import LaserScan

OPTICAL = (-90, 0, -90)


def link(parent, child, xyz=(0, 0, 0), rpy_deg=(0, 0, 0), sec=0):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp.sec = parent, sec
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = map(float, xyz)
    turn.x, turn.y, turn.z, turn.w = Rotation.from_euler('xyz', rpy_deg, True).as_quat().tolist()
    return message


class Lidar:
    """Publishes `ranges`, anticlockwise from straight ahead, until that is set to None."""

    def __init__(self, graph, topic='scan'):
        self.ranges = [3.0] * 360
        self.stamp = lambda: graph.node.get_clock().now().to_msg()
        self._publisher = graph.advertise(LaserScan, topic, reliable=False)
        graph.repeat(self._publish, 0.1)

    def _publish(self):
        if (ranges := self.ranges) is not None:
            scan = LaserScan(angle_increment=math.tau / len(ranges), range_max=8.0, ranges=ranges)
            scan.header.stamp, scan.header.frame_id = self.stamp(), 'laser'
            self._publisher.publish(scan)
