"""Gathers the evidence on a box, and decides when the costly kinds are worth gathering."""

from __future__ import annotations

from kcf_ros.core.appearance.keyframes import Check, Keyframes
from kcf_ros.core.appearance.memory import Memory, Recall
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Location, Model
from kcf_ros.core.presence.confidence import Assessment, Confidence, Step

_RECALL_INTERVAL = 0.29  # seconds from which the filter's next box is compared with the memory
_CHECK_INTERVAL = 0.29  # and from which the network checks it
_CALM_CHECK_INTERVAL = 0.6  # the same, after a check that had little to correct
_SMALL_CORRECTION = 0.12  # box sides, summed over the edges
_ALARMING_FALL = 2.0  # in the log odds; it calls for fresh evidence at once
_REMEMBERED_CHANCE = 0.9  # from which a frame may be remembered


class Assessor:
    """Serves one track. While the response is steady, its last evidence stands for a while."""

    def __init__(self, frame: Frame, box: Box, now: float) -> None:
        self.keyframes, self.memory = Keyframes(frame, box, now), Memory(frame, box, now)
        self._confidence = Confidence(now)
        self._last: Assessment | None = None  # the latest with fresh evidence

    def forget(self) -> None:
        """The box has changed so much that the last evidence says nothing of it."""
        self._last = None

    def assess(self, step: Step, location: Location) -> Assessment:
        """Assess the box to which the filter has followed the target."""
        frame, now, box, last = step.frame, step.now, location.box, self._last

        def weigh(recall: Recall | None, check: Check | None) -> Assessment:
            recall = recall or self.memory.recall(frame, box, now)
            check = check or self.keyframes.check(frame, box, now)
            return self._confidence.assess(step, box, location, recall, check)

        if last:
            is_calm = last.check.correction < _SMALL_CORRECTION
            interval = _CALM_CHECK_INTERVAL if is_calm else _CHECK_INTERVAL
            result = weigh(
                last.recall if now - last.recall.time < _RECALL_INTERVAL else None,
                last.check if now - last.check.time < interval else None,
            )
            if result.odds < last.odds - _ALARMING_FALL or not step.passes(result):
                result = weigh(
                    result.recall if result.recall.time == now else None,
                    result.check if result.check.time == now else None,
                )
        else:
            result = weigh(None, None)
        if now in (result.recall.time, result.check.time):
            self._last = result
        return result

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
        """Take in a frame on which the target was followed. True if the memory has kept it."""
        if assessment.chance < _REMEMBERED_CHANCE:
            return False
        self._confidence.learn(assessment, step.seconds)
        if assessment.check.time == step.now:
            self.keyframes.offer(assessment.check)
        is_fresh = assessment.recall.time == step.now
        return is_fresh and self.memory.offer(step.frame, assessment.box, assessment.recall)
