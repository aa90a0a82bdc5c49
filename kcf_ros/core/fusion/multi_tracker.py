"""Targets with identities, started by hand or by a detector whose answers come late."""

from __future__ import annotations

import functools
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np

from kcf_ros.core.appearance.network import load_network
from kcf_ros.core.fusion.detections import (
    MAX_MATCHED,
    Detection,
    DetectorStatus,
    check_detection_count,
    is_wanted,
    select,
)
from kcf_ros.core.fusion.events import Cause, Event
from kcf_ros.core.fusion.history import History, StampedFrame
from kcf_ros.core.fusion.picking import picked_detection
from kcf_ros.core.fusion.targets import Targets
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.features import preload
from kcf_ros.core.result import State, Target
from kcf_ros.core.scalars import to_label, to_number, to_stamp
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.faults import OnFault

_LOGGER = logging.getLogger(__name__)
_MAX_WAITING = 128  # So many picks, and so many answers, may wait for their frames.

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


class _Request(NamedTuple):
    """A request is work for the frame with a stamp, which may not have come yet."""

    name: str
    stamp: float
    run: Callable[[StampedFrame], None]


class _Answer(NamedTuple):
    """It holds the wanted detections on a frame, which it names but doesn't keep alive."""

    number: int
    stamp: float
    detections: list[Detection]


def _raise(where: str, error: Exception) -> None:
    raise error


def _stamp_of(value: float | None) -> float:
    return 0.0 if value is None else to_stamp(value)


def _exclusive(
    method: Callable[Concatenate[MultiTracker, _Arguments], _Returned],
) -> Callable[Concatenate[MultiTracker, _Arguments], _Returned]:
    """Make calls from several threads take turns."""

    @functools.wraps(method)
    def locked(
        self: MultiTracker, /, *arguments: _Arguments.args, **options: _Arguments.kwargs
    ) -> _Returned:
        with self._mutex:
            return method(self, *arguments, **options)

    return locked


