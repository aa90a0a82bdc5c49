"""One target with an identity: its tracker, its recent past, and the detector's corrections."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from typing import NamedTuple

import numpy as np

from kcf_ros.core.fusion.history import History, Moment
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.presence.looks import Gallery, Grid
from kcf_ros.core.result import Result, State
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.core.tracker import Tracker

# The share of a disagreement that the detector is believed in: x, y, width and height. A filter
# holds the centre better than a detector finds it, and the size worse.
_GAINS = np.array([0.25, 0.25, 0.55, 0.55])
_NOISE = 0.25  # IoU; a disagreement beyond this is drift, and the shares grow
_EASE = 0.5  # share of a correction that reaches the output on each frame
_RESTART_IOU = 0.55  # below it the model is centred on the wrong thing, and an offset won't do
_COMPANY_SECONDS = 1.0  # a detector may miss the others now and then
_TRAIL = 20


class Target(NamedTuple):
    """A target on one frame."""

    id: str
    class_id: str
    result: Result
    trail: tuple[tuple[float, float], ...] = ()  # its latest centres


class Sighting(NamedTuple):
    box: Box
    is_in_doubt: bool


@dataclasses.dataclass
class _Runner:
    """A tracker, the last frame that it has seen, and its box on each recent frame."""

    tracker: Tracker
    number: int
    past: dict[int, Sighting]
    result: Result | None = None

    def step(self, history: History) -> None:
        moment = history.after(self.number)
        self.result = self.tracker.update(moment.frame, moment.clock)
        self.number = moment.number
        self.past[moment.number] = Sighting(
            self.result.box, self.result.state is not State.TRACKING
        )
        while (first := next(iter(self.past))) < history.oldest.number:
            del self.past[first]


class Track:
    """Small corrections are an offset on the tracker's box, which keeps what the tracker learnt.

    A large one starts a successor on the detection's frame. It catches up over the next frames
    while the old tracker still answers, and then takes over.
    """

    def __init__(
        self, id: str, class_id: str, config: TrackerConfig, moment: Moment, box: Box, clock: float
    ) -> None:
        self.id, self.class_id = id, class_id
        self.seen_at = self.confirmed_at = clock
        self.is_picked = False
        self.has_company = False  # the detector has lately seen others beside it
        self.rival = 0.0  # the greatest likeness among those
        self._company_at = clock
        self.doubled_since: float | None = None
        self._config = config
        self._runner: _Runner | None = None
        self._successor: _Runner | None = None
        self._offset, self._wanted_offset = np.zeros(4), np.zeros(4)
        self._trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL)
        self._restart(moment, box)
        # The tracker's own memory drifts with it; this one learns only from detections.
        self._grid = Grid(box)
        self._confirmed_looks = Gallery([self._grid.look(moment.frame, box)])

    def likeness(self, frame: Frame, box: Box) -> float:
        """How much a box looks like the target did when it was picked or detected, 0..1."""
        return self._confirmed_looks.likeness(self._grid.look(frame, box))

    @property
    def is_catching_up(self) -> bool:
        return self._successor is not None

    @property
    def is_lost(self) -> bool:
        result = self._latest.result
        return result is not None and result.state is State.LOST

    @property
    def tracker(self) -> Tracker:
        return self._latest.tracker

    @property
    def _latest(self) -> _Runner:
        runner = self._successor or self._runner
        assert runner is not None
        return runner

    def configure(self, config: TrackerConfig) -> None:
        self._config = config
        for runner in filter(None, (self._runner, self._successor)):
            runner.tracker.configure(config)

    def sighting(self, moment: Moment) -> Sighting:
        """Where the target was thought to be on a frame, or on the nearest that is known."""
        past = self._latest.past
        box, is_in_doubt = (
            past.get(moment.number) or past[min(past, key=lambda n: abs(n - moment.number))]
        )
        return Sighting(box if self._successor else _apply(self._wanted_offset, box), is_in_doubt)

    def has_expired(self, config: FusionConfig, history: History) -> bool:
        clock = history.clock
        if self.is_lost:
            return 0 < config.lost_timeout < clock - self.seen_at
        # A slow camera must not use the wait up before the detector has had a frame to look at.
        unseen = clock - self.confirmed_at - 2 * history.period
        return not self.is_picked and 0 < config.detector.confirm_timeout < unseen

    def note_company(self, likenesses: list[float], clock: float) -> None:
        if likenesses:
            self.has_company, self.rival, self._company_at = True, max(likenesses), clock
        elif clock - self._company_at > _COMPANY_SECONDS:
            self.has_company, self.rival = False, 0.0

    def confirm(self, moment: Moment, box: Box, clock: float) -> None:
        """Take in a detection of this target."""
        self.confirmed_at = clock
        self._confirmed_looks = self._confirmed_looks.with_look(self._grid.look(moment.frame, box))
        if self._successor or moment.number not in self._latest.past:
            return  # a correction is under way, or the frame is from before this track
        own, was_in_doubt = self._latest.past[moment.number]
        surprise = max(1 - _apply(self._wanted_offset, own).iou(box) - _NOISE, 0)
        gain = np.minimum(_GAINS + surprise, 1.0)
        wanted = self._wanted_offset + gain * (_offset(own, box) - self._wanted_offset)
        if was_in_doubt or self.is_lost:
            self._restart(moment, box)
        elif own.iou(_apply(wanted, own)) < _RESTART_IOU:
            self._restart(moment, _apply(wanted, own))
        else:
            self._wanted_offset = wanted

    def _restart(self, moment: Moment, box: Box) -> None:
        tracker = Tracker(self._config)
        tracker.init(moment.frame, box, moment.clock)
        self._successor = _Runner(tracker, moment.number, {moment.number: Sighting(box, False)})

    def advance(self, history: History, steps: int) -> Target | None:
        """Follow the target into the newest frame. None while a new track is still catching up."""
        if self._runner:
            self._runner.step(history)
        if self._successor:
            self._catch_up(self._successor, history, steps)
        if self.is_lost:
            # A hidden target can't be confirmed, so that wait is paused.
            self.confirmed_at = min(self.confirmed_at + history.period, history.clock)
        if not self._runner or not self._runner.result:
            return None
        result = self._runner.result
        if self._offset.any() or self._wanted_offset.any():
            self._offset += _EASE * (self._wanted_offset - self._offset)
            result = dataclasses.replace(result, box=_apply(self._offset, result.box))
        if result.state is State.LOST:
            self._trail.clear()
        else:
            self.seen_at = history.clock
            self._trail.append(result.box.centre)
        return Target(self.id, self.class_id, result, tuple(self._trail))

    def _catch_up(self, successor: _Runner, history: History, steps: int) -> None:
        if not successor.result and successor.number == history.newest.number:
            successor.number -= 1  # it was started on this very frame, which needs an answer too
        for _ in range(steps):
            if successor.number < history.newest.number:
                successor.step(history)
        if successor.number < history.newest.number or not successor.result:
            return
        self._successor = None
        old = self._runner.result if self._runner else None
        if old and old.state is not State.LOST:
            if successor.result.state is State.LOST:
                return
            # Start from the box that consumers have, so that the change is gradual.
            shown = _apply(self._offset, old.box)
            self._offset = _offset(successor.result.box, shown) * (
                shown.iou(successor.result.box) > 0
            )
        elif old and successor.result.state is State.LOST:
            return  # both are lost, and the old one knows the target better
        else:
            self._offset = np.zeros(4)
        self._runner, self._wanted_offset = successor, np.zeros(4)


def _offset(start: Box, end: Box) -> np.ndarray:
    """The change from one box to another, relative to the first, so that it holds at any size."""
    (start_x, start_y), (end_x, end_y) = start.centre, end.centre
    shift = (end_x - start_x) / start.width, (end_y - start_y) / start.height
    return np.array(
        [*shift, math.log(end.width / start.width), math.log(end.height / start.height)]
    )


def _apply(offset: np.ndarray, box: Box) -> Box:
    shift_x, shift_y, widen, heighten = offset.tolist()
    box = box.moved(shift_x * box.width, shift_y * box.height)
    return box.resized(math.exp(widen), math.exp(heighten))
