"""Following, doubting and searching. Each says where to look, and which phase comes next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from kcf_ros.core.clock import NOMINAL_RATE
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.glance import Glance
from kcf_ros.core.model.model import Model
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence.judge import Verdict
from kcf_ros.core.presence.memory import Memory
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.search import Search
from kcf_ros.core.result import State
from kcf_ros.core.settings.tracker import TrackerConfig


class Step(NamedTuple):
    """A frame, and what was known before it."""

    frame: Frame
    now: float
    seconds: float  # since the last full look
    motion: Motion
    memory: Memory
    config: TrackerConfig

    @property
    def is_leaving(self) -> bool:
        return not self.frame.bounds.contains(self.motion.predict(self.now, 1))

    def passes(self, verdict: Verdict, least: float) -> bool:
        return verdict.chance >= least and verdict.psr >= self.config.loss.min_psr

    def belief(self, verdict: Verdict) -> float:
        """How far a frame may be learnt: not at all at the least confidence, fully at certainty."""
        least = self.config.loss.min_confidence
        if not self.config.loss.enabled or least == 1:
            return 1.0
        return max(verdict.chance - least, 0) / (1 - least)

    def next_look(self, period: float) -> float:
        """From when a full look is due again, so that it falls on the nearest frame."""
        return self.now + self.config.window.interval / NOMINAL_RATE - period / 2


@dataclass(frozen=True)
class Following:
    state: ClassVar = State.TRACKING
    model: Model

    def places(self, step: Step) -> list[Box]:
        return [step.motion.predict(step.now, step.config.window.momentum)]

    def after(self, step: Step, verdicts: Sequence[Verdict]) -> Phase:
        loss = step.config.loss
        if step.passes(verdicts[0], loss.min_confidence) or not loss.enabled:
            return Following(self.model)
        return Doubting(self.model, Search(step.memory, step.motion, _cause(step, verdicts[0])))


@dataclass(frozen=True)
class Gliding(Following):
    """The last look left no doubt, so a glance will do for as long as the target looks the same."""

    glance: Glance
    until: float

    def follow(self, step: Step) -> Box | None:
        if step.now >= self.until:
            return None
        age = step.seconds * NOMINAL_RATE / step.config.window.interval
        box = self.glance.find(step.frame, step.motion.predict(step.now, 1), age)
        return box and box.centred_within(step.frame.bounds)


@dataclass(frozen=True)
class Doubting:
    """The running model is still good, so one convincing frame ends the doubt."""

    state: ClassVar = State.UNCERTAIN
    model: Model
    search: Search

    def places(self, step: Step) -> list[Box]:
        return _places(self.search, step)

    def after(self, step: Step, verdicts: Sequence[Verdict]) -> Phase:
        if _is_found(self.search, step, verdicts) or not step.config.loss.enabled:
            return Following(self.model)
        frames = round((step.now - step.motion.seen_at) * NOMINAL_RATE, 1)
        if frames <= step.config.loss.uncertain_frames and not step.is_leaving:
            return self
        return Searching(self.search, step.now)


@dataclass(frozen=True)
class Lost:
    """Whatever the running model has learnt lately may be the occluder, so it is left behind."""

    state: ClassVar = State.LOST
    search: Search

    @property
    def model(self) -> Model:
        return self.search.guise.model


@dataclass(frozen=True)
class Searching(Lost):
    hoped_at: float  # when a candidate was last more likely the target than not

    def is_resting(self, step: Step) -> bool:
        is_weary = step.now - self.hoped_at > RULES.patience
        return step.config.loss.enabled and step.seconds < RULES.rests[is_weary]

    def places(self, step: Step) -> list[Box]:
        return _places(self.search, step)

    def after(self, step: Step, verdicts: Sequence[Verdict]) -> Phase:
        if not step.config.loss.enabled:
            return Following(self.model.snapshot())
        if _is_found(self.search, step, verdicts):
            return Confirming(self.search)
        if verdicts[0].odds > 0:
            return Searching(self.search, step.now)
        waited = step.now - self.hoped_at
        if waited // RULES.habit > (waited - step.seconds) // RULES.habit:
            self.search.change_guise()
        return self


@dataclass(frozen=True)
class Confirming(Lost):
    """A candidate has passed. One more frame gives the search the chance to find a look-alike."""

    def places(self, step: Step) -> list[Box]:
        return _places(self.search, step, is_near=True)

    def after(self, step: Step, verdicts: Sequence[Verdict]) -> Phase:
        candidate = self.search.lead
        if (
            _is_found(self.search, step, verdicts)
            and candidate.distance(self.search.lead) < candidate.side
        ):
            return Following(self.model.snapshot())
        return Searching(self.search, step.now)


Phase = Following | Doubting | Searching | Confirming


def _cause(step: Step, verdict: Verdict) -> str:
    if step.is_leaving:
        return "it is leaving the image"
    if verdict.chance >= step.config.loss.min_confidence:
        return "the PSR is below loss.min_psr"
    return verdict.complaint


def _places(search: Search, step: Step, *, is_near: bool = False) -> list[Box]:
    return search.places(step.frame, step.motion, step.now, step.config.loss.search_cells, is_near)


def _is_found(search: Search, step: Step, verdicts: Sequence[Verdict]) -> bool:
    loss = step.config.loss
    stands_alone = search.review(verdicts, step.seconds)
    return stands_alone and step.passes(
        verdicts[0], max(loss.resume_confidence, loss.min_confidence)
    )
