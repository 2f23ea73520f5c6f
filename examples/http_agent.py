"""An agent that wanders a room, reading `/api/context` and driving through the gate.

    RCAN_BRIDGE_AGENT_TOKEN=... python3 http_agent.py http://127.0.0.1:8000

`Policy.decide` is the place for a language model: put `context['text']` into its prompt, and have
it answer with an `Action`.
"""

import contextlib
import json
import os
import random
import sys
import time
from typing import NamedTuple
from urllib.request import Request, urlopen

STEP_S = 0.1
CRUISE_MPS, REVERSE_MPS, TURN_RADPS = 0.3, 0.1, 0.6
STUCK = 0.08  # a way that is free for less than this, in m/s or rad/s, counts as blocked


class Action(NamedTuple):
    """What the agent does for one step."""

    forward_mps: float = 0.0
    turn_radps: float = 0.0
    clear: bool = False


class Policy:
    """Drives ahead while that is free. Otherwise it turns, or backs away to make room to turn."""

    def __init__(self, seed: int | None = None) -> None:
        self._random = random.Random(seed)
        self._way = 'forward'
        self._steps_left = 0

    def decide(self, context: dict) -> Action:
        """Choose the next action."""
        if context['stops']:
            # The agent's token could not end a person's stop in any case.
            return Action(clear=all(stop['obstacle'] for stop in context['stops']))
        free = context['free'] or {}
        open_ways = {way for way, speed in free.items() if speed >= STUCK}
        self._steps_left -= 1
        if self._way not in open_ways or self._steps_left <= 0:
            self._choose(open_ways)
        if self._way not in open_ways:
            return Action()  # a zero command also tells the gate that the driver has let go
        return {
            'forward': Action(forward_mps=min(CRUISE_MPS, free['forward'])),
            'back': Action(forward_mps=-min(REVERSE_MPS, free['back'])),
            'turn_left': Action(turn_radps=min(TURN_RADPS, free['turn_left'])),
            'turn_right': Action(turn_radps=-min(TURN_RADPS, free['turn_right'])),
        }[self._way]

    def _choose(self, open_ways: set[str]) -> None:
        turns = self._random.sample(['turn_left', 'turn_right'], 2)
        if self._way in turns and self._way in open_ways:
            preferred = ['forward', self._way]
        elif self._way in turns:  # the turn was blocked
            preferred = [*self._random.sample(['forward', 'back'], 2), *turns]
        else:
            preferred = [*turns, 'back', 'forward']
        self._way = next((way for way in preferred if way in open_ways), self._way)
        seconds = {'forward': (5, 20), 'back': (1, 3)}.get(self._way, (1, 4))
        self._steps_left = round(self._random.uniform(*seconds) / STEP_S)


def call(url: str, body: dict | None = None) -> dict:
    """Ask the bridge. A body makes it a POST."""
    headers = {'Authorization': f'Bearer {os.environ.get("RCAN_BRIDGE_AGENT_TOKEN", "")}'}
    with urlopen(Request(url, body and json.dumps(body).encode(), headers), timeout=5) as response:
        return json.load(response)


def main(bridge: str) -> None:
    """Drive until interrupted. If this fails or hangs, the gate's timeout stops the robot."""
    import rclpy  # here, so that the policy can be tried without ROS
    from geometry_msgs.msg import Twist

    rclpy.init()
    publisher = rclpy.create_node('http_agent').create_publisher(Twist, 'cmd_vel_in', 1)
    policy, problem = Policy(), ''
    while rclpy.ok():
        command = Twist()
        try:
            context = call(f'{bridge}/api/context')
            action = policy.decide(context)
            command.linear.x, command.angular.z = action.forward_mps, action.turn_radps
            if action.clear:
                call(f'{bridge}/api/estop/clear', {'only': 'obstacle', 'seen_ms': context['ts']})
        except OSError as error:  # a refused clear, or a bridge that is restarting
            if str(error) != problem:
                print(problem := str(error), file=sys.stderr)
        publisher.publish(command)
        time.sleep(STEP_S)


if __name__ == '__main__':
    with contextlib.suppress(KeyboardInterrupt):
        main(sys.argv[1] if len(sys.argv) > 1 else 'http://127.0.0.1:8000')
