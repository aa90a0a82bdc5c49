"""Which depth image belongs to which frame."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from kcf_ros.core.clock import Clock

Item = TypeVar("Item")
FrameType = TypeVar("FrameType")
DepthType = TypeVar("DepthType")
MAX_WAITING = 16  # One stream may trail the other by so many images.


class _Stream(Generic[Item]):
    """A stream holds the images that still wait for a partner."""

    def __init__(self) -> None:
        self.clock = Clock()
        self.waiting: deque[tuple[float, Item]] = deque(maxlen=MAX_WAITING)
        self.unpaired = 0  # So many images have come since the last pair.

    def add(self, stamp: float, item: Item) -> None:
        self.clock.tick(stamp)
        self.waiting.append((stamp, item))
        self.unpaired += 1

    def take(self, stamp: float, tolerance: float) -> Item | None:
        """Remove and return the image nearest to a stamp, the latest of equals.

        Older ones are dropped.
        """
        gaps = [abs(other - stamp) for other, _ in self.waiting]
        nearest = min(reversed(range(len(gaps))), key=gaps.__getitem__, default=None)
        if nearest is None or gaps[nearest] > tolerance:
            return None
        self.unpaired = 0
        return [self.waiting.popleft() for _ in range(nearest + 1)][-1][1]

    def clear(self) -> None:
        self.waiting.clear()
        self.unpaired = 0


class Pairing(Generic[FrameType, DepthType]):
    """It pairs by stamp, whichever comes first.

    Each image is used once, and pairs come in order.
    """

    def __init__(self, max_gap: float) -> None:
        self.max_gap = max_gap
        self._frames: _Stream[FrameType] = _Stream()
        self._depths: _Stream[DepthType] = _Stream()

    @property
    def tolerance(self) -> float:
        """Beyond half a period, another image is the nearer one, even if it has yet to come."""
        return min(self.max_gap, self._frames.clock.period / 2, self._depths.clock.period / 2)

    @property
    def is_failing(self) -> bool:
        """Both streams flow, and they don't meet."""
        return min(self._frames.unpaired, self._depths.unpaired) > MAX_WAITING

    def add_frame(self, stamp: float, frame: FrameType) -> tuple[FrameType, DepthType] | None:
        self._frames.add(stamp, frame)
        if (depth := self._depths.take(stamp, self.tolerance)) is None:
            return None
        self._frames.clear()
        return frame, depth

    def add_depth(self, stamp: float, depth: DepthType) -> tuple[FrameType, DepthType] | None:
        self._depths.add(stamp, depth)
        if (frame := self._frames.take(stamp, self.tolerance)) is None:
            return None
        self._depths.clear()
        return frame, depth

    def discard_frames(self, is_obsolete: Callable[[FrameType], bool]) -> None:
        kept = [entry for entry in self._frames.waiting if not is_obsolete(entry[1])]
        self._frames.waiting = deque(kept, maxlen=MAX_WAITING)

    def clear(self) -> None:
        self._frames.clear()
        self._depths.clear()
