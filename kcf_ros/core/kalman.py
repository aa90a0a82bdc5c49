"""A constant-velocity Kalman filter on a box, in plain floats.

Noise and covariance are in box sides, so one setting suits near and far targets. Both axes have
the same noise, so they share one covariance, and a step takes microseconds.
"""

from __future__ import annotations

from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box


class ProcessNoise(NamedTuple):
    """The fields are standard deviations of what changes unforeseen within one second."""

    velocity: float  # box sides a second
    position: float = 0.0  # box sides, besides what the velocity explains
    size: float = 0.0  # of the logarithm of the width or the height


class MeasurementNoise(NamedTuple):
    """The fields are a measured box's standard deviations. Infinity means not measured."""

    position: float  # box sides
    size: float = 0.0  # of the logarithm of the width or the height


class Kalman(NamedTuple):
    """An estimate holds for one time. Methods return a new one, so an old one can be kept."""

    box: Box
    time: float  # seconds
    velocity: tuple[float, float]  # of the centre, in pixels a second
    position_variance: float
    covariance: float  # of position and velocity
    velocity_variance: float
    size_variance: float

    @classmethod
    def starting(cls, box: Box, time: float, noise: MeasurementNoise, speed: float) -> Kalman:
        """Start from a box whose unknown velocity is about `speed` box sides a second."""
        return cls(box, time, (0.0, 0.0), noise.position**2, 0.0, speed**2, noise.size**2)

    def predicted(self, time: float, noise: ProcessNoise) -> Kalman:
        """Return the estimate at a later time. An earlier time changes nothing."""
        box, before, (across, down), position, covariance, velocity, size = self
        if (seconds := time - before) <= 0:
            return self
        gained = noise.velocity**2 * seconds
        position += seconds * (
            2 * covariance + seconds * (velocity + gained / 3) + noise.position**2
        )
        return Kalman(
            box.moved(across * seconds, down * seconds),
            time,
            self.velocity,
            position,
            covariance + seconds * (velocity + gained / 2),
            velocity + gained,
            size + noise.size**2 * seconds,
        )

    def updated(self, measured: Box, noise: MeasurementNoise) -> Kalman:
        """Take in a box that was measured at this estimate's time."""
        box, time, (across, down), position, covariance, velocity, size = self
        (x, y), (measured_x, measured_y) = box.centre, measured.centre
        miss_x, miss_y = measured_x - x, measured_y - y
        total = position + noise.position**2
        position_gain, velocity_gain = (
            (position / total, covariance / total) if total else (1.0, 0.0)
        )
        size_gain = size / (size + noise.size**2) if noise.size else 1.0
        return Kalman(
            Box.around(
                x + position_gain * miss_x,
                y + position_gain * miss_y,
                box.width * (measured.width / box.width) ** size_gain,
                box.height * (measured.height / box.height) ** size_gain,
            ),
            time,
            (across + velocity_gain * miss_x, down + velocity_gain * miss_y),
            position * (1 - position_gain),
            covariance * (1 - position_gain),
            velocity - velocity_gain * covariance,
            size * (1 - size_gain),
        )

    def moved(self, shift_x: float, shift_y: float) -> Kalman:
        """Shift the box, and leave its velocity and covariance alone."""
        return self._replace(box=self.box.moved(shift_x, shift_y))
