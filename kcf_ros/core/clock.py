"""From stamps, which jitter, repeat, pause and step, to time that only runs forwards."""

from __future__ import annotations

import math
from collections import deque
from statistics import median_low
from typing import NamedTuple

from kcf_ros.core.scalars import to_stamp

# Settings that count frames mean frames at this rate, and so does footage without stamps.
NOMINAL_RATE = 30.0
_SHORTEST_PAUSE = 0.5  # seconds
_PAUSE_PERIODS = 3
# Seconds. Stamps that are always further apart are in another unit, and count as no stamps.
_LONGEST_PERIOD = 10.0
# The most seconds of model time that a frame period counts for. However long the wait for it, a
# frame is one sample, so it may teach and expire only so much.
MAX_MODEL_STEP = 0.1


class Tick(NamedTuple):
    """A tick places a frame in model time, by which trackers move, learn and forget.

    Model time is the footage's own from 10 fps up. On a slower camera it runs slower.
    """

    now: float
    period: float
    speed: float  # model time over real time, since the frame before


class Clock:
    """It counts the seconds of footage. A pause or a step of the stamps counts as one frame."""

    def __init__(self) -> None:
        self.now = 0.0
        self.period = 1 / NOMINAL_RATE  # the camera's usual one
        self.latest = Tick(0.0, self.period, 1.0)
        self.steady_frames = (
            math.inf
        )  # since a frame last counted for another time than its stamp's
        self._stamp: float | None = None
        self._gaps: deque[float] = deque(maxlen=7)

    @property
    def longest_gap(self) -> float:
        """Up to this many seconds between two stamps are dropped frames, and not a pause."""
        return max(_SHORTEST_PAUSE, _PAUSE_PERIODS * self.period)

    def tick(self, stamp: float | None) -> float:
        """Take in a frame's stamp, and return the seconds since the frame before."""
        stamp = None if stamp is None else to_stamp(stamp)
        gap = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
        is_period = 1e-4 < gap <= _LONGEST_PERIOD
        if is_period:
            self._gaps.append(gap)
            self.period = median_low(self._gaps)
        step = max(gap, self.period / 4) if 0 < gap <= self.longest_gap else self.period
        self._stamp = stamp
        self.now += step
        self.steady_frames = 0 if is_period and gap > step else self.steady_frames + 1
        slowing = min(MAX_MODEL_STEP / self.period, 1.0)
        # What looks like a pause may be the start of a slower rhythm, in which the target moved.
        speed = slowing * step / max(gap, step) if is_period else slowing
        self.latest = Tick(self.latest.now + slowing * step, slowing * self.period, speed)
        return step


class Schedule(NamedTuple):
    """It times work that is due every few frames at the nominal rate, on frames of any rate."""

    interval: float
    waited: float = 0.0  # both in nominal frames

    def after(self, seconds: float) -> tuple[Schedule, float]:
        """Return the schedule a frame later, and the intervals that this frame stands for, or 0."""
        frames = seconds * NOMINAL_RATE
        waited = self.waited + frames
        if waited + frames / 2 <= self.interval:  # the next frame will be nearer to the due time
            return Schedule(self.interval, waited), 0.0
        return Schedule(self.interval), waited / self.interval

    def hurried(self) -> Schedule:
        """Return a schedule that is due on the next frame."""
        return Schedule(self.interval, self.interval - 1e-3)
