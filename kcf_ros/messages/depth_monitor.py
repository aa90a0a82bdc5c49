"""How well the depth stream serves the frames. All times are seconds of footage."""

from __future__ import annotations

from collections import deque
from itertools import pairwise
from typing import Any

from kcf_ros.core.fusion.history import History
from kcf_ros.core.geometry.sensor import Sensor
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.messages.hit_rate import HitRate
from kcf_ros.messages.repeats import Repeats
from kcf_ros.messages.stamps import seconds
from kcf_ros.messages.watchdog import PATIENCE_PERIODS, Watchdog

# Depth has stopped after this long without a fresh image, unless the stream is that slow.
_STOPPED_SECONDS = 1.0
_STAMPS = 40  # The stream's period is estimated from so many stamps.
_LOSSY_SHARE = 0.7  # The stream is lossy below this share of the pairs that the two rates allow.
_MOVED_IOU = 0.5  # A box that overlaps its old place by less must show in the depth.


class DepthMonitor:
    def __init__(self, history: History) -> None:
        self._history = history
        self.sensor: Sensor | None = None  # It is None until an image has come.
        self.paired = HitRate()  # It counts the frames that met their depth image.
        self.is_frozen = False  # The target has moved, and the image hasn't changed.
        self._repeats = Repeats()
        self._arrivals = Watchdog(lambda: history.clock)
        self._pairs = Watchdog(lambda: history.clock)
        self._stamps: deque[float] = deque(maxlen=_STAMPS)
        self._box: Box | None = None  # The target had this box when the image last changed.

    def admit(self, message: Any, sensor: Sensor) -> bool:
        """Take note of an image, and tell whether it is a new one."""
        self._repeats.add(message)
        if self._repeats.same_message:
            return False
        if not self._repeats.same_pixels:
            self._box, self.is_frozen = None, False
        if self.has_stopped:  # An outage says nothing of the stream that now resumes.
            self.paired = HitRate()
        self.sensor = sensor
        self._arrivals.feed()
        self._stamps.append(seconds(message.header))
        return True

    def note_frame(self) -> None:
        if self.sensor:
            self.paired.add_frame(self._history.clock)

    def note_pair(self, followed: Box | None) -> None:
        self._pairs.feed()
        self.paired.add_hit(self._history.clock)
        if self._box and followed and followed.iou(self._box) < _MOVED_IOU:
            self.is_frozen = True
        self._box = self._box or followed

    def forget_target(self) -> None:
        self._box = None

    @property
    def has_stopped(self) -> bool:
        timeout = max(_STOPPED_SECONDS, PATIENCE_PERIODS * self._history.period)
        return self.sensor is not None and self._arrivals.is_stalled(timeout)

    @property
    def is_pair_overdue(self) -> bool:
        return self._pairs.is_stalled(PATIENCE_PERIODS * self._history.period)

    @property
    def is_lossy(self) -> bool:
        """Tell whether images are lost.

        A lossy stream shows its true period at times; a slow one has even gaps.
        """
        gaps = sorted(after - before for before, after in pairwise(self._stamps) if after > before)
        if not gaps or not self.paired.is_full:
            return False
        period = gaps[len(gaps) // 10]
        # One is taken off, as a window may just miss an image at either end.
        possible = min(self.paired.frames, HitRate.SECONDS / period) - 1
        return self.paired.hits < _LOSSY_SHARE * possible
