"""A `Tracker` from one start, with its recent boxes and the detector's corrections of them."""

from __future__ import annotations

import dataclasses
import math

from kcf_ros.core.fusion.history import History, StampedFrame
from kcf_ros.core.fusion.trajectory import DETECTION_NOISE, Trajectory
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.kalman import Kalman, MeasurementNoise, ProcessNoise
from kcf_ros.core.result import Result, State
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.core.tracker import Tracker

UNIT = Box(0.0, 0.0, 1.0, 1.0)  # This is any box in terms of itself.
_DRIFT = ProcessNoise(velocity=0.0, position=0.1, size=0.16)  # A box drifts off its object so.
_CERTAIN_CONFIDENCE = 0.9  # A tracker that stays this confident overrules a change of colours.
_REACTION_SECONDS = 0.15  # A tracker may take this long to notice that its target has gone.
_EASING_SECONDS = 0.05  # A correction reaches the output with this time constant.


def relative(box: Box, base: Box) -> Box:
    """Return a box in terms of another, so that it holds at any place and size."""
    return box.moved(-base.x, -base.y).zoomed(1 / base.width, 1 / base.height)


def absolute(box: Box, base: Box) -> Box:
    return box.zoomed(base.width, base.height).moved(base.x, base.y)


class Tracklet:
    """A small correction is an offset from the tracker's box, so it keeps what it has learnt."""

    def __init__(self, config: TrackerConfig, stamped: StampedFrame, box: Box, whole: Box) -> None:
        self.tracker = Tracker(config)
        self.result = self.tracker.init(stamped.frame, stamped.to_pixels(box), stamped.tick)
        self.first = self.number = stamped.number  # They number its first and last frames.
        self._clock = stamped.clock  # This is the time of the last.
        self._doubted_at = stamped.clock  # It was last less than certain at this time.
        start = stamped.to_reference(self.result.box)
        self._boxes = {stamped.number: (stamped.clock, start)}  # It keeps sure boxes, by frame.
        # The offset is the whole object in terms of the tracker's box, and `shown` eases to it.
        self._offset = Kalman.starting(relative(whole, start), stamped.clock, DETECTION_NOISE, 0.0)
        self.shown = self.offset

    @property
    def offset(self) -> Box:
        return self._offset.box

    @offset.setter
    def offset(self, box: Box) -> None:
        self._offset = self._offset._replace(box=box)

    def own_box(self, stamped: StampedFrame) -> Box | None:
        """Return the tracker's own box on a frame, if it was sure."""
        return self._boxes[stamped.number][1] if stamped.number in self._boxes else None

    def whole_box(self, stamped: StampedFrame) -> Box | None:
        """Return that box as the detections have corrected it."""
        return (own := self.own_box(stamped)) and absolute(self.offset, own)

    def is_certain_since(self, stamped: StampedFrame) -> bool:
        """Tell whether it has been certain from a frame on, for long enough to notice a change."""
        return self._doubted_at < stamped.clock <= self._clock - _REACTION_SECONDS

    def step(self, stamped: StampedFrame, history: History) -> None:
        """Go on to a later frame, which need not be the next."""
        self.result = self.tracker.answer(stamped.frame, stamped.tick)
        if self.result.state is State.TRACKING:
            box = stamped.to_reference(self.result.box)
            if last := self._boxes.get(self.number):  # A detection may name a skipped frame.
                for number in range(self.number + 1, stamped.number):
                    share = (number - self.number) / (stamped.number - self.number)
                    time = self._clock + share * (stamped.clock - self._clock)
                    self._boxes[number] = time, _between(last[1], box, share)
            self._boxes[stamped.number] = stamped.clock, box
        self.number, self._clock = stamped.number, stamped.clock
        if self.result.confidence < _CERTAIN_CONFIDENCE:
            self._doubted_at = stamped.clock
        while self._boxes and (first := next(iter(self._boxes))) < history.oldest.number:
            del self._boxes[first]

    def correct(self, offset: Box, time: float, noise: MeasurementNoise) -> None:
        """Take in a detection, in terms of the tracker's box."""
        self._offset = self._offset.predicted(time, _DRIFT).updated(offset, noise)

    def give_up(self, reason: str) -> None:
        self.tracker.give_up(reason)
        self.result = self.result.lost(reason)
        self._boxes.clear()
        self._doubted_at = self._clock

    def feed(self, trajectory: Trajectory, since: float) -> None:
        """Replace the trajectory's tracked boxes after a time with this tracker's, as corrected."""
        trajectory.retract(since)
        for time, box in self._boxes.values():
            if time > since:
                trajectory.add_tracked(absolute(self.offset, box), time)

    def eased_result(self, period: float) -> Result:
        """Return the result for the whole object. Each call eases the box on by one frame."""
        if self.shown == self.offset == UNIT:
            return self.result
        self.shown = _between(self.shown, self.offset, -math.expm1(-period / _EASING_SECONDS))
        return dataclasses.replace(self.result, box=absolute(self.shown, self.result.box))


def _between(start: Box, end: Box, share: float) -> Box:
    return Box(*(old + share * (new - old) for old, new in zip(start, end, strict=True)))
