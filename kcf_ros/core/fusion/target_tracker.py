"""A target's tracker, kept on its object by a detector whose answers come late."""

from __future__ import annotations

import math
from collections import deque

from kcf_ros.core.fusion.events import Cause
from kcf_ros.core.fusion.history import History, StampedFrame
from kcf_ros.core.fusion.parts import is_inside
from kcf_ros.core.fusion.tracklet import UNIT, Tracklet, absolute, relative
from kcf_ros.core.fusion.trajectory import CUT_DETECTION_NOISE, DETECTION_NOISE, Trajectory
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import Result, State
from kcf_ros.core.settings.tracker import TrackerConfig

_RESTART_IOU = 0.55  # A tracker restarts if its own box overlaps the corrected one by less.
_AGREEMENT_IOU = 0.4  # It was on something else if its corrected box overlaps a detection by less.
_EASED_IOU = 0.4  # The output moves smoothly to a successor's box if they overlap this much.
# A search may stray so many box sides, plus so many standard deviations of the estimate.
_MIN_GATE_SIDES, _GATE_STDS = 0.7, 3.0
_START_STEPS = 2  # A tracker's start costs about as much as this many frames.
_TRAIL_POINTS = 20  # So many centres are kept for drawing.


class TargetTracker:
    """It makes a track a target, by giving it an id and a tracker on every frame.

    A large correction starts a successor on the detection's frame. That catches up over the next
    frames while the old tracker still answers, and then takes over.
    """

    def __init__(
        self,
        id: str,
        config: TrackerConfig,
        stamped: StampedFrame,
        box: Box,
        *,
        is_picked: bool,
        needs_detector: bool,
    ) -> None:
        self.id, self.is_picked, self.needs_detector = id, is_picked, needs_detector
        self.part: Box | None = None  # A picked part is kept in terms of the whole object's box.
        self.is_covered = False  # Depth shows something nearer in the box.
        self.state = State.TRACKING  # This state was last reported.
        self.reported_at = stamped.clock  # It was last reported with a box at this time.
        self.lost_at = stamped.clock
        self.apart_at = stamped.tick.now  # It was last clear of all older targets at this time.
        self.trail: deque[tuple[float, float]] = deque(maxlen=_TRAIL_POINTS)
        self._config = config
        self._current: Tracklet | None = None
        self._successor: Tracklet | None = None
        # A successor is yet to be started on this frame and box.
        self._start: tuple[StampedFrame, Box] | None = stamped, box

    @property
    def is_catching_up(self) -> bool:
        return bool(self._start or self._successor)

    @property
    def has_started(self) -> bool:
        return self._current is not None

    @property
    def has_box(self) -> bool:
        return self._current is not None and self._current.result.state is not State.LOST

    @property
    def _tracklets(self) -> list[Tracklet]:
        """The newest comes first."""
        return [each for each in (self._successor, self._current) if each]

    def configure(self, config: TrackerConfig) -> None:
        self._config = config
        for tracklet in self._tracklets:
            tracklet.tracker.configure(config)

    def box_on(self, stamped: StampedFrame) -> Box | None:
        """Return where the tracker had the whole object on a frame, if it was sure."""
        return next(filter(None, (each.whole_box(stamped) for each in self._tracklets)), None)

    def is_certain_since(self, stamped: StampedFrame) -> bool:
        return self._current is not None and self._current.is_certain_since(stamped)

    def take_as_part(self, part: Box, whole: Box) -> None:
        """Go on following a part of an object, which the detections of the whole will confirm."""
        self.part = relative(part, whole)
        for tracklet in self._tracklets:
            tracklet.offset = relative(whole, part)
        if self._start:
            self._start = self._start[0], absolute(relative(whole, part), self._start[1])

    def take_as_whole(self) -> None:
        self.part = self._start = None
        for tracklet in self._tracklets:
            tracklet.offset = tracklet.shown = UNIT

    def correct(
        self, stamped: StampedFrame, box: Box, trajectory: Trajectory, *, is_cut: bool
    ) -> None:
        """Take in a detection of the whole object."""
        tracklet = self._successor or self._current
        if tracklet and tracklet is self._successor and tracklet.number < stamped.number:
            return  # The successor has yet to reach that frame.
        if tracklet and (own := tracklet.own_box(stamped)):
            measured = relative(box, own)
            is_agreed = tracklet.offset.iou(measured) >= _AGREEMENT_IOU
            tracklet.correct(
                measured, stamped.clock, CUT_DETECTION_NOISE if is_cut else DETECTION_NOISE
            )
            is_near = is_agreed and tracklet.offset.iou(UNIT) >= _RESTART_IOU
            # It is kept even if it has since been lost, as a restart would only hide that loss.
            if is_inside(own, box) if self.part else is_near:
                tracklet.feed(trajectory, stamped.clock)
                return
            box = absolute(tracklet.offset, own) if is_agreed else box
        elif tracklet and self.has_box and stamped.number < tracklet.first:
            return  # The frame is from before the tracker started.
        elif self._start and stamped.number < self._start[0].number:
            return
        self._start, self._successor = (stamped, box), None

    def give_up(self, cause: Cause) -> None:
        """The tracker's box isn't on the target."""
        if self._current:
            self._start = self._successor = None
            self._current.give_up(cause.value)

    def step(self, history: History, trajectory: Trajectory, *, is_gated: bool) -> None:
        """Follow the target into the newest frame. `is_gated` lets the trajectory lead a search."""
        if not (tracklet := self._current):
            return
        stamped = history.newest
        if is_gated and tracklet.result.state is State.LOST:
            estimate = trajectory.at(stamped.clock)
            box = stamped.to_pixels(absolute(self.part or UNIT, estimate.box))
            std = math.sqrt(estimate.position_variance)
            tracklet.tracker.expect(box, box.side * (_MIN_GATE_SIDES + _GATE_STDS * std))
        tracklet.step(stamped, history)
        if tracked := tracklet.whole_box(stamped):
            trajectory.add_tracked(tracked, stamped.clock)

    def catch_up(self, history: History, steps: int, stride: int) -> int:
        """Work through up to `steps` of the frames that a successor has missed; return the rest."""
        if self._start:
            (stamped, whole), self._start = self._start, None
            box = absolute(self.part, whole) if self.part else whole
            box = box.centred_within(stamped.bounds)
            self._successor = Tracklet(self._config, stamped, box, whole)
            steps -= _START_STEPS
        tracklet, newest = self._successor, history.newest.number
        while tracklet and steps > 0 and tracklet.number < newest:
            tracklet.step(history.after(min(tracklet.number + stride, newest) - 1), history)
            steps -= 1
        return steps

    def hand_over(self, history: History, trajectory: Trajectory) -> bool:
        """Let a successor that has caught up take over, and tell whether it replaced a tracker."""
        old, new = self._current, self._successor
        if not new or new.number < history.newest.number:
            return False
        self._successor = None
        if old and new.result.state is State.LOST:
            return False  # The old one knows the target better.
        if old and self.state is not State.LOST:
            shown = relative(absolute(old.shown, old.result.box), new.result.box)
            new.shown = shown if shown.iou(UNIT) >= _EASED_IOU else new.shown
        new.feed(trajectory, trajectory.detected.time)
        self._current = new
        return old is not None

    def learn(self) -> None:
        for tracklet in self._tracklets:
            tracklet.tracker.learn()

    def result(self, period: float) -> Result | None:
        """Return the tracker's result as corrected, or None until the first one has caught up."""
        if not (tracklet := self._current):
            return None
        return tracklet.result if self.part else tracklet.eased_result(period)
