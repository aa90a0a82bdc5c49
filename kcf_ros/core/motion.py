"""Where the target was last seen, how it moved, and so where it could be by now."""

from __future__ import annotations

import math
from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.presence.rules import RULES

_SMOOTHING = 0.048  # seconds over which the velocity is averaged
_COASTING = 0.15  # seconds for which an unseen target is taken to keep its velocity


class Motion(NamedTuple):
    box: Box  # as if it had not turned
    seen_at: float
    velocity: tuple[float, float] = (0.0, 0.0)  # pixels a second
    unrest: float = 0.0  # how far that velocity has lately been off, in pixels a second
    angle: float = 0.0
    swing: tuple[float, float] = (0.0, 0.0)  # how far the scene has moved since it was seen

    @classmethod
    def starting(cls, box: Box, now: float) -> Motion:
        """Nothing is known of its velocity yet."""
        return cls(box, now, unrest=RULES.speed * box.side)

    def predict(self, now: float, momentum: float) -> Box:
        seconds = (now - self.seen_at) * momentum
        return self.box.moved(self.velocity[0] * seconds, self.velocity[1] * seconds)

    def expected(self, now: float) -> tuple[Box, Box]:
        """Where it is if it stays with the scene, and if the camera stays with it."""
        return self.box.moved(*self.swing), self.predict(min(now, self.seen_at + _COASTING), 1)

    def reach(self, seconds: float) -> float:
        """How far it is likely to get in that time, in pixels: the one notion of reach."""
        surprise = 2 * self.unrest * min(seconds, _COASTING)
        return self.box.side * (RULES.spread + RULES.speed * seconds) + surprise

    def farness(self, box: Box, now: float) -> float:
        return min(map(box.distance, self.expected(now))) / self.reach(now - self.seen_at)

    def moved_to(
        self, box: Box, now: float, turn: float = 0.0, smoothing: float = _SMOOTHING
    ) -> Motion:
        seconds = now - self.seen_at
        (x, y), (old_x, old_y), (across, down) = box.centre, self.box.centre, self.velocity
        miss_x, miss_y = (x - old_x) / seconds - across, (y - old_y) / seconds - down
        gain = 1 - math.exp(-seconds / smoothing)
        unrest = self.unrest + (math.hypot(miss_x, miss_y) - self.unrest) * min(
            seconds / RULES.habit, 1
        )
        return Motion(
            box, now, (across + gain * miss_x, down + gain * miss_y), unrest, self.angle + turn
        )

    def swung(self, shift_x: float, shift_y: float) -> Motion:
        return self._replace(swing=(self.swing[0] + shift_x, self.swing[1] + shift_y))

    def zoomed(self, factor_x: float, factor_y: float) -> Motion:
        return Motion(self.box.zoomed(factor_x, factor_y), self.seen_at, angle=self.angle)
