"""The plain rclpy nodes that a user would write, and a relay that does nothing."""

import contextlib
import sys

import cv2
import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import String

from rcan_depth.bringup.executables import tune_process


def plain_zones(depth: np.ndarray) -> tuple[list[float], list[float]]:
    """Take a boolean mask per third."""
    width, ranges, shares = depth.shape[1], [], []
    for zone in np.split(depth, [width // 3, 2 * width // 3], axis=1):
        valid = zone[(zone > 0) & (zone < 65535)]
        ranges.append(float(valid.min()) / 1000 if valid.size else float('nan'))
        shares.append(valid.size / zone.size)
    return ranges, shares


def plain_overlay(depth: np.ndarray, color: np.ndarray, quality: int) -> bytes:
    """Map float metres to JET, blend where there is depth, and compress."""
    metres = depth.astype(np.float32) / 1000
    shade = (255 * (1 - np.clip((metres - 0.2) / 3.8, 0, 1))).astype(np.uint8)
    image = cv2.addWeighted(cv2.applyColorMap(shade, cv2.COLORMAP_JET), 0.45, color, 0.55, 0)
    image[depth == 0] = color[depth == 0]
    return cv2.imencode('.jpg', image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def zones(node: Node) -> None:
    """Publish the zones of each frame."""
    publisher = node.create_publisher(LaserScan, 'depth/zones', 10)

    def on_frame(image: Image) -> None:
        depth = np.frombuffer(image.data, np.uint16).reshape(image.height, image.width)
        ranges, shares = plain_zones(depth)
        publisher.publish(LaserScan(header=image.header, ranges=ranges, intensities=shares))

    node.create_subscription(Image, 'depth/image', on_frame, qos_profile_sensor_data)


def gate(node: Node) -> None:
    """Latch and send zero as soon as a zone is near. It has no watchdog and no audit."""
    publisher, latched = node.create_publisher(Twist, 'cmd_vel_out', 10), False

    def on_zones(message: LaserScan) -> None:
        nonlocal latched
        if min(message.ranges) < 0.3:
            latched = True
            publisher.publish(Twist())

    def on_clear(_: String) -> None:
        nonlocal latched
        latched = False

    def on_command(command: Twist) -> None:
        publisher.publish(Twist() if latched else command)

    node.create_subscription(LaserScan, 'depth/zones', on_zones, 10)
    node.create_subscription(String, 'safety/request', on_clear, 10)
    node.create_subscription(Twist, 'cmd_vel_in', on_command, 10)


def relay(node: Node) -> None:
    """Pass every command on."""
    publisher = node.create_publisher(Twist, 'cmd_vel_out', 10)
    node.create_subscription(Twist, 'cmd_vel_in', publisher.publish, 10)


if __name__ == '__main__':
    tune_process()  # or its cost depends on its luck with the allocator
    rclpy.init()
    plain = rclpy.create_node(f'plain_{sys.argv[1]}')
    {'zones': zones, 'gate': gate, 'relay': relay}[sys.argv[1]](plain)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(plain)
