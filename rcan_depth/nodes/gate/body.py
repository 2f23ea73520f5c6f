"""Reads the robot's footprint from a topic, and publishes live values for the camera nodes."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import PolygonStamped
from nav_msgs import msg
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from std_msgs.msg import Float64

from rcan_depth.errors import InputError, printable
from rcan_depth.gate.outline import Outlines
from rcan_depth.gate.outline_envelope import OutlineEnvelope
from rcan_depth.geometry import MAX_CORNERS, Footprint, Odometry
from rcan_depth.nodes import runtime
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.live import FOOTPRINT
from rcan_depth.zones import stamp_ns_of

_BODY_FRAMES = ('', 'base_link', 'base_footprint')
_RETRY_S = 5.0  # retry slowly, since each refusal writes an audit record


class GateBody:
    """Sets `robot.footprint` as a parameter, so that it is audited and saved like any other."""

    def __init__(
        self, node: Node, settings: GateSettings, configure: Callable[[GateSettings], None]
    ) -> None:
        self._node, self._configured, self._configure = node, settings, configure
        self._in_force: GateSettings | None = None
        self._height = runtime.advertise(node, Float64, 'safety/height', 1, latched=True)
        self._threshold = runtime.advertise(node, Float64, 'safety/threshold', 1, latched=True)
        self._envelope, self._exact = OutlineEnvelope(), ''  # the outline that is wanted
        self._outlines, self._frames = Outlines(), ('', '')  # odometry's frame, and its child frame
        self._shape = settings.robot.footprint, settings.robot.shape()
        self._waiting: PolygonStamped | None = None
        self._fault, self._retry_s = 'nothing has come yet', -math.inf
        self._latched: runtime.LatchedOnDemand | None = None
        if topic := settings.footprint_topic:
            runtime.subscribe(node, PolygonStamped, topic, self._on_polygon)
            self._latched = runtime.LatchedOnDemand(node, PolygonStamped, topic, self._on_polygon)

    def follow(self, in_force: GateSettings) -> None:
        """Pass on a change to all that read sensors. Call this between spins."""
        if in_force is not self._in_force:
            self._in_force, height_m = in_force, in_force.robot.height_m
            self._configure(in_force)
            is_set = height_m != self._configured.robot.height_m
            self._height.publish(Float64(data=height_m if is_set else math.nan))
            self._threshold.publish(Float64(data=in_force.agent.min_obstacle_m))

    def locate(self, odometry: Odometry, serialised: bytes) -> None:
        """Take in odometry."""
        if self._configured.footprint_topic:
            self._outlines.locate(odometry)
            if not self._frames[0]:
                message = deserialize_message(serialised, msg.Odometry)
                self._frames = (
                    message.header.frame_id.lstrip('/'),
                    message.child_frame_id.lstrip('/'),
                )

    def do_chores(self, now_s: float) -> None:
        """Check for new publishers, and retry a postponed polygon. Call this between spins."""
        if self._latched:
            self._latched.update(now_s)
        if self._waiting:
            self._on_polygon(self._waiting)
        elif self._exact and now_s >= self._retry_s:
            with contextlib.suppress(InputError):  # it is tried again
                self._set_outline(now_s)

    def warnings(self) -> list[str]:
        """Say why the topic does not set the outline."""
        topic = self._configured.footprint_topic
        return (
            [printable(f'footprint_topic {topic}: {self._fault}')] if topic and self._fault else []
        )

    def _on_polygon(self, message: PolygonStamped) -> None:
        self._waiting, now_s = message, time.monotonic()
        try:
            self._exact = self._value_of(message)
            if self._exact:
                if now_s < self._retry_s:
                    return
                self._set_outline(now_s)
        except InputError as error:
            self._fault = f'{error}; the outline stays as it was'
            self._waiting = message if not self._frames[0] or now_s < self._retry_s else None
        else:
            self._fault, self._waiting = '', None

    def _set_outline(self, now_s: float) -> None:
        if not (text := self._envelope.choose(now_s, self._exact, self._wanted())):
            return
        [result] = self._node.set_parameters([Parameter(FOOTPRINT, value=text)])
        if not result.successful:
            self._retry_s = now_s + _RETRY_S
            raise InputError(result.reason)
        if text == self._exact:
            self._exact = ''

    def _value_of(self, message: PolygonStamped) -> str:
        points, frame = message.polygon.points, message.header.frame_id.lstrip('/')
        if not 3 <= len(points) <= MAX_CORNERS:
            raise InputError(f'a polygon needs 3 to {MAX_CORNERS} corners, not {len(points)}')
        corners = np.array([complex(point.x, point.y) for point in points])
        if not np.isfinite(corners).all():
            raise InputError('a corner is NaN or infinite')
        odometry, child = self._frames
        if frame in {child, self._configured.base_frame} or frame.split('/')[-1] in _BODY_FRAMES:
            return self._outlines.of_robot(corners, self._wanted())
        if frame == odometry:
            return self._outlines.of_odometry(corners, stamp_ns_of(message), self._wanted())
        known = f"odometry's, {odometry}" if odometry else "odometry's, of which none has come"
        raise InputError(
            f"its frame {frame:.80} is neither the robot's nor {known}; "
            "of Nav2's, take the local costmap's"
        )

    def _wanted(self) -> Footprint:
        """Return the outline that was last set, which may still be on its way to the disk."""
        if (text := self._node.get_parameter(FOOTPRINT).value) != self._shape[0]:
            self._shape = text, self._configured.with_live_values({FOOTPRINT: text}).robot.shape()
        return self._shape[1]
