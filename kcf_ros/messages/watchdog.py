"""Whether a stream has stopped. Its stamps stop with it, so another clock must tell."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from statistics import median_low

PATIENCE_PERIODS = 2.5  # One dropped frame is no stall.


class Watchdog:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._fed_at = clock, clock()
        self._has_frame = False
        self._gaps: deque[float] = deque(maxlen=5)

    @property
    def silence(self) -> float:
        """Return the seconds since the last good frame."""
        return self._clock() - self._fed_at

    def feed(self) -> None:
        if self._has_frame:
            self._gaps.append(self.silence)
        self._fed_at, self._has_frame = self._clock(), True

    def is_stalled(self, timeout: float) -> bool:
        return self.silence > max(timeout, PATIENCE_PERIODS * median_low(self._gaps or [0.0]))
