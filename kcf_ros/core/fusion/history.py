"""The latest frames, kept so that a late detection meets the frame that it describes."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from kcf_ros.core.clock import Clock, Tick
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame, resample
from kcf_ros.core.settings.fusion import HistoryConfig

MAX_FRAMES = 2000  # It bounds the history when tiny frames come with nearly equal stamps.
_MIN_PERIODS = 1.5  # The history spans at least so many frame periods, however slow the camera.
_AHEAD_SECONDS = 1.0  # A detection may come this long before its frame.
_SMALL_BYTES = 1_000_000  # A frame of up to this size, such as VGA in colour, is always kept whole.
_COARSE_PIXELS = 640 * 360  # A larger frame is reduced to about so many.
_SHRINKS_PER_FRAME = 2  # No more frames are reduced at once, so that a backlog can't stall a frame.
_SETTLING_FRAMES = 10  # A Kalman filter needs so many after a change of the frame rate.
_DELAY_MARGIN = 1.5  # Frames stay whole for this multiple of the detector's longest recent delay.
_DELAY_MEMORY_SECONDS = 10.0  # A delay counts as recent for this long.
_KEPT_DELAYS = 100


class _CoarseFrame(Frame):
    """It keeps a frame at a lower resolution, and is still read in the original's pixels."""

    def __init__(self, frame: Frame) -> None:
        factor = math.ceil(math.sqrt(frame.width * frame.height / _COARSE_PIXELS))
        columns, rows = math.ceil(frame.width / factor), math.ceil(frame.height / factor)
        super().__init__(frame._read(frame.bounds, columns, rows))
        self.width, self.height, self.bounds = frame.width, frame.height, frame.bounds
        self._zoom = columns / frame.width, rows / frame.height

    def _read(self, region: Box, columns: int, rows: int) -> np.ndarray:
        return resample(self._image, region, columns, rows, self.angle, self._zoom)


class StampedFrame(NamedTuple):
    number: int  # It counts every frame.
    stamp: float
    clock: float  # seconds of footage
    frame: Frame
    tick: Tick
    # It scales this frame's pixels to the reference pixels, which are the first frame's. Tracks
    # use those, so that a change of resolution leaves them alone.
    zoom: tuple[float, float]

    @property
    def bounds(self) -> Box:
        """The bounds are in reference pixels."""
        return self.to_reference(self.frame.bounds)

    def to_reference(self, box: Box) -> Box:
        return box.zoomed(*self.zoom)

    def to_pixels(self, box: Box) -> Box:
        return box.zoomed(1 / self.zoom[0], 1 / self.zoom[1])

    def velocity_in_pixels(self, velocity: tuple[float, float]) -> tuple[float, float]:
        return velocity[0] / self.zoom[0], velocity[1] / self.zoom[1]


