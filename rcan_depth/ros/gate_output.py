"""The gate's output to the base."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from rcan_depth.errors import InputError
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.ros.messages import twist_message
from rcan_depth.ros.runtime import advertise

_ZERO_TWIST = twist_message(ZERO)


class GateOutput:
    """Publishes `cmd_vel_out` in the type that the base wants."""

    def __init__(self, node: Node, *, stamped: bool) -> None:
        topic = node.resolve_topic_name('cmd_vel_out')
        if topic == node.resolve_topic_name('cmd_vel_in'):
            raise InputError(
                f'cmd_vel_in and cmd_vel_out are both {topic}: the gate would feed itself'
            )
        self._clock = node.get_clock()
        self._stamped = stamped
        self._frame_id = ''
        self._publisher = advertise(node, TwistStamped if stamped else Twist, 'cmd_vel_out')

    def send(self, velocity: Velocity) -> None:
        """Publish a velocity of the gate's own."""
        self._publish(_ZERO_TWIST if velocity == ZERO else twist_message(velocity), None)

    def answer(self, command: Any, output: Velocity, *, unchanged: bool) -> None:
        """Publish the answer to a command, which keeps its header."""
        twist = getattr(command, 'twist', command) if unchanged else twist_message(output)
        self._publish(twist, getattr(command, 'header', None))

    def _publish(self, twist: Twist, header: Any) -> None:
        if not self._stamped:
            self._publisher.publish(twist)
        elif header:
            self._frame_id = header.frame_id
            self._publisher.publish(TwistStamped(header=header, twist=twist))
        else:
            message = TwistStamped(twist=twist)
            message.header.stamp = self._clock.now().to_msg()
            message.header.frame_id = self._frame_id
            self._publisher.publish(message)
