"""The gate's state for each sensor: whether it can be trusted, and which way it faces."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.geometry import Footprint, Mount, Velocity
from rcan_depth.observation import MAIN, Observation, RangeImage
from rcan_depth.sensors.health.crop import Crop
from rcan_depth.sensors.health.freshness import Freshness
from rcan_depth.sensors.health.senders import Senders
from rcan_depth.sensors.ranging.front_end import SwitchReading
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.kinds import KINDS
from rcan_depth.settings.shared import Sensor as SensorSettings
from rcan_depth.zones import Zones, threshold_cm

NO_CAMERA_HINT = 'if the robot has no depth camera, launch with camera:=none'
_FLAP_S = 1.0
_BORDER_RAD, _BORDER_M = math.radians(12), 0.5  # the side of a pitched image spans some bearings
_OPEN_SPACE_HINT = ' (if nothing is in its range, set its open_space)'


class Sensor:
    """One sensor. An untrusted observation can stop the robot, but never release it."""

    def __init__(self, settings: GateSettings, own: SensorSettings | None = None) -> None:
        self.name = own.name if own else MAIN
        self.label = f'sensor {own.name}' if own else 'depth'
        self.mount, self.min_range_m = (own or settings).mount, (own or settings).camera_min_range_m
        self.is_enabled = own.enabled if own else True
        timeout_s = (own and own.timeout_s) or settings.depth_timeout_s
        self.freshness = Freshness(settings, timeout_s=timeout_s, subject=self.name or 'depth')
        self.senders = Senders(timeout_s)
        self.range_image: RangeImage | None = None
        self.zones: Zones | None = None
        self.nearest_cm: float = math.inf
        self.half_view_rad = math.radians((own or settings).camera_fov_deg) / 2
        self.blind_zones: set[str] = set()  # of the last frame that had any
        self.is_refreshing = False
        self._kind = own.kind if own else 'depth'
        self._crop = Crop()
        self._least_lag_s = math.inf
        self._aim()
        # Before its first message, a lidar, a cloud or a sensor without TF may face any way.
        is_placed = self.mount != Mount() or not settings.base_frame
        if own and (KINDS[own.kind].may_face_any_way or not is_placed):
            self._half_span_rad = math.pi
        self._min_valid_share = settings.min_valid_share
        self._fault = self._blindness = self._last_blindness = ''
        self._blinded_s = self._flickers_until_s = -math.inf

    def receive(self, now: Now, seen: Observation) -> None:
        """Take in an observation. A main camera's scan without zones adds to its last frame."""
        is_own = self.senders.hear(now.s, seen.source)
        if self.name == MAIN and not (seen.zones or seen.fault):
            self.is_refreshing &= is_own
        else:
            self.is_refreshing = is_own and self.freshness.receive(now.s, seen.stamp_ns, now.ros_ns)
            self._fault = seen.fault if is_own else self._fault
            self.is_refreshing &= not seen.fault
            self._judge(now.s, seen)
        if self.is_refreshing:
            self.mount, self.range_image = seen.mount, seen.range_image
            if seen.range_image and self._kind == 'scan':
                self.range_image = self._crop.apply(seen.range_image)
            self._least_lag_s = min(self._least_lag_s, self.freshness.lag_s)
            self.half_view_rad = seen.fov_rad / 2 or self.half_view_rad
            if seen.zones or not self._blindness:  # an empty cloud does not say where it looks
                self._aim()

    @property
    def age_s(self) -> float:
        """How long before its arrival the last view began. Some lidars stamp a scan's end."""
        sweep_s = abs(self.range_image.sweep_s) if self.range_image else 0.0
        is_end_stamped = self._least_lag_s < 0.9 * sweep_s
        return self.freshness.lag_s + (sweep_s if is_end_stamped else 0.0)

    @property
    def watches_a_flank(self) -> bool:
        """Whether it faces a side, to which the body swings when it turns."""
        return self.faces(1j) or self.faces(-1j)

    def why_stale(self, now_s: float) -> str:
        """Return why it is stale, or '' if it is fresh or disabled."""
        if not self.is_enabled:
            return ''
        if conflict := self.senders.why_in_doubt(now_s):
            return f'{self.label}: {conflict}'
        stale = self.freshness.why_stale(now_s)
        return f'{self.label}: {self._fault}' if self._fault and not stale else stale

    def why_blind(self, now_s: float) -> str:
        """Return why it is blind, or ''. While blind frames keep recurring, all count as blind."""
        if not self.is_enabled:
            return ''
        if now_s < self._flickers_until_s:
            return f'{self._last_blindness} in some frames, as with an emitter that alternates'
        return self._blindness

    def faces(self, way: complex, at_least_rad: float = 0.0) -> bool:
        """Whether a direction is in its view, widened to `at_least_rad` on each side."""
        half_rad = max(self._half_span_rad, at_least_rad)
        return self.is_enabled and way != 0 and abs(cmath.phase(way / self.facing)) <= half_rad

    def sees(self, way: complex) -> bool:
        """Whether it faces a direction, and that is not cropped from its scans."""
        return self.faces(way) and not self._crop.hides(cmath.phase(way) - self._yaw_rad)

    def ahead_m(self, way: complex) -> float:
        """Return how far it sits from the turning centre in a direction."""
        return (self.mount.x_m * way.real + self.mount.y_m * way.imag) / abs(way)

    def is_approached_by(self, command: Velocity) -> bool:
        """Whether a command moves the robot toward what this sensor faces."""
        return self.faces(command.linear, math.pi / 2 - 1e-9)

    def _aim(self) -> None:
        """Find the middle of its view, as a direction in the robot's frame, and half its width."""
        middle_rad, self._half_span_rad = 0.0, self.half_view_rad
        if self.range_image and self.name != MAIN:
            count, step_rad = len(self.range_image.top), self.range_image.increment_rad
            middle_rad = self.range_image.angle_min_rad + step_rad * (count - 1) / 2
            self._half_span_rad = step_rad * (count + 1) / 2
        self._yaw_rad = math.radians(self.mount.yaw_deg)
        self.facing = cmath.rect(1, self._yaw_rad + middle_rad)

    def _judge(self, now_s: float, seen: Observation) -> None:
        blindness, nearest_cm = '', math.inf
        if seen.zones:
            self.zones = seen.zones
            nearest_cm = math.inf if (cm := seen.zones.nearest_cm) is None else cm
            if blind := seen.zones.blind(self._min_valid_share):
                blindness = f'too few depth pixels in {" and ".join(blind)}'
                self.blind_zones = {*blind, *(() if self.is_refreshing else self.blind_zones)}
        elif seen.range_image and np.isnan(seen.range_image.ranges_m).all():
            blindness = 'no valid reading' + (_OPEN_SPACE_HINT if self._kind == 'scan' else '')
        if not self.is_refreshing:
            nearest_cm, blindness = min(nearest_cm, self.nearest_cm), blindness or self._blindness
        if blindness and not self._blindness:
            if (period_s := now_s - self._blinded_s) < _FLAP_S:
                self._flickers_until_s = now_s + 2.5 * period_s
            self._blinded_s = now_s
        self._blindness, self.nearest_cm = blindness, nearest_cm
        self._last_blindness = blindness or self._last_blindness