class MultiTracker:
    """Stamps are seconds on any clock; zero means the newest frame.

    Bad input raises ValueError and changes nothing. A request that had to wait for its frame has
    no caller left to raise to, so its refusal goes to `warn`. An unexpected error in one target
    goes to `on_fault`; unless that raises, the target is dropped and the others go on.

    Any thread may call it. Calls take turns, and a callback runs within its caller's turn.
    """

    def __init__(
        self,
        tracker: TrackerConfig | None = None,
        fusion: FusionConfig | None = None,
        warn: Callable[[str], None] = _LOGGER.warning,
        on_fault: OnFault = _raise,
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> None:
        load_network()  # No frame should wait for the weights.
        self._mutex = threading.RLock()
        self._warn = warn
        # The queues are separate, so that a busy detector can't push a pick out.
        self._picks: deque[_Request] = deque(maxlen=_MAX_WAITING)
        self._answers: deque[_Request] = deque(maxlen=_MAX_WAITING)
        self._latest: _Answer | None = None
        self.history = History(FusionConfig().history)
        self._targets = Targets(self.history, on_fault, on_event)
        self.configure(tracker or TrackerConfig(), fusion or FusionConfig())

    @_exclusive
    def configure(self, tracker: TrackerConfig, fusion: FusionConfig) -> None:
        """Change settings and keep the targets."""
        preload(tracker.features)
        self._config, self.history.config = fusion, fusion.history
        self._targets.configure(tracker, fusion)

    @_exclusive
    def reset(self) -> None:
        """Drop all targets, and let the detector start new ones again."""
        self._targets.reset()
        self._latest = None
        self._picks.clear()
        self._answers.clear()

    @_exclusive
    def interrupt(self) -> None:
        """The frames so far are stale. The targets are kept.

        A pick waits for a new frame, unless its stamp names one of the old ones.
        """
        self.history.interrupt()
        self._latest = None
        self._answers.clear()

    @property
    def is_locked(self) -> bool:
        """Tell whether a pick keeps the detector from starting targets."""
        return self._targets.is_locked

    @property
    @_exclusive
    def detector_status(self) -> DetectorStatus:
        """It holds as of the newest frame. An empty answer counts, and a refused one doesn't."""
        return self._targets.detector_status

    @property
    @_exclusive
    def detections(self) -> list[Detection]:
        """Return the wanted detections of the latest answer, while its frame is in the history."""
        latest = self._current_answer()
        return latest.detections if latest and self.history.oldest.number <= latest.number else []

    @property
    @_exclusive
    def detections_age(self) -> float:
        """Return the seconds from the frame that `detections` describe to the newest."""
        latest = self._latest
        return self.history.newest.stamp - latest.stamp if latest and self.detections else 0.0

    @property
    @_exclusive
    def bystanders(self) -> list[Box]:
        """Return the predicted boxes of the others whom the detector has lately seen."""
        if not self.history.is_live:
            return []
        newest = self.history.newest
        return [*map(newest.to_pixels, self._targets.table.bystanders(newest.clock).values())]

    @_exclusive
    def update(self, image: np.ndarray | Frame, stamp: float) -> list[Target]:
        """Follow all targets into a new frame. The oldest target comes first."""
        targets = self.answer(image, stamp)
        self.learn()
        return targets

    @_exclusive
    def learn(self) -> None:
        """Do the second half of `update`, which can wait until the answer has been sent."""
        self._targets.learn()
        self.history.shrink()

    @_exclusive
    def answer(self, image: np.ndarray | Frame, stamp: float) -> list[Target]:
        """Do the first half of `update`: step the trackers, take in what waited, and report."""
        # The history outlives this call, and the caller may reuse its buffer.
        frame = Frame.of(image.copy() if isinstance(image, np.ndarray) else image)
        self.history.add(frame, _stamp_of(stamp))
        self._targets.step()
        self._run_waiting(self._picks)
        self._run_waiting(self._answers)
        return self._targets.report()

    @_exclusive
    def cover(self, id: str) -> None:
        """Say that depth shows something nearer in a target's box. It is LOST until `uncover`."""
        if (track := self._targets.find(to_label(id, "id"))) and track.target:
            if not track.target.is_covered:
                track.target.give_up(Cause.COVERED)
            track.target.is_covered = True

    @_exclusive
    def uncover(self, id: str) -> None:
        """Say that depth shows the target in its box again."""
        if (track := self._targets.find(to_label(id, "id"))) and track.target:
            track.target.is_covered = False

    @_exclusive
    def is_withheld(self, id: str) -> bool:
        """Tell whether a target is LOST, but its tracker holds a box that depth should measure."""
        track = self._targets.find(to_label(id, "id"))
        if not track or not track.target or track.is_withheld:
            return False
        return track.target.has_box and track.target.state is State.LOST

    @_exclusive
    def pick(
        self, box: Iterable[float], stamp: float = 0.0, class_id: str = "", id: str = ""
    ) -> None:
        """Start on a box chosen by hand. Until `reset`, the detector then starts no targets.

        With `detector.required`, it starts on the detection that the box is on, or is refused.
        """
        checked, stamp = Box.checked(box), _stamp_of(stamp)
        class_id = "" if class_id is None else to_label(class_id, "class_id")
        id = "" if id is None else to_label(id, "id")

        def run(stamped: StampedFrame) -> None:
            if not self._config.detector.required:
                self._targets.pick(stamped, checked, class_id, id)
            elif not self._pick_detected(stamped, checked, class_id, id):
                raise self._refusal(f"box {checked}")

        self._submit(_Request("a picked box", stamp, run), self._picks)

    @_exclusive
    def pick_at(self, x: float, y: float, size: float) -> None:
        """Pick the smallest detected object that is now under a point.

        If there is none, pick a square there or, with `detector.required`, refuse.
        """
        x, y, size = to_number(x, "x"), to_number(y, "y"), to_number(size, "size")
        point, square = (Box.checked(Box.around(x, y, side, side)) for side in (1, size))

        def run(stamped: StampedFrame) -> None:
            if self._pick_detected(stamped, point):
                return
            if self._config.detector.required:
                raise self._refusal(f"point ({x:g}, {y:g})")
            self._targets.pick(stamped, square, "", "")

        self._submit(_Request("a click", 0.0, run), self._picks)

    @_exclusive
    def detect(self, detections: Sequence[Detection], stamp: float = 0.0) -> None:
        """Take in a detector's answer for the frame with this stamp."""
        check_detection_count(len(detections))
        found, stamp = list(detections), _stamp_of(stamp)
        for each in found:
            if not isinstance(each, Detection):
                raise ValueError(f"a detection must be a Detection, got {each!r:.80}")
        if not self.history.is_live:
            if stamp:
                return  # Its frame went by before the first one came.
            self._answers.clear()  # They all name the next frame, so the last is enough.
        request = _Request("a detection", stamp, lambda stamped: self._detect(stamped, found))
        self._submit(request, self._answers)

    def _submit(self, request: _Request, queue: deque[_Request]) -> None:
        if stamped := self.history.find(request.stamp):
            request.run(stamped)
        else:
            queue.append(request)

    def _run_waiting(self, queue: deque[_Request]) -> None:
        """Run the requests whose frame has come. The others go back into the queue."""
        for request in [queue.popleft() for _ in range(len(queue))]:
            try:
                self._submit(request, queue)
            except ValueError as error:
                self._warn(f"{request.name} is ignored: {error}")

    def _detect(self, stamped: StampedFrame, detections: list[Detection]) -> None:
        if not self.history.is_fresh(stamped.number):
            return
        self.history.note_delay(stamped)
        config = self._config.detector
        found = select(detections, config, stamped.frame.bounds)
        wanted = [detection for detection in found if is_wanted(detection, config)]
        self._latest = _Answer(stamped.number, stamped.stamp, wanted)
        self._targets.detect(stamped, found[:MAX_MATCHED])

    def _current_answer(self) -> _Answer | None:
        return self._latest if self.detector_status is DetectorStatus.ANSWERING else None

    def _pick_detected(
        self, stamped: StampedFrame, pick: Box, class_id: str = "", id: str = ""
    ) -> bool:
        """Start on the detection that a pick is on, in the detection's own frame, if any."""
        latest = self._current_answer()
        if not latest or not (frames := self.history.between(latest.number, stamped.number)):
            return False
        if found := picked_detection(latest.detections, frames, pick):
            self._targets.pick(frames[0], found.box, class_id or found.class_id, id)
        return found is not None

    def _refusal(self, place: str) -> ValueError:
        if self.detector_status is DetectorStatus.NEVER_HEARD:
            cause = "the detector has never answered"
        elif self.detector_status is DetectorStatus.SILENT:
            cause = "the detector is silent"
        elif not self._latest:
            cause = "the detector has yet to answer after the reset or the stall"
        elif self._latest.number < self.history.oldest.number:
            cause = "the last answer's frame has gone; raise history.seconds or .megabytes"
        else:
            cause = "nothing that may be picked is detected there"
        return ValueError(f"{place} needs a detection, as detector.required is set, but {cause}")
