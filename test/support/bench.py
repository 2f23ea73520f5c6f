"""Drives a gate by hand, on a clock of the test's own."""

from rcan_depth.geometry import Velocity
from rcan_depth.safety.gate import TICK_S, Gate
from rcan_depth.settings.gate import GateSettings
from rcan_depth.settings.sources import resolve
from rcan_depth.zones import Zones

EPOCH_S = 1_800_000_000


def gate_settings(**parameters):
    return resolve(GateSettings, {k.replace('__', '.'): v for k, v in parameters.items()})[0]


class Bench:
    def __init__(self, *, warm=True, **parameters):
        self.gate = Gate(gate_settings(**parameters))
        self.now = 100.0
        self.events = []
        for _ in range(3 if warm else 0):
            self.see(2.0)
        self.events.clear()

    @property
    def state(self):
        return self.gate.verdict.state

    @property
    def cause(self):
        return self.gate.verdict.cause

    @property
    def names(self):
        return [event.name for event in self.events]

    @property
    def next_stamp_ns(self):
        return round((EPOCH_S + self.now + TICK_S) * 1e9)

    def do(self, action, *arguments, **options):
        output = getattr(self.gate, action)(self.now, *arguments, **options)
        self.events += self.gate.events
        self.gate.events.clear()
        return output

    def see(self, nearest_m, shares=(1, 1, 1), *, lag_s=0.0, stamp_ns=None, clock_step_s=0):
        self.now += TICK_S
        clock_ns = round((EPOCH_S + self.now + clock_step_s) * 1e9)
        stamp_ns = clock_ns - round(lag_s * 1e9) if stamp_ns is None else stamp_ns
        return self.do('reading', Zones((5.0, nearest_m, 5.0), shares), stamp_ns, clock_ns)

    def drive(self, x=0.0, **axes):
        return self.do('command', Velocity(x=x, **axes))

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