class Camera(Sensor):
    """The main camera, whose zones are compared with RCAN's obstacle threshold."""

    def __init__(self, settings: GateSettings) -> None:
        super().__init__(settings)
        self.threshold_m = settings.agent.min_obstacle_m
        self.is_fitted = settings.depth_enabled
        self._has_company = bool(settings.sensors)
        self._near_s = -math.inf

    def receive(self, now: Now, seen: Observation) -> None:
        """Take in a frame, unless the robot is said to have no camera."""
        if self.is_fitted:
            super().receive(now, seen)
            self._near_s = now.s if self.is_near() else self._near_s

    def why_stale(self, now_s: float) -> str:
        """Return why it is stale, or '' if it is fresh or the robot has no camera."""
        why = super().why_stale(now_s) if self.is_fitted else ''
        may_be_absent = self._has_company and self.freshness.is_unheard
        return f'{why}; {NO_CAMERA_HINT}' if why and may_be_absent else why

    @property
    def sees_border(self) -> bool:
        """Whether a side of the image shows something near, and the beams just within do not."""
        if not self.range_image:
            return False
        ranges_m = self.range_image.nearest_m
        count = math.ceil(_BORDER_RAD / self.range_image.increment_rad)
        return any(
            np.fmin.reduce(side[:count]) < _BORDER_M < np.fmin.reduce(side[count:][:count]) / 2
            for side in (ranges_m, ranges_m[::-1])
            if len(side) > count
        )

    def is_near(self, margin_m: float = 0.0) -> bool:
        """Whether a zone is under the threshold plus a margin, in RCAN's whole centimetres."""
        return self.nearest_cm < threshold_cm(self.threshold_m + margin_m)

    def is_blocked(self, now_s: float, margin_m: float) -> bool:
        """Whether the way is blind or blocked, counting a reading that flaps about the limit."""
        is_flapping = self.is_near(margin_m) and now_s - self._near_s < _FLAP_S
        return bool(self.is_near() or self.why_blind(now_s) or is_flapping)

    def is_free(self, now_s: float, margin_m: float) -> bool:
        """Whether every zone is known to be this far beyond the threshold."""
        return not (self.is_near(margin_m) or self.why_blind(now_s) or self.why_stale(now_s))

    def describe_obstacle(self) -> str:
        """Say what is too near."""
        return f'obstacle at {self.nearest_cm} cm, under the {self.threshold_m * 100:g} cm limit'


