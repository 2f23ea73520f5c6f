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
BLOCKED = 0.08  # a way that is free for less than this, in m/s or rad/s, is not taken
AMPLE_SHARE = 0.65  # of the best speed that has been free ahead; below it, the agent turns away
FADING = 0.998  # of that best speed each step, so that it asks for less in a cramped place


class Action(NamedTuple):
    """What the agent does for one step."""

    forward_mps: float = 0.0
    turn_radps: float = 0.0
    clear: bool = False


class Policy:
    """Drives ahead while there is ample room, then turns. If it cannot turn, it backs out."""

    def __init__(self, seed: int | None = None) -> None:
        self._random = random.Random(seed)
        self._way = 'forward'
        self._steps_left = 0
        self._is_cornered = False
        self._best_forward_mps = 0.0

    def decide(self, context: dict) -> Action:
        """Choose the next action."""
        if context['stops']:
            # The agent's token could not end a person's stop in any case.
            return Action(clear=all(stop['obstacle'] for stop in context['stops']))
        free = context['free'] or {}
        open_ways = self._open_ways(free)
        self._steps_left -= 1
        can_back_out = self._is_cornered and 'back' in open_ways
        if self._way not in open_ways or self._steps_left <= 0 or can_back_out:
            self._choose(open_ways)
        if self._way not in open_ways:
            return Action()  # a zero command also tells the gate that the driver has let go
        return {
            'forward': Action(forward_mps=min(CRUISE_MPS, free['forward'])),
            'back': Action(forward_mps=-min(REVERSE_MPS, free['back'])),
            'turn_left': Action(turn_radps=min(TURN_RADPS, free['turn_left'])),
            'turn_right': Action(turn_radps=-min(TURN_RADPS, free['turn_right'])),
        }[self._way]

    def _open_ways(self, free: dict[str, float]) -> set[str]:
        """Return the ways to consider. The less room there is, the lower is the free speed."""
        open_ways = {way for way, speed in free.items() if speed >= BLOCKED}
        forward_mps = free.get('forward', 0)
        self._best_forward_mps = max(self._best_forward_mps * FADING, forward_mps)
        is_ample = forward_mps >= AMPLE_SHARE * self._best_forward_mps
        return open_ways if is_ample or self._is_cornered else open_ways - {'forward'}

    def _choose(self, open_ways: set[str]) -> None:
        turns = self._random.sample(['turn_left', 'turn_right'], 2)
        was_turning = self._way in turns
        self._is_cornered |= was_turning and self._way not in open_ways
        if self._is_cornered:
            preferred = ['back', 'forward', *turns]
        elif was_turning and 'forward' not in open_ways:
            return  # it turns on, and takes the first way ahead that opens
        elif was_turning:
            preferred = ['forward']
        else:
            preferred = [*turns, 'back', 'forward']
        self._way = next((way for way in preferred if way in open_ways), self._way)
        self._is_cornered &= self._way in turns
        seconds = {'forward': (5, 20), 'back': (2, 5)}.get(self._way, (0.5, 3))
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
