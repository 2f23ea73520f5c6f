"""Replays a recording with one set of parameters, and notes what the gate allowed."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.collision.stopping import horizon_s
from rcan_depth.errors import InputError
from rcan_depth.geometry import ZERO, Footprint, Points, Pose, Velocity
from rcan_depth.replay.playback import Playback
from rcan_depth.replay.recordings.recording import Recording
from rcan_depth.replay.recordings.sources import open_recording
from rcan_depth.replay.run import Options, Run
from rcan_depth.replay.stops import Stop
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import resolve
from rcan_depth.settings.zones import ZonesSettings

Parameters = Mapping[str, Mapping[str, Any]]  # by node
SAMPLE_S = 0.1
_SAMPLES_PER_TRIAL = 5
# A careful drive never comes close enough to an obstacle to test the safety margins. So the gate is
# also asked how much of each of these commands it would allow.
TRIAL_COMMANDS = {
    'straight on': Velocity(x=1.0),
    'a gentle left curve': Velocity(x=1.0, yaw=0.7),
    'a gentle right curve': Velocity(x=1.0, yaw=-0.7),
    'a tight left curve': Velocity(x=1.0, yaw=2.0),
    'a tight right curve': Velocity(x=1.0, yaw=-2.0),
    'a left spin': Velocity(yaw=1.0),
    'a right spin': Velocity(yaw=-1.0),
    'reversing': Velocity(x=-0.5),
}
RECORDED_COMMAND = 'the recorded command'
MAX_CLEARANCE_M = 0.3  # larger clearances are reported as this value
_PATH_STEPS = 8


class Sample(NamedTuple):
    """The gate's output at one moment."""

    allowed: Velocity
    cause: str
    pose: Pose | None  # by the recording's odometry
    clearances_m: dict[str, float]  # by command name; empty if this sample ran no trial commands


@dataclass
class Behaviour:
    """The result of one replay. Samples are keyed by their time, in steps of `SAMPLE_S`."""

    stops: list[Stop] = field(default_factory=list)
    samples: dict[int, Sample] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    error: str = ''


def observe(
    source: Path,
    parameters: Parameters,
    reference: Parameters,
    topics: Mapping[str, str | None],
    options: Options,
    on_progress: Callable[[float], None],
) -> Behaviour:
    """Replay a recording with `parameters`.

    Clearances are calculated with the footprint and braking of `reference`. Two replays with the
    same reference therefore describe the same physical robot.
    """
    given = {**parameters['depth_zones'], **parameters['safety_gate']}
    try:
        with open_recording(source, topics, given) as recording:
            return _play(recording, parameters, reference, options, on_progress)
    except InputError as error:
        return Behaviour(error=str(error))
    except OSError as error:
        return Behaviour(error=f'{error.filename or source}: {error.strerror}')


def _play(
    recording: Recording,
    parameters: Parameters,
    reference: Parameters,
    options: Options,
    on_progress: Callable[[float], None],
) -> Behaviour:
    stored = recording.parameters_of
    zones = resolve(ZonesSettings, dict(parameters['depth_zones']), stored('depth_zones'))[0]
    gate = resolve(GateSettings, dict(parameters['safety_gate']), stored('safety_gate'))[0]
    reference_settings = resolve(
        GateSettings, dict(reference['safety_gate']), stored('safety_gate')
    )[0]
    run = Run(zones, gate, options, recording)
    playback, behaviour = Playback(recording, [run], options), Behaviour(run.stops.found)
    last_trial, body = None, reference_settings.robot.shape()
    for row in playback.rows():
        step, decision = math.floor(row.time_s / SAMPLE_S), run.decision
        if step in behaviour.samples or decision is None:
            continue
        clearances_m = {}
        if run.gate.is_mapping and step // _SAMPLES_PER_TRIAL != last_trial:
            last_trial = step // _SAMPLES_PER_TRIAL
            now = Now.offline(row.time_s, recording.start_ns)
            clearances_m = _clearances_m(run, now, decision.sent, body, reference_settings)
        odometry = run.gate.motion.odometry
        pose = odometry.pose if odometry else None
        behaviour.samples[step] = Sample(decision.sent, decision.limit.cause, pose, clearances_m)
        on_progress(playback.frames / (recording.frame_count or math.inf))

    behaviour.notes = recording.notes_on_missing(gate.sensors)
    if not recording.has_commands:
        behaviour.notes.append(f'no recorded commands: assuming {options.speed_mps:g} m/s forward')
    behaviour.error = playback.error
    # Such a fault may be the very thing that an incident recorded.
    if not (behaviour.error or recording.incident):
        if playback.unusable:
            behaviour.error = f'unusable frame {playback.first_unusable}'
        elif run.mount_fault:
            behaviour.error = run.mount_fault
        elif not playback.frames:
            behaviour.error = 'it has no frame or scan to replay'
    return behaviour


def _clearances_m(
    run: Run, now: Now, sent: Velocity, body: Footprint, reference_settings: GateSettings
) -> dict[str, float]:
    """Return the clearance that the recorded command leaves, and that each trial command leaves."""
    view = run.gate.view_from_above(now)
    places = view['seen'] + view['remembered'] + view['drops']
    hazards = np.array([complex(x, y) for x, y in places], complex)
    allowed = {name: run.gate.would_pass(now, each) for name, each in TRIAL_COMMANDS.items()}
    return {
        name: _clearance_m(velocity, hazards, body, reference_settings)
        for name, velocity in {RECORDED_COMMAND: sent, **allowed}.items()
    }


def _clearance_m(
    velocity: Velocity, hazards: Points, body: Footprint, reference_settings: GateSettings
) -> float:
    """Return how near the body comes to any hazard, if it brakes to rest from this velocity."""
    time_s = horizon_s(velocity, reference_settings.braking) if velocity != ZERO else 0.0
    near = hazards[np.abs(hazards) < abs(velocity.linear) * time_s + body.reach_m + MAX_CLEARANCE_M]
    poses = [Pose().driven(velocity, each_s) for each_s in np.linspace(0, time_s, _PATH_STEPS)]
    along_path = np.concatenate([pose.to_local(near) for pose in poses])
    return float(body.gaps_m(along_path).min(initial=MAX_CLEARANCE_M))
