"""Parameters of `safety_gate`."""

from dataclasses import dataclass
from typing import Any

from rcan_depth.errors import InputError
from rcan_depth.settings.fields import MAX_FIELDS, Field
from rcan_depth.settings.live import LIVE, THRESHOLD, is_live
from rcan_depth.settings.schema import build, measured, named, setting, values_of
from rcan_depth.settings.shared import TOPIC, GeometrySettings

__all__ = ['LIVE', 'THRESHOLD', 'Braking', 'GateSettings', 'default_threshold_m']

REVISION_S = 0.1  # the time within which the gate updates its output, unless it is overloaded
_VISIBLE_BAND_M = 0.1


@dataclass(frozen=True)
class Agent:
    """The one setting that RCAN §12 names."""

    min_obstacle_m: float = setting(
        0.3,
        'Anything nearer to the camera stops the robot. The default is at least 0.1 m beyond '
        '`camera_min_range_m`. Can be set live',
        (0.05, 5),
    )


def default_threshold_m(camera_min_range_m: Any) -> float:
    """Return a stop threshold far enough beyond the camera's minimum range to be measurable."""
    least_m = build(GeometrySettings, {'camera_min_range_m': camera_min_range_m}).camera_min_range_m
    return min(max(Agent().min_obstacle_m, round(least_m + _VISIBLE_BAND_M, 6)), 5.0)


@dataclass(frozen=True)
class Blind:
    """Speed limits that apply while a zone is blind."""

    speed_mps: float = setting(0.1, 'Top reversing or sideways speed while blind', (0, 2))
    turn_radps: float = setting(0.3, 'Top turning speed while blind', (0, 5))


@dataclass(frozen=True)
class Protective:
    """When a protective stop ends."""

    hysteresis_m: float = setting(
        0.05,
        'How far beyond the threshold an obstacle must be for the way to count as free',
        (0.02, 1),
    )
    hold_s: float = setting(1.0, 'How long the way must stay free before the stop ends', (0.1, 60))


@dataclass(frozen=True)
class Retreat:
    """Backing away from an obstacle."""

    speed_mps: float = setting(0.1, 'Top speed of a retreat', (0.01, 0.5))
    distance_m: float = setting(0.5, 'A longer retreat latches the e-stop', (0.01, 2))


@dataclass(frozen=True)
class Creep:
    """Docking with the obstacle checks suspended."""

    speed_mps: float = setting(0.05, 'Top speed while creeping', (0.01, 0.25))
    turn_radps: float = setting(0.2, 'Top turning speed while creeping', (0, 1))
    duration_s: float = setting(20.0, 'Creep ends by itself after this time', (0.1, 300))


@dataclass(frozen=True)
class Braking:
    """Speed limiting by stopping distance. The numeric parameters can be set live."""

    enabled: bool = setting(
        False, 'Check the whole footprint against the obstacle map, and slow down in time to stop'
    )
    deceleration_mps2: float = setting(1.0, 'Worst-case deceleration of the base', (0.05, 20))
    turn_deceleration_radps2: float = setting(
        2.0, 'Worst-case angular deceleration of the base', (0.05, 50)
    )
    delay_s: float = setting(0.1, 'Delay from a command until the wheels respond', (0, 2))
    margin_m: float = setting(0.1, 'Clearance to an obstacle when the robot has stopped', (0, 2))
    side_margin_m: float = setting(0.03, 'Clearance to obstacles beside the path', (0, 1))
    slow_mps: float = setting(
        0.0, 'Top speed in directions that no sensor covers; 0 is off', (0, 5)
    )
    learn: bool = setting(
        False, 'Measure how the base brakes, and use the result if it is worse than configured'
    )
    # The time until the gate can next lower its output. It adds to the base's delay.
    revision_s: float = measured(REVISION_S)


@dataclass(frozen=True)
class Assist:
    """The steering assist, which steers around obstacles that would stop the robot."""

    max_deg: float = setting(
        0.0,
        'How far the assist may steer from the commanded direction; 0 is off. Can be set live',
        (0, 60),
    )


@dataclass(frozen=True)
class Audit:
    """The audit trail."""

    path: str = setting('', 'Path of the audit log; by default one per namespace under `$ROS_HOME`')
    key_file: str = setting('', 'File with the HMAC key; or set `RCAN_AUDIT_KEY`')
    max_file_kb: int = setting(4096, 'The log is rotated at this size', (16, 1_000_000))
    max_files: int = setting(16, 'Files kept, the current one included', (2, 1000))
    commands: str = setting('counts', 'How commands are recorded', choices=('counts', 'each'))
    count_period_s: float = setting(60.0, 'How often counts are recorded', (0.1, 3600))


