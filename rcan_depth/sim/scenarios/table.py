"""Every scenario, by the part of the benchmark that it belongs to."""

from rcan_depth.sim.scenarios.approaches import APPROACHES, LIMITS
from rcan_depth.sim.scenarios.floors import CROSSINGS, HAZARDS
from rcan_depth.sim.scenarios.indoors import CARELESS, COUNTER, NO_ODOMETRY, ROUTES
from rcan_depth.sim.scenarios.opening import OPENING
from rcan_depth.sim.scenarios.sensors import SENSORS, STUCK
from rcan_depth.sim.scenarios.walkers import WALKERS

PARTS = {
    'indoor': (CARELESS, ROUTES, COUNTER),
    'floor': (*HAZARDS, *CROSSINGS),
    'walkers': WALKERS,
    'opening': OPENING,
    'sensors': SENSORS,
    'mobile_base': APPROACHES,
    'limits': (*LIMITS, NO_ODOMETRY, STUCK),
}
SCENARIOS = {scenario.name: scenario for part in PARTS.values() for scenario in part}
