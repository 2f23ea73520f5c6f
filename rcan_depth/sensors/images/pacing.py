"""Holds the overlay to a share of one core."""

from rcan_depth.settings.zones import Overlay

_SMOOTHING = 0.2


class Pacer:
    """Chooses a rate from the smoothed cost of the work."""

    def __init__(self, settings: Overlay) -> None:
        self._settings = settings
        self.cost_s = 0.0
        self._due_s = 0.0

    @property
    def rate_hz(self) -> float:
        """The rate that the share affords, within its bounds."""
        affordable = self._settings.cpu_share / max(self.cost_s, 1e-9)
        return min(max(affordable, self._settings.min_rate_hz), self._settings.max_rate_hz)

    def record_cost(self, cost_s: float) -> None:
        """Take in what one overlay cost."""
        self.cost_s += (cost_s - self.cost_s) * (_SMOOTHING if self.cost_s else 1)

    def take_turn(self, now_s: float) -> bool:
        """Say whether an overlay is due, and if so count it as started."""
        if now_s < self._due_s:
            return False
        # Counting from when it was due keeps the mean rate when frames come a little late.
        period_s = 1 / self.rate_hz
        self._due_s = max(self._due_s, now_s - period_s / 2) + period_s
        return True
