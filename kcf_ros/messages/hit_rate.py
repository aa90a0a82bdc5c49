"""The share of the latest frames that got something, which may come after them."""

from __future__ import annotations

from collections import deque

_MAX_COUNT = 4000  # It bounds the memory when frames come with nearly equal stamps.


class HitRate:
    """It counts the frames in a sliding window, and the hits: those that got what they need."""

    SECONDS = 3.0  # The window covers this much footage, up to the latest frame.

    def __init__(self) -> None:
        self.is_full = False  # It is set once the frames have spanned a whole window.
        self._frames: deque[float] = deque(maxlen=_MAX_COUNT)
        self._hits: deque[float] = deque(maxlen=_MAX_COUNT)

    @property
    def frames(self) -> int:
        return len(self._frames)

    @property
    def hits(self) -> int:
        return len(self._hits)

    @property
    def percent(self) -> int | None:
        return min(round(100 * self.hits / self.frames), 100) if self.frames else None

    def add_frame(self, clock: float) -> None:
        self._frames.append(clock)
        self.is_full |= clock - self._frames[0] > self.SECONDS
        for clocks in (self._frames, self._hits):
            while clocks and clock - clocks[0] > self.SECONDS:
                clocks.popleft()

    def add_hit(self, clock: float) -> None:
        self._hits.append(clock)
