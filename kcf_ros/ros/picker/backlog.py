"""The frames that come while a box is drawn on a still picture.

The tracker keeps only a second or so of frames, and a careful drag takes longer. So the box is
tracked through these, up to a frame that the tracker still has.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Generator
from typing import Any, NamedTuple

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State
from kcf_ros.core.tracker import Tracker
from kcf_ros.messages.images import to_frame

_MAX_BYTES = 256_000_000
# Across longer gaps, the box could land on something else.
_MAX_STRIDE = 8  # frames
_MAX_GAP_SECONDS = 1.0  # seconds


class Received(NamedTuple):
    message: Any
    time: float  # This is its stamp or, if it has none, when it came.


class Backlog:
    """When it is full, it keeps every second frame, then every fourth, and so on."""

    def __init__(self, first: Received, max_bytes: int = _MAX_BYTES) -> None:
        self._frames, self._newest = deque([first]), first
        self._capacity = max(max_bytes // len(first.message.data), 2)
        self._count, self._stride = 0, 1

    def add(self, frame: Received) -> None:
        self._count, self._newest = self._count + 1, frame
        if self._count % self._stride == 0 and self._stride <= _MAX_STRIDE:
            self._frames.append(frame)
        if len(self._frames) > self._capacity:
            self._frames, self._stride = deque([*self._frames][::2]), 2 * self._stride

    def catch_up(self, box: Box, max_age: float) -> Generator[None, None, tuple[Box, Any]]:
        """Track a box from the first frame to a recent one, and return it with that header.

        It yields after each frame's work, and more may be added meanwhile. ValueError says why
        if the box can't be brought that far.
        """
        if self._stride > _MAX_STRIDE:
            raise ValueError("the picture was held for too long; draw the box again")
        frame = self._frames.popleft()
        if abs(self._newest.time - frame.time) <= max_age:
            return box, frame.message.header
        tracker = Tracker()
        tracker.init(to_frame(frame.message), box, frame.time)
        while frame is not self._newest:
            last, frame = frame, self._frames.popleft() if self._frames else self._newest
            if abs(frame.time - last.time) > _MAX_GAP_SECONDS or self._stride > _MAX_STRIDE:
                raise ValueError("frames went missing while the box was drawn; draw it again")
            result = tracker.update(to_frame(frame.message), frame.time)
            # Whatever a search finds later may be something else than the user chose.
            if result.state is State.LOST:
                break
            if result.state is State.TRACKING and abs(self._newest.time - frame.time) <= max_age:
                return result.box, frame.message.header
            yield
        raise ValueError("the target was lost while the box was drawn; draw it again")