@dataclass(frozen=True)
class GateSettings(GeometrySettings):
    """Everything that `safety_gate` reads."""

    agent: Agent = Agent()
    input_stamped: bool = setting(False, '`cmd_vel_in` is TwistStamped')
    output_stamped: bool = setting(False, '`cmd_vel_out` is TwistStamped')
    cmd_timeout_s: float = setting(0.5, 'A command expires after this time', (0.05, 10))
    max_linear_speed_mps: float = setting(0.0, 'Speed cap; 0 is off. Can be set live', (0, 50))
    max_angular_speed_radps: float = setting(
        0.0, 'Turning speed cap; 0 is off. Can be set live', (0, 50)
    )
    obstacle_stop: str = setting(
        'latch',
        'Response to an obstacle: latch the e-stop, stop until it has gone, '
        'or stop only if it is in the path',
        choices=('latch', 'protective', 'path'),
    )
    resume_needs_idle: bool = setting(
        False, 'After a clear or RESUME, wait for a zero command or a pause'
    )
    allow_retreat: bool = setting(False, 'Let the robot back away from what stopped it')
    allow_creep: bool = setting(False, 'Let `safety/creep` suspend the obstacle checks')
    latch_after_crash: bool = setting(
        True, 'Start with the e-stop latched after a crash, unless rebooted'
    )
    footprint_topic: str = setting(
        '', 'A PolygonStamped that sets `robot.footprint`', form=('a topic name', TOPIC.fullmatch)
    )
    map_pose_topic: str = setting(
        '',
        "A PoseWithCovarianceStamped, as from AMCL, for each stop's place on the map",
        form=('a topic name', TOPIC.fullmatch),
    )
    blind: Blind = Blind()
    protective: Protective = Protective()
    retreat: Retreat = Retreat()
    creep: Creep = Creep()
    braking: Braking = Braking()
    assist: Assist = Assist()
    audit: Audit = Audit()
    fields: tuple[Field, ...] = named(Field)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.obstacle_stop == 'path' and not self.braking.enabled:
            raise InputError('obstacle_stop: path needs braking.enabled, or nothing would stop')
        if self.assist.max_deg and not self.braking.enabled:
            raise InputError('assist.max_deg needs braking.enabled, or a preset')
        if self.fields and not self.braking.enabled:
            raise InputError(f'fields.{self.fields[0].name} needs braking.enabled, or a preset')
        if len(self.fields) > MAX_FIELDS:
            raise InputError(f'there may be at most {MAX_FIELDS} fields, not {len(self.fields)}')

    def start_notes(self) -> list[str]:
        """Return warnings about these settings, to be logged at startup."""
        notes = {
            'obstacle_stop is path, which departs from RCAN §12.5: the threshold slows the robot, '
            'and only what is in its path stops it': self.obstacle_stop == 'path',
            'creep without allow_retreat: a robot can undock after its creep, but stays latched '
            'if the gate restarts at the dock': self.allow_creep
            and not self.allow_retreat
            and self.obstacle_stop == 'latch',
        }
        body, margin_m = self.robot.shape(), self.braking.margin_m
        of_fields = [note for field in self.fields for note in field.notes(body, margin_m)]
        return [note for note, applies in notes.items() if applies] + of_fields

    def live_values(self) -> dict[str, Any]:
        """List the parameters that can be set while running."""
        return {name: value for name, value in values_of(self).items() if is_live(name)}

    def with_live_values(self, values: dict[str, Any]) -> 'GateSettings':
        """Return a copy with these values changed. Raise InputError for an invalid one."""
        return build(GateSettings, values_of(self) | values)

    @property
    def departures(self) -> list[str]:
        """The enabled features that deviate from RCAN §12.5."""
        active = {
            'protective': self.obstacle_stop == 'protective',
            'path': self.obstacle_stop == 'path',
            'retreat': self.allow_retreat,
            'creep': self.allow_creep,
            'assist': self.assist.max_deg > 0,
            **{f'ignore field {f.name}': f.enabled for f in self.fields if f.action == 'ignore'},
        }
        return [name for name, on in active.items() if on]
