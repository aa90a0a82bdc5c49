"""The chance that a location holds the target: one logistic model of all the evidence."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Location, Model
from kcf_ros.core.model.response import peak_to_energy, peak_to_sidelobe
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence.looks import Look
from kcf_ros.core.presence.memory import Memory, Recall
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.weights import BIAS, FIRST_USUAL, WEIGHTS


class Signs(NamedTuple):
    """How clear the response is, in logarithms."""

    peak: float
    psr: float
    apce: float
    contrast: float


class Situation(NamedTuple):
    nearness: float  # to where the target is expected
    recency: float  # of its last sighting
    same_size: float
    shown: float  # the share of the box in the image
    youth: float  # of the track, whose memory has had no time to go wrong
    standing: float  # in a search, by how much its merit beats that of other places


# These are also averaged to what is usual for the track; falling short of that counts too.
HABITUAL = Signs._fields + Recall._fields
EVIDENCE = (*HABITUAL, *Situation._fields, *(f"fall_in_{name}" for name in HABITUAL))

_COMPLAINTS = {
    "the response is weak": [f"fall_in_{name}" for name in Signs._fields],
    "the box looks unlike it": [
        f"fall_in_{name}" for name in Recall._fields if "beside" not in name
    ],
    "the box shows what was beside it": [
        f"fall_in_{name}" for name in Recall._fields if "beside" in name
    ],
    "the peak has leapt": ["nearness"],
}


class Verdict(NamedTuple):
    location: Location
    odds: float  # their logarithm
    psr: float
    recall: Recall
    look: Look | None  # None if the last look back was reused
    evidence: np.ndarray

    @property
    def chance(self) -> float:
        return (1 + math.tanh(self.odds / 2)) / 2

    @property
    def complaint(self) -> str:
        """The kind of evidence that has fallen most, in a few words."""
        if self.odds == -math.inf:
            return "the box is blank or out of the image"
        falls = dict(zip(EVIDENCE, (self.evidence * Judge.weights).tolist(), strict=True))
        return min(_COMPLAINTS, key=lambda text: sum(falls[name] for name in _COMPLAINTS[text]))


class Judge:
    weights = np.array([WEIGHTS.get(name, 0.0) for name in EVIDENCE])
    bias = BIAS
    first_usual = np.array([FIRST_USUAL.get(name, 0.0) for name in HABITUAL])

    def __init__(self, frame: Frame, box: Box, model: Model, now: float) -> None:
        self.memory = Memory(frame, box, model, now)
        self._started_at = self._checked_at = now
        self._recall = self.memory.look_back(self.memory.trusted.look)
        self._odds = math.inf  # at the last look back
        self._usual, self._count = self.first_usual, 1

    def assess(
        self,
        frame: Frame,
        location: Location,
        motion: Motion,
        now: float,
        clutter: float | None = None,
    ) -> Verdict:
        """`clutter` is the merit that other places reach, while there is a search."""
        box, psr = location.box, peak_to_sidelobe(location.correlation)
        apce = peak_to_energy(location.response)
        signs = Signs(
            *(
                math.log(max(sign, 0) + RULES.floor)
                for sign in (location.peak, psr, apce, location.contrast)
            )
        )
        shown = box.intersection(frame.bounds).area / min(box.area, frame.bounds.area)

        def weigh(recall: Recall, look: Look | None = None, standing: float = 0.0) -> Verdict:
            situation = Situation(
                nearness=-math.log1p(motion.farness(box, now)),
                recency=-math.log(min(now - motion.seen_at, RULES.patience) + RULES.check_interval),
                same_size=-abs(math.log(box.side / motion.box.side)),
                shown=shown,
                youth=math.exp((self._started_at - motion.seen_at) / RULES.habit),
                standing=standing,
            )
            habitual = np.array(signs + recall)
            evidence = np.concatenate((habitual, situation, np.minimum(habitual - self._usual, 0)))
            is_void = shown < RULES.least_shown or (look and look.texture < RULES.flat)
            odds = -math.inf if is_void else float(evidence @ self.weights) + self.bias
            return Verdict(location, odds, psr, recall, look, evidence)

        # While the response is as it was, looking back now and then is enough.
        is_due = clutter is not None or now - self._checked_at >= RULES.check_interval
        if not is_due and (verdict := weigh(self._recall)).odds > self._odds - RULES.unease:
            return verdict
        look = self.memory.grid.look(frame, location.box)
        standing = self.memory.merit(look) - clutter if clutter else 0.0
        return weigh(self.memory.look_back(look), look, standing)

    def learn(
        self, frame: Frame, verdict: Verdict, model: Model, now: float, seconds: float
    ) -> None:
        """Take in the verdict on a frame on which the target was followed."""
        if verdict.look:
            self._recall, self._odds, self._checked_at = verdict.recall, verdict.odds, now
        if verdict.chance < RULES.sure:
            return
        self._count += 1
        rate = min(max(1 / self._count, seconds / RULES.patience), 1)
        self._usual = self._usual + (verdict.evidence[: len(HABITUAL)] - self._usual) * rate
        if verdict.look and now - self.memory.kept_at >= RULES.keep_interval:
            self.memory.keep(frame, verdict.location.box, verdict.look, model, now)