class Switch(Sensor):
    """A bumper or a cliff sensor. `facing` is the body's outward normal at its position."""

    def __init__(self, settings: GateSettings, own: SensorSettings) -> None:
        self._body: Footprint = settings.robot.shape()
        self.cause = KINDS[own.kind].stops_for
        super().__init__(settings, own)
        self.is_triggered = False
        self.approach = 0j  # the direction in which it moved as it was triggered, if it did
        self._sends_only_changes = not own.timeout_s

    def receive(self, now: Now, seen: Observation) -> None:
        """Take in a reading. Any reading can trigger it, but only a trusted one releases it."""
        super().receive(now, replace(seen, stamp_ns=0) if self._sends_only_changes else seen)
        if isinstance(seen, SwitchReading) and (seen.is_triggered or self.is_refreshing):
            self.is_triggered = seen.is_triggered

    def why_stale(self, now_s: float) -> str:
        """Return the reason, or ''. Silence is no fault in a switch that sends only changes."""
        if self._sends_only_changes:
            return f'{self.label}: {self._fault}' if self._fault and self.is_enabled else ''
        return super().why_stale(now_s)

    def faces(self, way: complex, at_least_rad: float = 0.0) -> bool:
        """Return False. A switch cannot look ahead, so it makes no direction safe at speed."""
        return False

    def is_approached_by(self, command: Velocity) -> bool:
        """Whether a command moves the robot toward its side, or any way if that is unknown."""
        if self.freshness.is_unheard and self._half_span_rad == math.pi:
            return command.linear != 0
        # A cliff sensor near a side also guards the wheel behind it.
        leads_a_wheel = self.cause == 'drop' and command.x != 0 and command.x * self.mount.x_m >= 0
        return leads_a_wheel or (command.linear / self.facing).real > 1e-9

    def way_at(self, velocity: Velocity) -> complex:
        """Return the velocity of the switch's position, in the robot's frame."""
        return velocity.linear + 1j * velocity.yaw * self.mount.pose.place

    def _aim(self) -> None:
        place, self._half_span_rad = self.mount.pose.place, 0.0
        self._yaw_rad = math.radians(self.mount.yaw_deg)
        self.facing = cmath.rect(1, self._yaw_rad)
        # Take the direction from the outline, unless a bumper has a yaw. A yaw of 0 usually means
        # that none was given, and a cliff sensor looks straight down.
        if place and not (self._yaw_rad and self.cause == 'bumper'):
            rim, outward = self._body.rim
            # At a corner the front or the rear wins, since that is how most robots drive.
            nearest = (np.abs(rim - place) - 0.02 * np.abs(np.cos(np.angle(outward)))).argmin()
            self.facing = complex(outward[nearest] / abs(outward[nearest]))


class Sensors:
    """The main camera and all further sensors."""

    def __init__(self, settings: GateSettings) -> None:
        self.camera = Camera(settings)
        self.further = [
            Switch(settings, own) if own.is_switch else Sensor(settings, own)
            for own in settings.sensors
        ]
        self.switches = [sensor for sensor in self.further if isinstance(sensor, Switch)]
        self._by_name = {sensor.name: sensor for sensor in (self.camera, *self.further)}
        self._working: set[str] = set()

    def __getitem__(self, name: str) -> Sensor:
        return self._by_name[name]

    def __iter__(self) -> Iterator[Sensor]:
        return iter([self.camera, *self.further] if self.camera.is_fitted else [*self.further])

    def configure(self, settings: GateSettings) -> list[str]:
        """Take in which sensors are enabled. Return the names of those that no longer are."""
        were_enabled = [sensor for sensor in self.further if sensor.is_enabled]
        for own in settings.sensors:
            self[own.name].is_enabled = own.enabled
        return [sensor.name for sensor in were_enabled if not sensor.is_enabled]

    def why_lost(self, sensor: Sensor, now_s: float) -> str:
        """Say why a sensor sees nothing now, or ''."""
        blind = sensor.why_blind(now_s)
        return sensor.why_stale(now_s) or (blind and f'{sensor.label}: {blind}')

    def working(self, now_s: float) -> list[Sensor]:
        """List the sensors that are enabled, fresh and not blind."""
        return [each for each in self if each.is_enabled and not self.why_lost(each, now_s)]

    def newly_lost(self, now_s: float) -> dict[str, str]:
        """Return the reason for each additional sensor that has failed since the last call."""
        lost = {}
        for sensor in self.further:
            why = self.why_lost(sensor, now_s)
            if why and sensor.name in self._working:
                lost[sensor.name] = why
            if why or not sensor.is_enabled:
                self._working.discard(sensor.name)
            else:
                self._working.add(sensor.name)
        return lost
