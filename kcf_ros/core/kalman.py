"""A constant-velocity Kalman filter on a box, in plain floats.

Noise and covariance are in box sides, so one setting suits near and far targets. Both axes have
the same noise, so they share one covariance, and a step takes microseconds.
"""

from __future__ import annotations

from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box


class ProcessNoise(NamedTuple):
    """Standard deviations of what changes unforeseen within one second."""

    velocity: float  # box sides a second
    place: float = 0.0  # box sides, besides what the velocity explains
    size: float = 0.0  # of the logarithm of the width or the height


class MeasurementNoise(NamedTuple):
    """Standard deviations of a measured box. Infinity says that this part wasn't measured."""

    place: float  # box sides
    size: float = 0.0  # of the logarithm of the width or the height


class Kalman(NamedTuple):
    """An estimate at one time. Every method returns a new one, so an old one can be kept."""

    box: Box
    time: float  # seconds
    velocity: tuple[float, float]  # of the centre, in pixels a second
    place_variance: float
    covariance: float  # of place and velocity
    velocity_variance: float
    size_variance: float

    @classmethod
    def starting(cls, box: Box, time: float, noise: MeasurementNoise, speed: float) -> Kalman:
        """From a first box, whose unknown velocity is about `speed` box sides a second."""
        return cls(box, time, (0.0, 0.0), noise.place**2, 0.0, speed**2, noise.size**2)

    def predicted(self, time: float, noise: ProcessNoise) -> Kalman:
        """The estimate at a later time. An earlier time changes nothing."""
        box, before, (across, down), place, covariance, velocity, size = self
        if (seconds := time - before) <= 0:
            return self
        gained = noise.velocity**2 * seconds
        place += seconds * (2 * covariance + seconds * (velocity + gained / 3) + noise.place**2)
        return Kalman(
            box.moved(across * seconds, down * seconds),
            time,
            self.velocity,
            place,
            covariance + seconds * (velocity + gained / 2),
            velocity + gained,
            size + noise.size**2 * seconds,
        )

    def updated(self, measured: Box, noise: MeasurementNoise) -> Kalman:
        """Take in a box that was measured at this estimate's time."""
        box, time, (across, down), place, covariance, velocity, size = self
        (x, y), (measured_x, measured_y) = box.centre, measured.centre
        miss_x, miss_y = measured_x - x, measured_y - y
        total = place + noise.place**2
        place_gain, velocity_gain = (place / total, covariance / total) if total else (1.0, 0.0)
        size_gain = size / (size + noise.size**2) if noise.size else 1.0
        return Kalman(
            Box.around(
                x + place_gain * miss_x,
                y + place_gain * miss_y,
                box.width * (measured.width / box.width) ** size_gain,
                box.height * (measured.height / box.height) ** size_gain,
            ),
            time,
            (across + velocity_gain * miss_x, down + velocity_gain * miss_y),
            place * (1 - place_gain),
            covariance * (1 - place_gain),
            velocity - velocity_gain * covariance,
            size * (1 - size_gain),
        )

    def moved(self, shift_x: float, shift_y: float) -> Kalman:
        """After a shift that is no motion of the object's own, such as the camera's."""
        return self._replace(box=self.box.moved(shift_x, shift_y))
