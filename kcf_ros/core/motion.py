"""Where the target was last seen, how it moved, and so where it could be by now."""

from __future__ import annotations

import math
from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box

_SMOOTHING = 0.048  # seconds over which the velocity is averaged
_COASTING = 0.15  # seconds for which an unseen target is taken to keep its velocity
_FIRST_GATE = 0.7  # box sides by which the expected place is off at once
_GATE_SPEED = 3.0  # box sides a second by which the gate widens
_ERROR_MEMORY = 1.0  # seconds over which the velocity's error is averaged
_GROWTH_SPAN = 0.3  # least seconds over which a change of size is measured
_GROWTH_GAIN = 0.9  # share of a steady change of size that is expected to go on
_MOST_GROWTH = 0.35  # in the side's logarithm a second; a faster zoom is measured on every frame


class Growth(NamedTuple):
    """It carries a steady zoom on between two measurements of the size."""

    side: float = 0.0  # in pixels, when the present span began, or 0 if none has
    since: float = 0.0
    last_rate: float = 0.0  # over the span before; rates are in the side's logarithm a second
    rate: float = 0.0

    def measured(self, side: float, now: float) -> Growth:
        if not self.side:
            return Growth(side, now)
        if now - self.since < _GROWTH_SPAN:
            return self
        rate = math.log(side / self.side) / (now - self.since)
        # Only what two spans share counts, so a single correction is not repeated.
        steady = sorted((0.0, rate, self.last_rate))[1] * _GROWTH_GAIN
        return Growth(side, now, rate, min(max(steady, -_MOST_GROWTH), _MOST_GROWTH))


class Motion(NamedTuple):
    box: Box  # as if it had not turned
    seen_at: float
    velocity: tuple[float, float] = (0.0, 0.0)  # pixels a second
    velocity_error: float = 0.0  # how far that velocity has lately been off, in pixels a second
    angle: float = 0.0
    growth: Growth = Growth()
    camera_shift: tuple[float, float] = (0.0, 0.0)  # how far the scene has moved since it was seen
    prior: tuple[Box, float] | None = None  # another's estimate of its place, and the gate there

    @classmethod
    def starting(cls, box: Box, now: float) -> Motion:
        """Nothing is known of its velocity yet."""
        return cls(box, now, velocity_error=_GATE_SPEED * box.side, growth=Growth(box.side, now))

    def predict(self, now: float, momentum: float) -> Box:
        seconds = (now - self.seen_at) * momentum
        zoom = math.exp(self.growth.rate * seconds)
        moved = self.box.moved(self.velocity[0] * seconds, self.velocity[1] * seconds)
        return moved.resized(zoom, zoom) if self.growth.rate else moved

    def expected(self, now: float) -> tuple[Box, Box]:
        """Return the target's box if it stays with the scene, and if the camera stays with it."""
        if self.prior:
            return (Box.around(*self.prior[0].centre, *self.box[2:]),) * 2
        return self.box.moved(*self.camera_shift), self.predict(
            min(now, self.seen_at + _COASTING), 1
        )

    def gate(self, seconds: float) -> float:
        """Return how many pixels the target is likely to move in that time."""
        surprise = 2 * self.velocity_error * min(seconds, _COASTING)
        return self.box.side * (_FIRST_GATE + _GATE_SPEED * seconds) + surprise

    def farness(self, box: Box, now: float) -> float:
        gate = self.prior[1] if self.prior else self.gate(now - self.seen_at)
        return min(map(box.distance, self.expected(now))) / gate

    def moved_to(self, box: Box, now: float, turn: float = 0.0) -> Motion:
        seconds = now - self.seen_at
        (x, y), (old_x, old_y), (across, down) = box.centre, self.box.centre, self.velocity
        miss_x, miss_y = (x - old_x) / seconds - across, (y - old_y) / seconds - down
        gain = 1 - math.exp(-seconds / _SMOOTHING)
        velocity_error = self.velocity_error + (
            math.hypot(miss_x, miss_y) - self.velocity_error
        ) * min(seconds / _ERROR_MEMORY, 1)
        return Motion(
            box,
            now,
            (across + gain * miss_x, down + gain * miss_y),
            velocity_error,
            self.angle + turn,
            self.growth,
        )

    def with_size_measured(self) -> Motion:
        return self._replace(growth=self.growth.measured(self.box.side, self.seen_at))

    def shifted(self, shift_x: float, shift_y: float) -> Motion:
        return self._replace(
            camera_shift=(self.camera_shift[0] + shift_x, self.camera_shift[1] + shift_y)
        )

    def zoomed(self, factor_x: float, factor_y: float) -> Motion:
        return Motion(self.box.zoomed(factor_x, factor_y), self.seen_at, angle=self.angle)
