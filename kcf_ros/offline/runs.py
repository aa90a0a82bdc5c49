"""One tracker's pass over part of a sequence. Many runs share each decoded frame."""

from __future__ import annotations

import time
from typing import NamedTuple

import numpy as np

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.fusion.multi_tracker import MultiTracker
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import Result, State
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.core.tracker import Tracker
from kcf_ros.offline.peers import Peer

COVER_FRAMES = 30
_MIN_START_SIDE = 2  # pixels of a label that must be in the frame


class Contender(NamedTuple):
    """A contender is one of our configs or, without a config, the peer of that name."""

    name: str
    config: TrackerConfig | None = None
    fusion: FusionConfig = FusionConfig()

    def create(self, admits_loss: bool = False) -> Tracker | Peer:
        return Tracker(self.config) if self.config else Peer(self.name, admits_loss)


class Recording:
    """It holds what a tracker said on each frame from `start` on, beside those frames' labels."""

    def __init__(self, labels: np.ndarray, start: int, stop: int | None = None) -> None:
        self.start, self.labels = start, labels[start:stop]
        count = len(self.labels)
        self.boxes: np.ndarray = np.full((count, 4), np.nan)
        self.reported: np.ndarray = np.zeros(count, bool)
        self.confidence: np.ndarray = np.zeros(count)
        self.seconds: np.ndarray = np.zeros(count)

    def feed(self, number: int, image: np.ndarray, rate: float) -> None:
        if 0 <= number - self.start < len(self.labels):
            self._step(number - self.start, image, (number + 1) / rate)

    def __getstate__(self) -> dict[str, object]:
        """Only the record travels between processes: OpenCV's trackers can't be pickled."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def _step(self, index: int, image: np.ndarray, stamp: float) -> None:
        raise NotImplementedError

    def _record(self, index: int, result: Result) -> None:
        self.boxes[index], self.confidence[index] = result.box, result.confidence
        self.reported[index] = result.state is not State.LOST


class Run(Recording):
    """A run starts on the first label, or on `box`, and is never helped again."""

    def __init__(
        self,
        tracker: Tracker | Peer,
        labels: np.ndarray,
        start: int,
        stop: int | None = None,
        box: Box | None = None,
        scale: float = 1.0,
    ) -> None:
        super().__init__(labels, start, stop)
        self._tracker, self._box = tracker, box or Box(*self.labels[0].tolist())
        self._scale = scale  # The size of `box` over the label's is divided out of the results.

    def _step(self, index: int, image: np.ndarray, stamp: float) -> None:
        started = time.perf_counter()
        if index:
            result = self._tracker.update(image, stamp)
            self.seconds[index] = time.perf_counter() - started
            self._record(index, result)
        else:
            self._tracker.init(image, self._box, stamp)
            self.seconds[0] = time.perf_counter() - started
            self.boxes[0], self.reported[0], self.confidence[0] = self._box, True, 1.0
        self.boxes[index] = Box(*self.boxes[index]).resized(1 / self._scale, 1 / self._scale)


class BackwardRun(Run):
    """It goes back in time from frame `last`, and must be fed in that order."""

    def __init__(self, tracker: Tracker | Peer, labels: np.ndarray, last: int, length: int) -> None:
        super().__init__(tracker, labels[last::-1], 0, length)
        self.last = last

    def needs(self, number: int) -> bool:
        return 0 <= self.last - number < len(self.labels)

    def feed(self, number: int, image: np.ndarray, rate: float) -> None:
        if number == self.last and self.needs(number):
            self._box = Box(*self.labels[0].tolist())
            if not _can_start(self._box, image):  # A last label may have all but left the frame.
                self._drop_first()
        super().feed(self.last - number, image, rate)

    def _drop_first(self) -> None:
        self.last -= 1
        self.labels, self.boxes, self.reported = self.labels[1:], self.boxes[1:], self.reported[1:]
        self.confidence, self.seconds = self.confidence[1:], self.seconds[1:]


def _can_start(label: Box, image: np.ndarray) -> bool:
    shown = label.intersection(Frame(image).bounds)
    return not np.isnan(label.x) and min(shown.width, shown.height) >= _MIN_START_SIDE


class CoverRun(Run):
    """The target is in view, then covered, then in view again."""

    def _step(self, index: int, image: np.ndarray, stamp: float) -> None:
        is_covered = index // COVER_FRAMES == 1
        super()._step(index, cover(image, Box(*self.labels[index])) if is_covered else image, stamp)


def cover(image: np.ndarray, box: Box) -> np.ndarray:
    """Fill 1.5 times a box from the same frame, rolled by half its width and height."""
    height, width = image.shape[:2]
    x, y, box_width, box_height = box.resized(1.5, 1.5)
    rows = np.arange(max(round(y), 0), min(round(y + box_height), height))
    columns = np.arange(max(round(x), 0), min(round(x + box_width), width))
    covered = image.copy()
    covered[np.ix_(rows, columns)] = image[np.ix_(rows - height // 2, columns - width // 2)]
    return covered


class ResetRun(Recording):
    """As in VOT, no overlap is a failure, and the tracker starts again five frames later."""

    _PAUSE, _BURN_IN = 5, 10

    def __init__(self, tracker: Tracker | Peer, labels: np.ndarray) -> None:
        super().__init__(labels, 0)
        self._tracker = tracker
        self._resume_at = 0
        self._started_at: int | None = None
        self.failures = 0
        self.scored = np.zeros(len(labels), bool)

    def _step(self, index: int, image: np.ndarray, stamp: float) -> None:
        label = Box(*self.labels[index])
        is_present = not np.isnan(label.x)
        if self._started_at is None:
            if index >= self._resume_at and _can_start(label, image):
                self._tracker.init(image, label, stamp)
                self._started_at = index
            return
        result = self._tracker.update(image, stamp)
        self._record(index, result)
        if is_present and not result.box.iou(label):
            self.failures += 1
            self._started_at, self._resume_at = None, index + self._PAUSE
        else:
            self.scored[index] = is_present and index - self._started_at >= self._BURN_IN


class LateDetectorRun(Recording):
    """It has no first box: every tenth label is a detection, six frames late and 5% off."""

    _INTERVAL, _DELAY, _NOISE = 10, 6, 0.05

    def __init__(self, contender: Contender, labels: np.ndarray, rate: float) -> None:
        super().__init__(labels, 0)
        self._tracker = MultiTracker(contender.config, contender.fusion)
        self._rate = rate
        self._random = np.random.default_rng(0)

    def _step(self, index: int, image: np.ndarray, stamp: float) -> None:
        seen = index - self._DELAY
        if seen >= 0 and seen % self._INTERVAL == 0:
            label = Box(*self.labels[seen])
            shift_x, shift_y, widen, heighten = self._random.normal(0, self._NOISE, 4)
            box = label.moved(shift_x * label.width, shift_y * label.height)
            box = box.resized(1 + widen, 1 + heighten)
            found = [Detection(box)] if min(box.width, box.height) >= 1 else []  # NaN means absent.
            self._tracker.detect(found, (seen + 1) / self._rate)
        if targets := self._tracker.update(Frame(image), stamp):
            self._record(index, targets[0].result)
