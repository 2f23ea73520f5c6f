"""An agent that reads the zones over HTTP and drives through the gate. Give it the bridge's URL."""

import contextlib
import json
import os
import sys
import time
from urllib.request import Request, urlopen

import rclpy
from geometry_msgs.msg import Twist

headers = {'Authorization': f'Bearer {os.environ.get("RCAN_BRIDGE_VIEWER_TOKEN", "")}'}
request = Request(f'{sys.argv[1]}/api/depth/obstacles', headers=headers)


def decide(zones: dict) -> Twist:
    """Go ahead while there is room, else turn toward it. Without a full view, stand still."""
    command = Twist()
    if zones['available'] and 'blind' not in zones:
        if zones['nearest_cm'] > 70:
            command.linear.x = 0.3
        else:
            command.angular.z = 0.6 if zones['left_cm'] > zones['right_cm'] else -0.6
    return command


rclpy.init()
publisher = rclpy.create_node('http_agent').create_publisher(Twist, 'cmd_vel_in', 1)
with contextlib.suppress(KeyboardInterrupt):
    while rclpy.ok():  # if this fails or hangs, the gate's command timeout stops the robot
        with urlopen(request, timeout=5) as response:
            publisher.publish(decide(json.load(response)))
        time.sleep(0.1)
