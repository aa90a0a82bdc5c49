"""Whether a distance can be the target's, or is that of something before or behind it."""

from __future__ import annotations

import math
from typing import NamedTuple

_NOISE_METRES, _NOISE_SHARE = 0.1, 0.1  # of the sensor, and of a body's own depth
_SPEED = 6.0  # metres a second, towards the camera or away
_SIZE_RATIO = 1.5  # by which a box may be wrong about the target's size
_INSIST_SECONDS = 3.0  # then it is the earlier distance that was wrong


class _Reading(NamedTuple):
    metres: float
    size: float  # the box's apparent size times the distance, which a real move leaves alone
    clock: float


class RangeGate:
    """One target's. Time alone excuses no leap, or whoever stays in front would soon pass."""

    def __init__(self) -> None:
        self._last: _Reading | None = None
        self._refusing_since = math.inf

    def admits(self, metres: float, apparent_size: float, clock: float) -> bool:
        if not self.is_plausible(metres, apparent_size, clock):
            self._refusing_since = min(self._refusing_since, clock)
            if clock - self._refusing_since < _INSIST_SECONDS:
                return False
        self._last = _Reading(metres, metres * apparent_size, clock)
        self._refusing_since = math.inf
        return True

    def is_plausible(self, metres: float, apparent_size: float, clock: float) -> bool:
        """Whether the target can have got there. Unlike `admits`, it remembers nothing."""
        reading = _Reading(metres, metres * apparent_size, clock)
        return self._last is None or _can_follow(self._last, reading)

    def is_nearer(self, metres: float) -> bool:
        """Than the last distance that was admitted."""
        return self._last is not None and metres < self._last.metres

    def note_doubt(self) -> None:
        """The target is not in plain view, which speaks for the earlier distance."""
        self._refusing_since = math.inf


def _can_follow(last: _Reading, new: _Reading) -> bool:
    leap = abs(new.metres - last.metres) - _NOISE_METRES - _NOISE_SHARE * last.metres
    is_same_size = 1 / _SIZE_RATIO < new.size / last.size < _SIZE_RATIO
    return leap <= 0 or (is_same_size and leap <= _SPEED * (new.clock - last.clock))
