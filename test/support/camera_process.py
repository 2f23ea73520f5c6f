"""A camera in a process of its own, for tests that kill it."""

import contextlib
import time

import numpy as np
import rclpy
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from rcan_depth.nodes.messages import image_message

rclpy.init()
node = rclpy.create_node('camera')
publisher = node.create_publisher(Image, 'depth/image', 1)
with contextlib.suppress(KeyboardInterrupt):
    while rclpy.ok():
        header = Header(stamp=node.get_clock().now().to_msg())
        publisher.publish(image_message(header, np.full((48, 60), 2000, np.uint16), '16UC1'))
        time.sleep(0.05)
