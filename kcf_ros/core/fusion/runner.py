"""A target's tracker, with the corrections of a detector whose answers come late."""

from __future__ import annotations

import dataclasses
import math

import numpy as np

from kcf_ros.core.fusion.history import History, Moment
from kcf_ros.core.fusion.rules import RULES
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.core.tracker import Tracker


class Runner:
    """A small correction is an offset on the tracker's box, which keeps what the tracker learnt."""

    def __init__(self, config: TrackerConfig, moment: Moment, box: Box) -> None:
        self.tracker = Tracker(config)
        self.result = self.tracker.init(moment.frame, box, moment.tick)
        self._number = moment.number  # of the last frame that it has seen
        self._past = {moment.number: self.result}
        self._offset, self._wanted = np.zeros(4), np.zeros(4)

    def sighting(self, moment: Moment) -> Box | None:
        """Where it had the target on a frame, if it was sure."""
        result = self._past.get(moment.number)
        return (
            _apply(self._wanted, result.box) if result and result.state is State.TRACKING else None
        )

    def start_after(self, moment: Moment) -> Box | None:
        """Its first box, if it only started after a frame."""
        number, result = next(iter(self._past.items()))
        return result.box if number > moment.number else None

    def correct(self, moment: Moment, box: Box) -> Box | None:
        """Take in a detection. If an offset won't do, return where to start a new tracker."""
        if (shown := self.sighting(moment)) is None:
            return box
        own = self._past[moment.number].box
        surprise = max(1 - shown.iou(box) - RULES.slack, 0)
        # A filter holds the centre better than a detector finds it, and the size worse.
        gain = np.minimum(np.repeat((RULES.gain / 2, RULES.gain), 2) + surprise, 1.0)
        wanted = self._wanted + gain * (_offset(own, box) - self._wanted)
        if own.iou(_apply(wanted, own)) < 1 - 2 * RULES.slack:
            return _apply(wanted, own)
        self._wanted = wanted
        return None

    def catch_up(self, history: History, steps: int) -> bool:
        """Work through some of the frames that it has missed. True if none is left."""
        for _ in range(steps):
            if self._number < history.newest.number:
                self.step(history.after(self._number), history)
        return self._number == history.newest.number

    def step(self, moment: Moment, history: History) -> None:
        result = self._past[moment.number] = self.tracker.answer(moment.frame, moment.tick)
        self._number = moment.number
        while (first := next(iter(self._past))) < history.oldest.number:
            del self._past[first]
        if self._offset.any() or self._wanted.any():
            self._offset += (1 - math.exp(-history.period / RULES.ease)) * (
                self._wanted - self._offset
            )
            result = dataclasses.replace(result, box=_apply(self._offset, result.box))
        self.result = result

    def ease_from(self, box: Box) -> None:
        """Start from the box that consumers have, so that a change of tracker is gradual."""
        if box.iou(self.result.box):
            self._offset = _offset(self.result.box, box) / 2
            self.result = dataclasses.replace(
                self.result, box=_apply(self._offset, self.result.box)
            )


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