class History:
    """It keeps frames in the order in which they came, which their stamps need not have.

    Large frames stay whole for as long as the detector has lately needed. Older ones are kept
    coarse, for what can't be foreseen: a late pick, or a detector's first answer.
    """

    def __init__(self, config: HistoryConfig) -> None:
        self.config = config
        self.bytes = 0
        self._clock = Clock()
        self._count = 0
        self._reference: Box | None = None
        self._first_fresh = 0  # the number of the first frame since the last interruption
        self._frames: dict[float, StampedFrame] = {}  # by stamp
        self._whole: deque[tuple[int, float]] = deque(maxlen=MAX_FRAMES)  # by number and stamp
        self._delays: deque[tuple[float, float]] = deque(maxlen=_KEPT_DELAYS)  # with their times

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def clock(self) -> float:
        """It counts seconds of footage. Unlike the stamps, it never stands still or runs back."""
        return self._clock.now

    @property
    def period(self) -> float:
        return self._clock.period

    @property
    def is_steady(self) -> bool:
        """Tell whether the clock has followed the stamps for long enough to measure a velocity."""
        return self._clock.steady_frames >= _SETTLING_FRAMES

    @property
    def oldest(self) -> StampedFrame:
        return next(iter(self._frames.values()))

    @property
    def newest(self) -> StampedFrame:
        return next(reversed(self._frames.values()))

    def add(self, frame: Frame, stamp: float) -> None:
        self._clock.tick(stamp)
        if stamp in self._frames:  # No detection could name the older frame.
            self._drop(stamp)
        self._reference = reference = self._reference or frame.bounds
        zoom = reference.width / frame.width, reference.height / frame.height
        self._frames[stamp] = StampedFrame(
            self._count, stamp, self.clock, frame, self._clock.latest, zoom
        )
        if frame.nbytes > _SMALL_BYTES:
            self._whole.append((self._count, stamp))
        self._count += 1
        self.bytes += frame.nbytes
        # Ages are in model time, so that an answer may be some frames late on a slow camera too.
        tick = self._clock.latest
        seconds = self.config.seconds and max(self.config.seconds, _MIN_PERIODS * tick.period)
        while len(self) > 1 and (
            self.bytes > self.config.megabytes * 1e6
            or tick.now - self.oldest.tick.now > seconds
            or len(self) > MAX_FRAMES
        ):
            self._drop(self.oldest.stamp)

    def note_delay(self, stamped: StampedFrame) -> None:
        """A detector has only now answered for this frame."""
        self._delays.append((self.clock - stamped.clock + self.period, self.clock))

    def shrink(self) -> None:
        """Make coarse what no detector is likely to ask for. It can wait until after an answer."""
        recent = (
            delay for delay, clock in self._delays if self.clock - clock < _DELAY_MEMORY_SECONDS
        )
        needed, quota = _DELAY_MARGIN * max(recent, default=0.0), _SHRINKS_PER_FRAME
        while self._whole and quota:
            number, stamp = self._whole[0]
            stamped = self._frames.get(stamp)
            if stamped and stamped.number == number:  # Otherwise it has been dropped.
                if self.clock - stamped.clock <= needed:
                    return
                coarse = _CoarseFrame(stamped.frame)
                if coarse.nbytes < stamped.frame.nbytes:
                    self._frames[stamp] = stamped._replace(frame=coarse)
                    self.bytes += coarse.nbytes - stamped.frame.nbytes
                quota -= 1
            self._whole.popleft()

    def interrupt(self) -> None:
        """The frames so far no longer show the present. Only their own stamps still find them."""
        self._first_fresh = self._count

    def is_fresh(self, number: int) -> bool:
        """Tell whether this frame came after the last interruption."""
        return number >= self._first_fresh

    @property
    def is_live(self) -> bool:
        """Tell whether a frame has come since the start, and since the last interruption."""
        return self.is_fresh(self._count - 1)

    def between(self, start: int, end: int) -> list[StampedFrame]:
        """Return the frames from one number to another, or none if the first has gone."""
        low, high = sorted((start, end))
        frames = [each for each in self._frames.values() if low <= each.number <= high]
        if end < start:
            frames.reverse()
        return frames if frames and frames[0].number == start else []

    def after(self, number: int) -> StampedFrame:
        """Return the first frame after this one that is still here, or else the newest."""
        if number + 2 >= self._count:
            return self.newest
        return next(stamped for stamped in self._frames.values() if stamped.number > number)

    def find(self, stamp: float) -> StampedFrame | None:
        """Return the frame nearest to a stamp, or None if it is yet to come. Zero is the newest."""
        if not self.is_live:
            return self._frames.get(stamp) if stamp else None
        newest = self.newest
        if not stamp or not newest.stamp:
            return newest
        nearest = min(self._frames, key=lambda known: abs(known - stamp))
        miss, age = abs(nearest - stamp), newest.stamp - stamp
        if miss <= self.period / 2:
            return self._frames[nearest]
        if 0 < -age <= max(_AHEAD_SECONDS, self._clock.longest_gap):
            return None
        if miss <= self._clock.longest_gap / 2 and stamp > min(self._frames):
            return self._frames[nearest]  # The detector saw a frame that was dropped here.
        if not age > 0:
            raise ValueError(
                f"its stamp is {-age:.2f} s ahead of the newest frame; check the clocks"
            )
        if stamp > min(self._frames):
            raise ValueError(f"its stamp is {age:.2f} s old, and falls in a pause of the frames")
        raise ValueError(
            f"its stamp is {age:.2f} s old, but the history holds "
            f"{newest.clock - self.oldest.clock:.2f} s; raise history.seconds or .megabytes"
        )

    def _drop(self, stamp: float) -> None:
        self.bytes -= self._frames.pop(stamp).frame.nbytes
