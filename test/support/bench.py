"""Drives a gate by hand through `step`, on a clock of the test's own."""

import cmath
import math

import numpy as np

from rcan_depth.clock import Now
from rcan_depth.gate.gate import Gate
from rcan_depth.gate.items import TICK_S, Button, Command, Request, Tick
from rcan_depth.geometry import Odometry, Pose, Velocity
from rcan_depth.observation import Observation, Scan
from rcan_depth.sensors.from_zones import Pairing
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import resolve
from rcan_depth.zones import Zones

EPOCH_S = 1_800_000_000
BEARINGS = np.arange(-75, 76) * 0.01


def gate_settings(**parameters):
    return resolve(GateSettings, {k.replace('__', '.'): v for k, v in parameters.items()})[0]


def scan(*points, hidden_m=0.0, elsewhere=np.inf):
    ranges = np.full(len(BEARINGS), elsewhere, np.float32)
    for point in points:
        ranges[abs(BEARINGS - cmath.phase(point)).argmin()] = abs(point)
    return Scan(BEARINGS[0], 0.01, ranges, np.where(np.isfinite(ranges), hidden_m, 0))


class Bench:
    def __init__(self, *, warm=True, **parameters):
        self.settings = settings = gate_settings(**parameters)
        self.gate = Gate(settings)
        self.pairing = Pairing(settings.mount, math.radians(87), settings.camera_min_range_m)
        self.now, self.clock_step_s = 100.0, 0
        self.events = []
        self.feed(Tick())
        for _ in range(3 if warm else 0):
            self.see(5.0)
        self.events.clear()

    @property
    def moment(self):
        now = Now.offline(self.now, EPOCH_S * 10**9)
        return now._replace(ros_ns=now.ros_ns + round(self.clock_step_s * 1e9))

    @property
    def state(self):
        return self.decision.state

    @property
    def cause(self):
        return self.decision.limit.cause

    @property
    def reason(self):
        return self.decision.limit.reason

    @property
    def report(self):
        return self.gate.report(self.moment)

    @property
    def names(self):
        return [event.name for event in self.events]

    @property
    def next_stamp_ns(self):
        return EPOCH_S * 10**9 + round((self.now + TICK_S) * 1e9)

    def feed(self, item):
        self.decision = self.gate.step(self.moment, item)
        self.events += self.decision.events
        return self.decision.output

    def do(self, action, principal='ada', **fields):
        """Make a request, press the button, or tick."""
        simple = {'tick': Tick(), 'button': Button('pressed')}
        return self.feed(simple.get(action, Request(action, principal, **fields)))

    def refusal(self, action='clear', **fields):
        self.do(action, is_trial=True, **fields)
        return self.decision.refusal

    def see(self, nearest_m, shares=(1, 1, 1), *, lag_s=0, stamp_ns=None, clock_step_s=0, **more):
        self.now, self.clock_step_s = self.now + TICK_S, clock_step_s
        stamp_ns = self.moment.ros_ns - round(lag_s * 1e9) if stamp_ns is None else stamp_ns
        zones = Zones((5.0, nearest_m, 5.0), shares)
        return self.feed(Observation('', stamp_ns, self.settings.mount, zones=zones, **more))

    def see_pair(self, zones, scan):
        """Send zones and a scan apart, as a node that makes no observations does."""
        stamp_ns = self.moment.ros_ns
        first = self.feed(self.pairing.zones(self.now, zones, stamp_ns, 0, ''))
        return self.feed(self.pairing.scan(self.now, scan, stamp_ns)) or first

    def drive(self, x=0.0, **axes):
        return self.feed(Command(Velocity(x=x, **axes)))

    def locate(self, pose, velocity):
        self.feed(Odometry(pose if isinstance(pose, Pose) else Pose(complex(pose)), velocity))

    def wait(self, seconds, nearest_m=None):
        """Tick for a while, with or without readings, and return what each tick sent."""
        outputs = []
        for _ in range(round(seconds / TICK_S)):
            if nearest_m is None:
                self.now += TICK_S
                outputs.append(self.do('tick'))
            else:
                outputs.append(self.see(nearest_m) or self.do('tick'))
        return outputs
