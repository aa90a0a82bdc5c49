"""The share of the latest frames that got something, which may come after them."""

from __future__ import annotations

from collections import deque

_MAX_COUNT = 4000  # bounds the memory when frames come with nearly equal stamps


class Share:
    SECONDS = 3.0  # of footage, up to the latest chance

    def __init__(self) -> None:
        self.is_full = False  # whether the chances have spanned that long yet
        self._chances: deque[float] = deque(maxlen=_MAX_COUNT)
        self._hits: deque[float] = deque(maxlen=_MAX_COUNT)

    @property
    def chances(self) -> int:
        return len(self._chances)

    @property
    def hits(self) -> int:
        return len(self._hits)

    @property
    def percent(self) -> int | None:
        return min(round(100 * self.hits / self.chances), 100) if self.chances else None

    def add_chance(self, clock: float) -> None:
        self._chances.append(clock)
        self.is_full |= clock - self._chances[0] > self.SECONDS
        for clocks in (self._chances, self._hits):
            while clocks and clock - clocks[0] > self.SECONDS:
                clocks.popleft()

    def add_hit(self, clock: float) -> None:
        self._hits.append(clock)
