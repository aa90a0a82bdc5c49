"""Gathers the evidence on a box, and decides when the costly kinds are worth gathering."""

from __future__ import annotations

from kcf_ros.core.appearance.keyframes import Check, Keyframes
from kcf_ros.core.appearance.memory import Memory, Recall
from kcf_ros.core.clock import NOMINAL_RATE
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Location, Model
from kcf_ros.core.presence.confidence import Assessment, Confidence, Step

# These are factors on `loss.interval`.
_CALM_WAIT = 2.0  # after a check that had little to correct
_COVERED_WAIT = 0.3  # after a check that saw something in front
_NETWORK_WAIT = 1.8  # for the network, which costs more than the memory and notices less
_ALARMING_FALL = 1.0  # in the log odds; it calls for fresh evidence at once
_REMEMBERED_CHANCE = 0.85  # from which a frame may be remembered


class Assessor:
    """It serves one tracker. While the response is steady, its last evidence stands for a while."""

    def __init__(self, frame: Frame, box: Box, now: float) -> None:
        self.keyframes, self.memory = Keyframes(frame, box, now), Memory(frame, box, now)
        self._confidence = Confidence(now)
        self._last: Assessment | None = None  # the latest that had fresh evidence

    def forget(self) -> None:
        """The box has changed so much that the last evidence says nothing of it."""
        self._last = None

    def assess(self, step: Step, location: Location) -> Assessment:
        """Assess the box to which the filter has followed the target."""
        if not (last := self._last):
            return self._refresh(step, location, None, None)
        wait = _wait(last, step)
        recall = last.recall if step.now - last.recall.time < wait else None
        check = last.check if step.now - last.check.time < wait * _NETWORK_WAIT else None
        assessment = self._refresh(step, location, recall, check)
        if assessment.odds > last.odds - _ALARMING_FALL and step.passes(assessment):
            return assessment
        if not (recall or check):
            return assessment
        # Whatever was not gathered on this frame is gathered now.
        recall, check = None if recall else assessment.recall, None if check else assessment.check
        return self._refresh(step, location, recall, check)

    def examine(self, step: Step, box: Box, model: Model) -> Assessment:
        """Put edges on a box that a search proposes, and see what the filter makes of it."""
        frame, check = step.frame, self.keyframes.check(step.frame, box, step.now)
        fitted = check.corrected(box, frame.angle, 1.0, step.config.scale.aspect)
        is_resizable = step.config.scale.kind != "none" and model.allows(frame, box, fitted)
        box = Box.around(*fitted.centre, *(fitted if is_resizable else box)[2:])
        location = model.locate(frame, box := box.centred_within(frame.bounds))
        # The filter finds the middle more exactly, if it finds the same thing.
        box = location.box.centred_within(frame.bounds) if location.agrees_with(box) else box
        recall = self.memory.recall(frame, box, step.now)
        return self._confidence.assess(step, box, location, recall, check, is_search=True)

    def learn(self, step: Step, assessment: Assessment) -> bool:
        """Take in a frame on which the target was followed. Return True if the memory kept it."""
        if assessment.chance < _REMEMBERED_CHANCE:
            return False
        self._confidence.learn(assessment, step.seconds)
        if assessment.check.time == step.now:
            self.keyframes.offer(assessment.check)
        is_fresh = assessment.recall.time == step.now
        return is_fresh and self.memory.offer(step.frame, assessment.box, assessment.recall)

    def _refresh(
        self, step: Step, location: Location, recall: Recall | None, check: Check | None
    ) -> Assessment:
        """Assess a followed box, with fresh evidence in place of any that is None."""
        frame, box = step.frame, location.box
        assessment = self._confidence.assess(
            step,
            box,
            location,
            recall or self.memory.recall(frame, box, step.now),
            check or self.keyframes.check(frame, box, step.now),
        )
        if not (recall and check):
            self._last = assessment
        return assessment


def _wait(last: Assessment, step: Step) -> float:
    """Return the seconds for which the memory's evidence stands."""
    # A third of a frame is taken off, so that rounding can't put the next recall a frame later.
    seconds = (step.loss.interval - 1 / 3) / NOMINAL_RATE
    if last.check.is_covered:
        return seconds * _COVERED_WAIT
    is_calm = last.check.is_slight and last.chance >= _REMEMBERED_CHANCE
    return seconds * _CALM_WAIT if is_calm else seconds
