"""The latest frames, kept so that a late detection meets the frame that it describes."""

from __future__ import annotations

from collections import deque
from typing import NamedTuple

from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.settings.fusion import HistoryConfig

# Bounds the history when tiny frames come with nearly equal stamps.
MAX_FRAMES = 2000


class Moment(NamedTuple):
    number: int  # counts every frame
    stamp: float
    frame: Frame


class History:
    def __init__(self, config: HistoryConfig) -> None:
        self.config = config
        # Seconds of footage so far. Unlike the stamps, it never stands still or runs back.
        self.clock = 0.0
        self.period = 1 / 30
        self.bytes = 0
        self._moments: deque[Moment] = deque()

    def __len__(self) -> int:
        return len(self._moments)

    @property
    def oldest(self) -> Moment:
        return self._moments[0]

    @property
    def newest(self) -> Moment:
        return self._moments[-1]

    def add(self, frame: Frame, stamp: float) -> None:
        number = 0
        if self._moments:
            last = self.newest
            number = last.number + 1
            advances = stamp > last.stamp
            self.clock += stamp - last.stamp if advances and last.stamp else self.period
            if advances and stamp - last.stamp <= 1:
                self.period = stamp - last.stamp
            if not advances or frame.bounds != last.frame.bounds:
                self._moments.clear()
                self.bytes = 0
        self._moments.append(Moment(number, stamp, frame))
        self.bytes += frame.nbytes
        while len(self) > 1 and (
            self.bytes > self.config.megabytes * 1e6
            or stamp - self.oldest.stamp > self.config.seconds
            or len(self) > MAX_FRAMES
        ):
            self.bytes -= self._moments.popleft().frame.nbytes

    def after(self, number: int) -> Moment:
        """The frame after this one, or the oldest if that is gone."""
        return self._moments[max(number + 1 - self.oldest.number, 0)]

    def find(self, stamp: float) -> Moment | None:
        """The frame nearest to a stamp, or None if it has yet to come. Zero is the newest."""
        if not self._moments:
            return None
        newest = self.newest
        if not stamp or not newest.stamp:
            return newest
        age = newest.stamp - stamp
        if stamp < self.oldest.stamp - self.period / 2:
            raise ValueError(
                f"its stamp is {age:.2f} s old, but the history holds "
                f"{newest.stamp - self.oldest.stamp:.2f} s; raise history.seconds or .megabytes"
            )
        if not -age <= 1:
            raise ValueError(
                f"its stamp is {-age:.2f} s ahead of the newest frame; check the clocks"
            )
        if -age > self.period / 2:
            return None
        return min(self._moments, key=lambda moment: abs(moment.stamp - stamp))
