"""A track's Kalman filter, which takes its measurements in the order of their times."""

from __future__ import annotations

import bisect
import math
from operator import attrgetter
from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.kalman import Kalman, MeasurementNoise, ProcessNoise

DETECTION_NOISE = MeasurementNoise(position=0.06, size=0.07)
CUT_DETECTION_NOISE = MeasurementNoise(position=0.12, size=math.inf)
_TRACKER_NOISE = MeasurementNoise(position=0.05, size=0.1)
_PROCESS_NOISE = ProcessNoise(velocity=0.6, position=0.08, size=0.15)
_FIRST_SPEED = 1.2  # A new object may move about so many box sides a second.
_MANOEUVRE_STDS = 3.0  # A larger innovation from the tracker shows a change of velocity.
_COASTING_SECONDS = 3.0  # An unseen object's velocity fades with this time constant.

_time_of = attrgetter("estimate.time")


class _Entry(NamedTuple):
    box: Box
    noise: MeasurementNoise
    estimate: Kalman  # It includes this measurement.

    @property
    def is_tracked(self) -> bool:
        return self.noise is _TRACKER_NOISE


class Trajectory:
    """A late detection goes in at its own time, and the filter runs again from there."""

    def __init__(self, box: Box, time: float) -> None:
        # This is the estimate at the latest detection.
        self.detected = Kalman.starting(box, time, DETECTION_NOISE, _FIRST_SPEED)
        self._entries = [_Entry(box, DETECTION_NOISE, self.detected)]

    @property
    def latest(self) -> Kalman:
        return self._entries[-1].estimate

    def at(self, time: float) -> Kalman:
        """Return the estimate from all that was measured up to a time."""
        index = bisect.bisect_right(self._entries, time, key=_time_of)
        return extrapolated(self._entries[max(index - 1, 0)].estimate, time)

    def add_detection(self, box: Box, time: float, noise: MeasurementNoise) -> None:
        if index := bisect.bisect_right(self._entries, time, key=_time_of):
            later = self._entries[index:]
            del self._entries[index:]
            self._append(box, time, noise)
            self.detected = self.latest if time >= self.detected.time else self.detected
            for entry in later:
                self._append(entry.box, entry.estimate.time, entry.noise)

    def add_tracked(self, box: Box, time: float) -> None:
        if time > self.latest.time:
            self._append(box, time, _TRACKER_NOISE)

    def retract(self, time: float) -> None:
        """Take back the tracker's boxes after a time."""
        while self._entries[-1].is_tracked and self.latest.time > time:
            self._entries.pop()
            if not self._entries:
                self._entries.append(_Entry(self.detected.box, DETECTION_NOISE, self.detected))

    def forget(self, time: float) -> None:
        """No detection from before this time can come any more."""
        del self._entries[: max(bisect.bisect_left(self._entries, time, key=_time_of) - 1, 0)]

    def _append(self, box: Box, time: float, noise: MeasurementNoise) -> None:
        prior = self.latest.predicted(time, _PROCESS_NOISE)
        if noise is _TRACKER_NOISE:
            innovation = box.distance(prior.box) / innovation_std(prior, noise)
            if innovation > _MANOEUVRE_STDS:
                agile = _PROCESS_NOISE._replace(velocity=_PROCESS_NOISE.velocity * innovation**2)
                prior = self.latest.predicted(time, agile)
        self._entries.append(_Entry(box, noise, prior.updated(box, noise)))


def extrapolated(estimate: Kalman, time: float) -> Kalman:
    """Predict as the filter does, but let an old velocity say ever less about the position."""
    seconds = max(time - estimate.time, 0.0)
    excess = seconds + _COASTING_SECONDS * math.expm1(-seconds / _COASTING_SECONDS)
    across, down = estimate.velocity
    return estimate.predicted(time, _PROCESS_NOISE).moved(-across * excess, -down * excess)


def innovation_std(estimate: Kalman, noise: MeasurementNoise = DETECTION_NOISE) -> float:
    """Return the standard deviation of a measured centre about the estimate's, in pixels."""
    return estimate.box.side * math.sqrt(estimate.position_variance + noise.position**2)
