"""The gate's output to the base."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from rcan_depth.clock import Now
from rcan_depth.errors import InputError
from rcan_depth.geometry import ZERO, Velocity
from rcan_depth.nodes.messages import twist_message
from rcan_depth.nodes.runtime import advertise
from rcan_depth.zones import stamp_ns_of

_ZERO_TWIST = twist_message(ZERO)
_LATE_STAMP_S = 0.3
_WARN_FOR_S = 5.0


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
        self._asked: tuple[Any, Velocity | None] = (None, None)
        self._last_stamp_ns = 0
        self._late_until_s = -math.inf

    def send(self, velocity: Velocity) -> None:
        """Publish a velocity. The answer to a command keeps its header."""
        command, asked = self._asked
        if velocity == asked:
            twist = getattr(command, 'twist', command)
        else:
            twist = _ZERO_TWIST if velocity == ZERO else twist_message(velocity)
        self._publish(twist, getattr(command, 'header', None))

    @contextlib.contextmanager
    def answering(self, command: Any, velocity: Velocity, now: Now) -> Iterator[None]:
        """Within this context, treat each output as the answer to this command message."""
        self._asked = (command, velocity)
        if self._stamped and hasattr(command, 'header'):
            self._check_clock(stamp_ns_of(command), now)
        try:
            yield
        finally:
            self._asked = (None, None)

    def warnings(self) -> Iterator[str]:
        """Name what may make the base ignore the gate."""
        if time.monotonic() < self._late_until_s:
            yield (
                f'commands are stamped over {_LATE_STAMP_S:g} s behind this clock, and a base '
                'such as diff_drive_controller drops old ones; synchronise the clocks, or check '
                'use_sim_time'
            )

    def _check_clock(self, stamp_ns: int, now: Now) -> None:
        """Note whether the commander's clock is behind. Only stamps that advance can show that.

        Nav2's velocity smoother repeats its last stamp for a while after each goal.
        """
        if 0 < self._last_stamp_ns < stamp_ns:
            is_late = now.age_s(stamp_ns) > _LATE_STAMP_S
            self._late_until_s = time.monotonic() + _WARN_FOR_S if is_late else -math.inf
        self._last_stamp_ns = stamp_ns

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
