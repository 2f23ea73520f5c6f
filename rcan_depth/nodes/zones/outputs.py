"""What `depth_zones` publishes of each frame: the gate's observation first, and all on demand."""

from __future__ import annotations

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import LaserScan, PointCloud2, Range
from std_msgs.msg import Float64, Header
from visualization_msgs.msg import MarkerArray

from rcan_depth.geometry import Mount
from rcan_depth.nodes import messages, runtime, tf
from rcan_depth.nodes.demand import Demand
from rcan_depth.nodes.drawing import marker_header
from rcan_depth.nodes.observation_message import observation_message, topic_of
from rcan_depth.nodes.zones.markers import zone_markers
from rcan_depth.sensors.depth.frame import Pixels
from rcan_depth.sensors.depth.frame_selector import FrameSelector
from rcan_depth.sensors.depth.front_end import Frame
from rcan_depth.sensors.depth.measurement import Measurement
from rcan_depth.sensors.depth.rays import level_frame_quaternion
from rcan_depth.settings.gate import Agent
from rcan_depth.settings.sensors import own_topic
from rcan_depth.settings.zones import ZonesSettings


class ZonesOutputs:
    """A further camera's topics lie under its name."""

    def __init__(self, node: Node, settings: ZonesSettings) -> None:
        def advertise(kind: Any, topic: str, depth: int = 10) -> Any:
            return runtime.advertise(node, kind, own_topic(settings, topic), depth)

        self._settings = settings
        self._observations = {
            range_image: runtime.advertise(
                node, PointCloud2, topic_of(settings.sensor, with_range_image=range_image)
            )
            for range_image in (False, True)
        }
        self._zones = advertise(LaserScan, 'depth/zones')
        self._zones_demand = Demand(node, self._zones)
        self._scan = advertise(LaserScan, 'depth/scan')
        self._nearest = advertise(Range, 'depth/nearest')
        self._markers = advertise(MarkerArray, 'depth/markers', 1)
        self._zones_message = LaserScan(range_max=settings.max_range_m)
        self._zones_message.header.frame_id = settings.output_frame

        kind = tf.message_type() if settings.publish_tf else None
        topics = tf.topics(node, 'tf_static') if kind else set()
        self._tf = [runtime.advertise(node, kind, topic, 1, latched=True) for topic in topics]
        self._broadcast: tuple[object, ...] = ()

        self._threshold_m = Agent().min_obstacle_m
        self._selector = FrameSelector(settings)
        latched = runtime.qos(1, latched=True)
        runtime.subscribe(node, Float64, 'safety/threshold', self._on_threshold, latched)

    def skips_unmeasured(self, now_s: float, stamp_ns: int, codes: Pixels, source: str) -> bool:
        """Pass over a frame if only the gate's map wants frames, and it cannot need this one."""
        wanting_all = (self._observations[False], self._scan, self._nearest, self._markers)
        return (
            self._observations[True].get_subscription_count() > 0
            and not any(publisher.get_subscription_count() for publisher in wanting_all)
            and not self._zones_demand.exists(now_s)
            and self._selector.skips_unmeasured(stamp_ns, codes, source)
        )

    def publish(self, image: Any, frame: Frame, source: str) -> None:
        """Publish what is wanted of a frame."""
        header = self._zones_message.header
        header.stamp = image.header.stamp
        for with_range_image, publisher in self._observations.items():
            if not publisher.get_subscription_count():
                continue
            if not with_range_image or self._selector.is_needed(frame, source):
                observation = frame.observation(with_range_image=with_range_image, source=source)
                publisher.publish(observation_message(header, observation))
        if frame.seen:
            self._publish_extras(header, frame.seen)

    def broadcast_frame(self, header: Header, mount: Mount) -> None:
        """Broadcast the level frame as a child of the image's, whenever the tilt changes."""
        link = (header.frame_id, mount.pitch_deg, mount.roll_deg)
        child = self._settings.output_frame
        if link != self._broadcast and header.frame_id not in {'', child}:
            self._broadcast = link
            for publisher in self._tf:
                transform = messages.static_transform(header, child, level_frame_quaternion(mount))
                publisher.publish(publisher.msg_type(transforms=[transform]))

    def _publish_extras(self, header: Header, seen: Measurement) -> None:
        settings, zones, fov_rad = self._settings, seen.zones, seen.camera.fov_rad
        if self._zones.get_subscription_count():
            self._zones.publish(messages.fill_zones(self._zones_message, zones, fov_rad))
        if self._scan.get_subscription_count():
            self._scan.publish(messages.scan_message(header, seen.scan, settings.max_range_m))
        if self._nearest.get_subscription_count() and not zones.blind(settings.min_valid_share):
            self._nearest.publish(
                messages.nearest_message(header, zones, fov_rad, settings.max_range_m)
            )
        if self._markers.get_subscription_count():
            markers = zone_markers(
                marker_header(settings),
                zones,
                camera=seen.mount.pose,
                blind=zones.blind(settings.min_valid_share),
                fov_rad=fov_rad,
                threshold_m=self._threshold_m,
                lifetime_s=settings.depth_timeout_s,
            )
            self._markers.publish(markers)

    def _on_threshold(self, threshold: Float64) -> None:
        self._threshold_m = self._selector.threshold_m = threshold.data
