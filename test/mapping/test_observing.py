"""Which observations reach the map."""

import numpy as np
from support.readings import WIDE, image

from rcan_depth.clock import Now
from rcan_depth.geometry import Mount
from rcan_depth.mapping.world import World
from rcan_depth.observation import Observation
from rcan_depth.sensors.health.monitors import Sensors
from rcan_depth.settings.gate import GateSettings
from rcan_depth.zones import Zones


class Feeder:
    def __init__(self):
        self.world, self._camera = World(GateSettings()), Sensors(GateSettings()).camera

    def see(self, time_s, *objects, height_m=0.3):
        """Return whether the frame was used."""
        range_image, zones = image('depth', *objects).range_image, Zones((1, 1, 1), (1, 1, 1))
        seen = Observation(mount=Mount(height_m), range_image=range_image, zones=zones)
        self._camera.receive(Now.offline(time_s), seen)
        return self.world.observe(time_s, self._camera, seen, may_guess_aside=True)


def test_a_frame_that_follows_at_once_is_used_only_if_it_shows_something_nearer():
    feeder = Feeder()
    assert [feeder.see(0), feeder.see(0.03), feeder.see(0.04, (WIDE, 1.0))] == [True, False, True]


def test_what_a_camera_saw_before_it_had_found_its_height_is_removed():
    feeder = Feeder()
    for step in range(3):
        feeder.see(step / 10, (WIDE, 1.0), height_m=0.0)
    feeder.see(0.3)
    assert np.abs(feeder.world.maps[0].cells.places).min() > 2
