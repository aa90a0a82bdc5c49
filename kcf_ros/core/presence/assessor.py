"""Gathers the evidence on a box, and decides when the costly kinds are worth gathering."""

from __future__ import annotations

from kcf_ros.core.appearance.keyframes import Keyframes
from kcf_ros.core.appearance.memory import Memory
from kcf_ros.core.clock import NOMINAL_RATE
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Location, Model
from kcf_ros.core.presence.confidence import Assessment, Confidence, Step

_CALM_WAIT = 2.0  # times `loss.interval`, after a check that had little to correct
_COVERED_WAIT = 0.3  # times `loss.interval`, after a check that saw something in front
_ALARMING_FALL = 1.0  # in the log odds; it calls for fresh evidence at once
_CALM_CHANCE = 0.98  # from which a check may count as calm
_REMEMBERED_CHANCE = 0.85  # from which a frame may be remembered


class Assessor:
    """It serves one tracker. While the response is steady, its last evidence stands for a while."""

    def __init__(self, frame: Frame, box: Box, now: float) -> None:
        self.keyframes, self.memory = Keyframes(frame, box, now), Memory(frame, box, now)
        self._confidence = Confidence(now)
        self._last: Assessment | None = None  # of the latest check

    def forget(self) -> None:
        """The box has changed so much that the last evidence says nothing of it."""
        self._last = None

    def assess(self, step: Step, location: Location) -> Assessment:
        """Assess the box to which the filter has followed the target."""
        box, now = location.box, step.now
        if (last := self._last) and now - last.check.time < _wait(last, step):
            quick = self._confidence.assess(step, box, location, last.recall, last.check)
            if quick.odds > last.odds - _ALARMING_FALL and step.passes(quick):
                return quick
        recall = self.memory.recall(step.frame, box)
        check = self.keyframes.check(step.frame, box, now)
        self._last = self._confidence.assess(step, box, location, recall, check)
        return self._last

    def examine(self, step: Step, box: Box, model: Model) -> Assessment:
        """Put edges on a box that a search proposes, and see what the filter makes of it."""
        frame, check = step.frame, self.keyframes.check(step.frame, box, step.now)
        fitted = check.corrected(box, frame.angle, 1.0, step.config.scale.aspect)
        is_resizable = step.config.scale.kind != "none" and model.allows(frame, box, fitted)
        box = Box.around(*fitted.centre, *(fitted if is_resizable else box)[2:])
        location = model.locate(frame, box := box.centred_within(frame.bounds))
        # The filter finds the middle more exactly, if it finds the same thing.
        box = location.box.centred_within(frame.bounds) if location.agrees_with(box) else box
        recall = self.memory.recall(frame, box)
        return self._confidence.assess(step, box, location, recall, check, is_search=True)

    def learn(self, step: Step, assessment: Assessment) -> bool:
        """Take in a frame on which the target was followed. Return True if the memory kept it."""
        if assessment.chance < _REMEMBERED_CHANCE:
            return False
        self._confidence.learn(assessment, step.seconds)
        if assessment.check.time != step.now:
            return False
        self.keyframes.offer(assessment.check)
        return self.memory.offer(step.frame, assessment.box, assessment.recall, step.now)


def _wait(last: Assessment, step: Step) -> float:
    """Return the seconds for which a check stands."""
    # A third of a frame is taken off, so that rounding can't put the next check a frame later.
    seconds = (step.loss.interval - 1 / 3) / NOMINAL_RATE
    if last.check.is_covered:
        return seconds * _COVERED_WAIT
    is_calm = last.check.is_slight and last.chance >= _CALM_CHANCE
    return seconds * _CALM_WAIT if is_calm else seconds
