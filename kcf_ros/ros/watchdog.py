"""Whether the camera has stopped. On wall time, since stamps stop with their camera."""

from __future__ import annotations

import time
from collections import deque
from statistics import median_low

_PERIODS = 2.5  # one dropped frame is no stall


class Watchdog:
    def __init__(self) -> None:
        self._fed_at = time.monotonic()
        self._has_frame = False
        self._gaps: deque[float] = deque(maxlen=5)

    @property
    def silence(self) -> float:
        """Seconds since the last good frame."""
        return time.monotonic() - self._fed_at

    def feed(self) -> None:
        if self._has_frame:
            self._gaps.append(self.silence)
        self._fed_at, self._has_frame = time.monotonic(), True

    def is_stalled(self, timeout: float) -> bool:
        return self.silence > max(timeout, _PERIODS * median_low(self._gaps or [0.0]))
