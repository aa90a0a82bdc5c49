"""Targets with identities, started by hand or by a detector whose answers come late."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.fusion.association import associate
from kcf_ros.core.fusion.detections import Detection, check_detection_count, select
from kcf_ros.core.fusion.history import History, Moment
from kcf_ros.core.fusion.track import Target, Track
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import State
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.tracker import TrackerConfig

_LOGGER = logging.getLogger(__name__)
_CATCH_UP_STEPS = 8  # old frames worked through with each new one, shared between the tracks
_SHOWN_SECONDS = 1.5  # for how long an answer is drawn, and can be clicked
_TAKEN_IOU = 0.3  # a detection that overlaps a target this much doesn't start another
_DOUBLE_IOU, _DOUBLE_SECONDS = 0.7, 0.5  # longer than two people take to pass each other


class _Request(NamedTuple):
    """Work for the frame with a stamp, which may not have come yet."""

    name: str
    stamp: float
    run: Callable[[Moment], None]


def _raise(where: str, error: Exception) -> None:
    raise error


class MultiTracker:
    """Stamps are seconds on any clock; zero means the newest frame.

    Bad input raises ValueError and changes nothing. A request that had to wait for its frame has
    no caller left to raise to, so its refusal goes to `warn`. An unexpected error in one target
    goes to `on_fault`; unless that raises, the target is dropped and the others go on.
    """

    def __init__(
        self,
        tracker: TrackerConfig | None = None,
        fusion: FusionConfig | None = None,
        warn: Callable[[str], None] = _LOGGER.warning,
        on_fault: Callable[[str, Exception], None] = _raise,
    ) -> None:
        self._warn, self._on_fault = warn, on_fault
        self._ids = itertools.count(1)
        self._tracks: list[Track] = []
        # Apart, so that a busy detector can't push a pick out.
        self._picks: deque[_Request] = deque(maxlen=128)
        self._answers: deque[_Request] = deque(maxlen=128)
        self._is_locked = False
        self._detections: list[Detection] = []
        self._detected_on = (0, 0.0, 0.0)  # their frame's number and stamp; the clock then
        self.history = History(FusionConfig().history)
        self.configure(tracker or TrackerConfig(), fusion or FusionConfig())

    def configure(self, tracker: TrackerConfig, fusion: FusionConfig) -> None:
        """Change settings and keep the targets."""
        self._tracker_config, self._config = tracker, fusion
        self.history.config = fusion.history
        del self._tracks[fusion.max_targets :]
        for track in self._tracks:
            track.configure(tracker)
        if fusion.max_targets > 1:
            importlib.import_module("scipy.optimize")  # now, and not between two frames

    def reset(self) -> None:
        """Drop all targets, and let the detector start new ones again."""
        self._tracks.clear()
        self._picks.clear()
        self._answers.clear()
        self._is_locked = False

    def interrupt(self) -> None:
        """The frames so far are stale. The targets are kept, and picks wait for a new frame."""
        self.history.clear()
        self._answers.clear()

    @property
    def detections(self) -> list[Detection]:
        """The wanted detections of the latest answer, while its frame is in the history."""
        number, _, clock = self._detected_on
        is_fresh = self.history and self.history.oldest.number <= number
        return self._detections if is_fresh and self.history.clock - clock <= _SHOWN_SECONDS else []

    def update(self, image: np.ndarray | Frame, stamp: float) -> list[Target]:
        """Follow all targets into a new frame. The oldest target comes first."""
        # The history outlives this call, and the caller may reuse its buffer.
        frame = Frame.of(image.copy() if isinstance(image, np.ndarray) else image)
        self.history.add(frame, stamp)
        for queue in (self._picks, self._answers):
            for request in [queue.popleft() for _ in range(len(queue))]:
                try:
                    self._submit(request, queue)
                except ValueError as error:
                    self._warn(f"{request.name} is ignored: {error}")
        behind = sum(track.is_catching_up for track in self._tracks)
        steps = max(2, _CATCH_UP_STEPS // max(behind, 1))
        targets = {}
        for track in [*self._tracks]:
            with self._contained(track):
                if target := track.advance(self.history, steps):
                    targets[track] = target
        doubles = self._find_doubles(targets)
        self._tracks = [
            track
            for track in self._tracks
            if track not in doubles and not track.has_expired(self._config, self.history)
        ]
        return [targets[track] for track in self._tracks if track in targets]

    def pick(
        self, box: Iterable[float], stamp: float = 0.0, class_id: str = "", id: str = ""
    ) -> None:
        """Start on a box chosen by hand. Until `reset`, the detector then starts no targets."""
        checked = Box.checked(box)
        self._submit(
            _Request(
                "a picked box", stamp, lambda moment: self._pick(moment, checked, class_id, id)
            ),
            self._picks,
        )

    def pick_at(self, x: float, y: float, size: float) -> None:
        """Pick the smallest detection under a point or, if there is none, a square there."""
        point = Box.checked(Box.around(x, y, 1, 1))
        under = [found for found in self.detections if found.box.intersection(point).area]
        if under:
            chosen = min(under, key=lambda found: found.box.area)
            self.pick(chosen.box, self._detected_on[1], chosen.class_id)
        else:
            self.pick(Box.around(x, y, size, size))

    def detect(self, detections: Sequence[Detection], stamp: float = 0.0) -> None:
        """Take in a detector's answer for the frame with this stamp."""
        check_detection_count(len(detections))
        if self.history or not stamp:  # else its frame went by before the first one came
            found = list(detections)
            request = _Request("a detection", stamp, lambda moment: self._detect(moment, found))
            self._submit(request, self._answers)

    @contextlib.contextmanager
    def _contained(self, track: Track) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._tracks.remove(track)
            self._on_fault(f"target {track.id}", error)

    def _submit(self, request: _Request, queue: deque[_Request]) -> None:
        if moment := self.history.find(request.stamp):
            request.run(moment)
        else:
            queue.append(request)

    def _pick(self, moment: Moment, box: Box, class_id: str, id: str) -> None:
        track = self._new_track(moment, box, class_id, id)
        track.is_picked = self._is_locked = True
        self._tracks = [
            other
            for other in self._tracks
            if other.id != track.id and other.sighting(moment).box.iou(box) < _DOUBLE_IOU
        ]
        if len(self._tracks) >= self._config.max_targets:
            self._tracks.remove(min(self._tracks, key=lambda old: (not old.is_lost, old.is_picked)))
        self._tracks.append(track)

    def _detect(self, moment: Moment, detections: list[Detection]) -> None:
        clock = self.history.clock
        wanted = select(detections, self._config.detector, moment.frame.bounds)
        self._detections, self._detected_on = wanted, (moment.number, moment.stamp, clock)
        pairs = associate(self._tracks, wanted, moment, clock)
        for track, detection in pairs:
            track.class_id = track.class_id or detection.class_id
            with self._contained(track):
                track.confirm(moment, detection.box, clock)
        if self._is_locked:
            return
        sightings = (track.sighting(moment) for track in self._tracks)
        taken = [box for box, is_in_doubt in sightings if not is_in_doubt] + [
            pair[1].box for pair in pairs
        ]
        for detection in wanted:
            if any(detection.box.iou(box) > _TAKEN_IOU for box in taken):
                continue
            if not self._make_room():
                return
            self._tracks.append(self._new_track(moment, detection.box, detection.class_id))
            self._tracks[-1].has_company = len(wanted) > 1
            taken.append(detection.box)

    def _make_room(self) -> bool:
        if len(self._tracks) < self._config.max_targets:
            return True
        # In company, the first to take a lost target's place would be a mere neighbour.
        patience, clock = self._config.detector.patience, self.history.clock
        spare = [
            track
            for track in self._tracks
            if track.is_lost and clock - track.seen_at >= patience * track.has_company
        ]
        if not spare:
            return False
        stalest = min(spare, key=lambda track: track.seen_at)
        self._tracks.remove(stalest)
        return True

    def _new_track(self, moment: Moment, box: Box, class_id: str, id: str = "") -> Track:
        used = {track.id for track in self._tracks}
        id = id or next(name for name in map(str, self._ids) if name not in used)
        return Track(id, class_id, self._tracker_config, moment, box, self.history.clock)

    def _find_doubles(self, targets: dict[Track, Target]) -> list[Track]:
        """Tracks that have sat on an older one's target for a while."""
        clock, doubles = self.history.clock, []
        boxes: list[Box] = []
        for track, target in targets.items():
            box, is_lost = target.result.box, target.result.state is State.LOST
            if is_lost or not any(box.iou(older) > _DOUBLE_IOU for older in boxes):
                track.doubled_since = None
            elif track.doubled_since is None:
                track.doubled_since = clock
            elif clock - track.doubled_since >= _DOUBLE_SECONDS:
                doubles.append(track)
            if not is_lost:
                boxes.append(box)
        return doubles
