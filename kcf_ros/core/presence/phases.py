"""A doubt lasts from a poor frame to the target's recovery."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence

from kcf_ros.core.clock import NOMINAL_RATE
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.presence.confidence import Assessment, Step
from kcf_ros.core.presence.search import RIVAL_MARGIN, Search, is_same

_SEARCH_INTERVAL, _SLOW_SEARCH_INTERVAL = 0.055, 0.095  # least seconds between two searches
_SLOW_AFTER = 3.0  # seconds without a likely candidate, after which the search slows down


class Cause(enum.Enum):
    """A cause opens a doubt. The values are the reasons that a user reads."""

    LEAVING = "it is leaving the image"
    LOW_PSR = "the PSR is below loss.min_psr"
    UNLIKE = "the box looks covered, or unlike it"
    WEAK = "the response is weak"

    @classmethod
    def of(cls, step: Step, assessment: Assessment) -> Cause:
        if step.is_leaving:
            return cls.LEAVING
        if assessment.chance >= step.loss.min_confidence:
            return cls.LOW_PSR
        features = assessment.check.features
        return cls.UNLIKE if min(features.presence, features.visibility) < 0 else cls.WEAK


class Phase(enum.Enum):
    DOUBTING = enum.auto()  # One good frame ends the doubt, if the running filter agrees.
    SEARCHING = enum.auto()
    CONFIRMING = enum.auto()  # A candidate has passed, and must do so once more.
    RECOVERED = enum.auto()


class Doubt:
    def __init__(self, search: Search, reason: str, now: float, phase: Phase) -> None:
        self.search, self.reason, self.phase = search, reason, phase
        self._likely_at = now  # when a candidate was last more likely the target than not
        self._candidate: Box | None = None
        self._searched_at = -math.inf
        self._waiting: list[Box] = []  # proposals that the next frame examines

    def is_resting(self, step: Step) -> bool:
        is_slow = step.now - self._likely_at > _SLOW_AFTER
        interval = _SLOW_SEARCH_INTERVAL if is_slow else _SEARCH_INTERVAL
        is_early = step.now - self._searched_at < interval
        return (
            self.phase is Phase.SEARCHING and step.loss.enabled and is_early and not self._waiting
        )

    def places(self, step: Step, period: float) -> list[Box]:
        """Return the boxes to examine on this frame."""
        if self._waiting:
            places, self._waiting = self._waiting, []
            return places
        is_searching, self._searched_at = self.phase is Phase.SEARCHING, step.now
        places = self.search.propose(step, is_near=not is_searching)
        if is_searching and step.loss.enabled and step.loss.search_cells:
            if period < _SEARCH_INTERVAL:  # The next frame would rest, so it shares the work.
                places, self._waiting = [], places
            return places
        return places or [self.search.estimate]

    def zoom(self, factor_x: float, factor_y: float) -> None:
        self.search.zoom(factor_x, factor_y)
        self._waiting = []

    def advance(self, step: Step, assessments: Sequence[Assessment]) -> None:
        """Take in a frame's candidates, best first."""
        best, *others = assessments
        self.search.note(best)
        if best.odds > 0:
            self._likely_at = step.now
        has_rival = any(
            other.odds > max(best.odds - RIVAL_MARGIN, 0) and not is_same(other.box, best.box)
            for other in others
        )
        is_alone = not has_rival and not self.search.is_distractor(best.box)
        is_found = is_alone and step.passes(best, step.loss.resume_confidence)
        is_again = self._candidate and self._candidate.distance(best.box) < best.box.side
        frames = round((step.now - step.motion.seen_at) * NOMINAL_RATE, 1)
        is_brief = frames <= step.loss.uncertain_frames and not step.is_leaving
        self._candidate = best.box if is_found else None
        is_doubting, is_agreed = self.phase is Phase.DOUBTING, best.location.agrees_with(best.box)
        if not step.loss.enabled or (is_found and (is_again or (is_doubting and is_agreed))):
            self.phase = Phase.RECOVERED
        elif not (is_doubting and is_brief):
            self.phase = Phase.CONFIRMING if is_found else Phase.SEARCHING
