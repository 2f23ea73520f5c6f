"""What sound hardware gets wrong every day, as against a sensor that fails."""

from __future__ import annotations

from dataclasses import dataclass, fields
from random import Random


@dataclass(frozen=True)
class Faults:
    """How large each is on one robot. The defaults are none at all."""

    false_beams_hz: float = 0.0  # of each lidar
    blobs_hz: float = 0.0  # of each camera or cloud; a blob lasts one frame
    veil_share: float = 0.0  # of the rays at a depth edge, that land between its two sides
    thin_miss_share: float = 0.0  # of the frames and scans, that look through a thin thing
    lidar_turn_s: float = 0.0  # 0 takes each scan in an instant, at 10 Hz
    jitter_s: float = 0.0  # each frame takes up to this much longer to arrive
    stalls_hz: float = 0.0  # how often one of a sensor's frames takes 0.1 to 0.2 s
    turn_error: float = 0.0  # 0.2 counts 20% too much turn
    turn_slip: float = 0.0  # the standard deviation of a further error, which comes and goes

    @classmethod
    def varied(cls, random: Random) -> Faults:
        """Draw them for one run."""

        def between(low: float, high: float) -> float:
            return round(random.uniform(low, high), 3)

        return cls(
            false_beams_hz=between(0, 2),
            blobs_hz=between(0, 0.3),
            veil_share=between(0.05, 0.3),
            thin_miss_share=random.choice([0, between(0.1, 0.75)]),
            lidar_turn_s=random.choice([0.1, 0.1, 0.15, 0.2]),
            jitter_s=between(0.01, 0.04),
            stalls_hz=between(0.05, 0.5),
            turn_error=between(-0.08, 0.08),  # drifting odometry adds up to 2%
            turn_slip=between(0.01, 0.04),
        )

    def __str__(self) -> str:
        sizes = ((field.name, getattr(self, field.name)) for field in fields(self))
        return ', '.join(f'{name} {size:g}' for name, size in sizes if size) or 'no faults'


NO_FAULTS = Faults()
