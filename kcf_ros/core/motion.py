"""Where the target was last seen, how it moved, and so where it could be by now."""

from __future__ import annotations

import math
from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.presence.rules import RULES

_SMOOTHING = 0.048  # seconds over which the velocity is averaged


class Motion(NamedTuple):
    box: Box
    seen_at: float
    velocity: tuple[float, float] = (0.0, 0.0)  # pixels a second

    def predict(self, now: float, momentum: float) -> Box:
        seconds = (now - self.seen_at) * momentum
        return self.box.moved(self.velocity[0] * seconds, self.velocity[1] * seconds)

    def reach(self, seconds: float) -> float:
        """How far it is likely to get in that time, in pixels: the one notion of reach."""
        return self.box.side * (RULES.spread + RULES.speed * seconds)

    def farness(self, box: Box, now: float) -> float:
        return self.box.distance(box) / self.reach(now - self.seen_at)

    def moved_to(self, box: Box, now: float, smoothing: float = _SMOOTHING) -> Motion:
        seconds = now - self.seen_at
        gain = 1 - math.exp(-seconds / smoothing)
        (x, y), (old_x, old_y), (across, down) = box.centre, self.box.centre, self.velocity
        across += gain * ((x - old_x) / seconds - across)
        down += gain * ((y - old_y) / seconds - down)
        return Motion(box, now, (across, down))

    def zoomed(self, factor_x: float, factor_y: float) -> Motion:
        return Motion(self.box.zoomed(factor_x, factor_y), self.seen_at)
