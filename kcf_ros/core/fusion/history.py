"""The latest frames, kept so that a late detection meets the frame that it describes."""

from __future__ import annotations

from typing import NamedTuple

from kcf_ros.core.clock import Clock
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.settings.fusion import HistoryConfig

# Bounds the history when tiny frames come with nearly equal stamps.
MAX_FRAMES = 2000
_AHEAD = 1.0  # seconds by which a detection may overtake its frame


class Moment(NamedTuple):
    number: int  # counts every frame
    stamp: float
    clock: float  # seconds of footage
    frame: Frame


class History:
    """Frames in the order in which they came, which their stamps need not have."""

    def __init__(self, config: HistoryConfig) -> None:
        self.config = config
        self.bytes = 0
        self._clock = Clock()
        self._count = 0
        self._moments: dict[float, Moment] = {}  # by stamp

    def __len__(self) -> int:
        return len(self._moments)

    @property
    def clock(self) -> float:
        """Seconds of footage so far. Unlike the stamps, it never stands still or runs back."""
        return self._clock.now

    @property
    def period(self) -> float:
        return self._clock.period

    @property
    def oldest(self) -> Moment:
        return next(iter(self._moments.values()))

    @property
    def newest(self) -> Moment:
        return next(reversed(self._moments.values()))

    def add(self, frame: Frame, stamp: float) -> None:
        self._clock.tick(stamp)
        if stamp in self._moments:  # no detection could name the older frame
            self._drop(stamp)
        self._moments[stamp] = Moment(self._count, stamp, self.clock, frame)
        self._count += 1
        self.bytes += frame.nbytes
        # However slow the camera, an answer may come after the next frame.
        seconds = self.config.seconds and max(self.config.seconds, 1.5 * self.period)
        while len(self) > 1 and (
            self.bytes > self.config.megabytes * 1e6
            or self.clock - self.oldest.clock > seconds
            or len(self) > MAX_FRAMES
        ):
            self._drop(self.oldest.stamp)

    def clear(self) -> None:
        self._moments.clear()
        self.bytes = 0

    def after(self, number: int) -> Moment:
        """The first frame after this one that is still here, or else the newest."""
        if number + 2 >= self._count:
            return self.newest
        return next(moment for moment in self._moments.values() if moment.number > number)

    def find(self, stamp: float) -> Moment | None:
        """The frame nearest to a stamp, or None if it has yet to come. Zero is the newest."""
        if not self._moments:
            return None
        newest = self.newest
        if not stamp or not newest.stamp:
            return newest
        nearest = min(self._moments, key=lambda known: abs(known - stamp))
        miss, age = abs(nearest - stamp), newest.stamp - stamp
        if miss <= self.period / 2:
            return self._moments[nearest]
        if 0 < -age <= max(_AHEAD, self._clock.longest_gap):
            return None
        if miss <= self._clock.longest_gap / 2 and stamp > min(self._moments):
            return self._moments[nearest]  # the detector saw a frame that was dropped here
        if not age > 0:
            raise ValueError(
                f"its stamp is {-age:.2f} s ahead of the newest frame; check the clocks"
            )
        if stamp > min(self._moments):
            raise ValueError(f"its stamp is {age:.2f} s old, and falls in a pause of the frames")
        raise ValueError(
            f"its stamp is {age:.2f} s old, but the history holds "
            f"{newest.clock - self.oldest.clock:.2f} s; raise history.seconds or .megabytes"
        )

    def _drop(self, stamp: float) -> None:
        self.bytes -= self._moments.pop(stamp).frame.nbytes
