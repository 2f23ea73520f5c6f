"""Every scenario, by the part of the benchmark that it belongs to."""

from sim.scenarios.approaches import APPROACHES, LIMITS
from sim.scenarios.bases import BASES
from sim.scenarios.floors import CROSSINGS, HAZARDS
from sim.scenarios.ground import GROUND
from sim.scenarios.hospital import HOSPITAL
from sim.scenarios.indoors import CARELESS, COUNTER, NO_ODOMETRY, ROUTES
from sim.scenarios.opening import OPENING
from sim.scenarios.sensors import SENSORS, STUCK
from sim.scenarios.walkers import WALKERS

PARTS = {
    'indoor': (CARELESS, ROUTES, COUNTER),
    'bases': BASES,
    'floor': (*HAZARDS, *CROSSINGS),
    'walkers': WALKERS,
    'opening': OPENING,
    'sensors': SENSORS,
    'ground': GROUND,
    'mobile_base': APPROACHES,
    'limits': (*LIMITS, NO_ODOMETRY, STUCK),
    'fields': (HOSPITAL,),
}
SCENARIOS = {scenario.name: scenario for part in PARTS.values() for scenario in part}
