"""Whether a distance can be the target's, or is that of something before or behind it."""

from __future__ import annotations

import enum
from typing import NamedTuple

# They allow for the sensor's noise, and for a body's own depth.
_NOISE_METRES, _NOISE_SHARE = 0.1, 0.1
_MAX_SPEED = 6.0  # A target comes or goes by at most so many metres a second.
_SIZE_ERROR = 0.5  # A move may differ by this share from what the box's size shows.
_RECENT_SECONDS = 1.0  # What comes in front so soon after a reading is an occluder.


class Range(enum.Enum):
    PLAUSIBLE = enum.auto()
    NEARER = enum.auto()
    FARTHER = enum.auto()


class _Reading(NamedTuple):
    metres: float
    size: float  # the box's apparent size
    stamp: float


class _Refused(NamedTuple):
    """This is a surface in the box that was not taken for the target."""

    latest: _Reading
    # The target had this long to get there, before the surface was first seen.
    travel_seconds: float


class RangeGate:
    """A gate checks one target's distances.

    A surface that it has refused gains nothing by staying.
    """

    def __init__(self) -> None:
        self._last: _Reading | None = None
        self._refused: dict[Range, _Refused] = {}

    def check(self, metres: float, size: float, stamp: float, *, is_sure: bool = True) -> Range:
        """Take in a reading. Only that of a sure box becomes the target's distance."""
        reading, last = _Reading(metres, size, stamp), self._last
        if last and not _is_same_surface(last.metres, metres):
            side = Range.NEARER if metres < last.metres else Range.FARTHER
            # Unlike the footage's clock, stamps count a stall, in which the target moves on.
            seconds, known = abs(stamp - last.stamp), self._refused.get(side)
            if known and _continues(known.latest, reading):
                seconds = known.travel_seconds
            if not _is_plausible_move(last, reading, seconds):
                # A box grows to fit an occluder, and that must not pass for an approach.
                is_occluder = side is Range.NEARER and seconds <= _RECENT_SECONDS
                self._refused[side] = _Refused(reading, 0.0 if is_occluder else seconds)
                return side
        if is_sure:
            self._last = reading
            self._refused.clear()
        return Range.PLAUSIBLE


def _noise(metres: float) -> float:
    return _NOISE_METRES + _NOISE_SHARE * metres


def _is_same_surface(before: float, now: float) -> bool:
    return abs(now - before) <= _noise(before)


def _continues(last: _Reading, new: _Reading) -> bool:
    is_still = _is_same_surface(last.metres, new.metres)
    return is_still or _is_plausible_move(last, new, abs(new.stamp - last.stamp))


def _is_plausible_move(last: _Reading, new: _Reading, seconds: float) -> bool:
    """A real move is not too fast, and the box's size shows it too."""
    move, noise = new.metres - last.metres, _noise(last.metres)
    shown = last.metres * (last.size / new.size - 1)
    is_shown = abs(move - shown) <= noise + _SIZE_ERROR * abs(shown)
    return is_shown and abs(move) <= noise + _MAX_SPEED * seconds
