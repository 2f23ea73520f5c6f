"""The gate's state in plain sentences, for an operator or a language model.

All words come from this file or from the robot's parameters. The gate's own `reason` is never used,
since it can hold a caller's text.
"""

from __future__ import annotations

from typing import Any

from rcan_depth.gate.report import MAIN_CAMERA

Status = dict[str, Any]

CAUSES = {
    '': 'Nothing limits the robot.',
    'latch': 'An emergency stop is in force.',
    'stop': 'A STOP is in force.',
    'stale': 'The camera is not sending fresh data.',
    'restoring': 'The robot is finding the obstacles that it knew before it restarted.',
    'protective': 'An obstacle is too near.',
    'awaiting_idle': 'The robot has been released, and waits for its driver to let go.',
    'late': 'Driving commands arrive too late to be trusted.',
    'retreat': 'An obstacle is too near, so the robot may only back away slowly.',
    'steering': 'The robot steers like a car, and cannot drive this command.',
    'speed_cap': 'The robot is kept to its top speed.',
    'creep': 'The robot may only creep, and does not stop for obstacles meanwhile.',
    'field': 'A safety field limits the speed.',
    'sensor': 'A sensor has stopped working, so the robot will not move to where it looks.',
    'bumper': 'The bumper is pressed.',
    'drop': 'The floor ends in the path, or cannot be seen there.',
    'moving': 'Something is moving toward the path.',
    'memory': 'The robot saw something in its path, and cannot see now whether it is still there.',
    'braking': 'An obstacle is in the path.',
    'blind': 'The camera is covered, dazzled or too close to something.',
    'near': 'Something is close to the camera.',
    'unseen': 'No sensor has seen this way.',
    'sight': 'The robot cannot see the floor far enough ahead to go faster.',
    'assist': 'The robot is steering past an obstacle.',
}
UNKNOWN_CAUSE = 'A safety rule limits the robot.'


def cause_sentence(cause: object) -> str:
    """Say what a cause means."""
    return CAUSES.get(str(cause), UNKNOWN_CAUSE)


def explanation(status: Status) -> str | None:
    """Tell an operator what limits the robot, and what they can do about it."""
    if (cause := status.get('cause')) is None:
        return None
    sensors = status.get('sensors') or {}
    lost = [name for name, sensor in sensors.items() if not sensor['fresh']]
    if cause == 'stale' and sensors.get(MAIN_CAMERA, {}).get('age_s') is None:
        return 'The robot is waiting for its camera to start.'
    sentences = [cause_sentence(cause)]
    if cause == 'sensor' and lost:
        sentences.append(f'No data comes from: {", ".join(lost)}.')
    if cause in {'field', 'protective'} and status.get('fields'):
        sentences.append(f'Something is in the field {status["fields"].replace(",", ", ")}.')
    if status.get('can_forget') and not status.get('stops'):
        sentences.append('Move so that it can look again, or forget the obstacle if it has gone.')
    return ' '.join(sentences)
