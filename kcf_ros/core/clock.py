"""From stamps, which jitter, repeat, pause and step, to time that only runs forwards."""

from __future__ import annotations

import math
from collections import deque
from statistics import median_low
from typing import NamedTuple

# Settings that count frames mean frames at this rate, and so does footage without stamps.
NOMINAL_RATE = 30.0
_SHORTEST_PAUSE = 0.5  # seconds
_PAUSE_PERIODS = 3
_LONGEST_PERIOD = 60.0  # seconds; a longer gap is never the camera's rhythm


class Clock:
    """Seconds of footage so far. A pause or a step is no footage, so it counts as one frame."""

    def __init__(self) -> None:
        self.now = 0.0
        self.period = 1 / NOMINAL_RATE  # the camera's usual one
        self._stamp: float | None = None
        self._gaps = deque([self.period] * 2, maxlen=7)

    @property
    def longest_gap(self) -> float:
        """Up to this many seconds between two stamps are dropped frames, and not a pause."""
        return max(_SHORTEST_PAUSE, _PAUSE_PERIODS * self.period)

    def tick(self, stamp: float | None) -> float:
        """Take in a frame's stamp, and return the seconds since the frame before."""
        if stamp is not None and not math.isfinite(stamp):
            raise ValueError(f"stamp {stamp} must be finite")
        gap = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
        step = max(gap, self.period / 4) if 0 < gap <= self.longest_gap else self.period
        if 1e-4 < gap <= _LONGEST_PERIOD:
            self._gaps.append(gap)
            self.period = median_low(self._gaps)
        self._stamp = stamp
        self.now += step
        return step


class Pace(NamedTuple):
    """Work that is due every few frames at the nominal rate, on frames of any rate."""

    interval: float
    waited: float = 0.0  # both in nominal frames

    def after(self, seconds: float) -> tuple[Pace, float]:
        """The pace a frame later, and how many intervals that frame stands for; 0 if not due."""
        frames = seconds * NOMINAL_RATE
        waited = self.waited + frames
        if waited + frames / 2 <= self.interval:  # the next frame will be nearer to the due time
            return Pace(self.interval, waited), 0.0
        return Pace(self.interval), waited / self.interval

    def hurried(self) -> Pace:
        """Due on the next frame."""
        return Pace(self.interval, self.interval - 1e-3)
