"""How sure it is that a location holds the target, measured against the track's own history."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Location
from kcf_ros.core.model.response import peak_to_energy, peak_to_sidelobe
from kcf_ros.core.presence.appearance import Appearance, Look


class Signs(NamedTuple):
    """Three signs from the response, and two from the target's own looks."""

    peak: float
    psr: float
    apce: float
    shape: float
    colours: float


_WEIGHTS = Signs(0.27, 0.04, 0.16, 0.29, 0.24)
# The first frame matches itself; later ones are expected to reach this share of that.
_FIRST_SHARE = Signs(0.6, 0.5, 0.4, 0.7, 0.9)
# What counts as usual is never less, so a featureless target can't pass by matching nothing.
_LEAST_USUAL = Signs(0.05, 2.0, 2.0, 0.6, 0.5)
_HISTORY_RATE = 0.03
_CHANCE = 0.3  # background scores about this share of what is usual: it is confidence 0
_DISTINCTION = 0.76  # the confidence that colours found nowhere else can give on their own
_PLAIN = 0.75  # with a peak of this share of the usual, looks are checked only now and then
_LOOK_INTERVAL = 3
_MIN_VISIBLE = 0.4
_FLAT = 1e-3  # texture below which a box shows nothing at all
# Weights of peak, shape, colours and a change of texture, in recognising a target after a loss.
_IDENTITY = (0.28, 0.26, 0.45, 8.0)


class Verdict(NamedTuple):
    location: Location
    confidence: float
    signs: Signs
    look: Look | None  # None if the response alone left no doubt


class Judge:
    def __init__(self, frame: Frame, box: Box, location: Location) -> None:
        self.appearance = Appearance(frame, box)
        first = location.peak, *_sharpness(location), 1.0, 1.0
        self._usual = Signs(
            *(sign * share for sign, share in zip(first, _FIRST_SHARE, strict=True))
        )
        self._count = 1
        self._likeness = (1.0, 1.0)

    def snapshot(self) -> Judge:
        twin = copy.copy(self)
        twin.appearance = copy.copy(self.appearance)
        return twin

    def assess(self, frame: Frame, location: Location, is_routine: bool = False) -> Verdict:
        """Judge a location. `is_routine` says that the frame before left no doubt."""
        psr, apce = _sharpness(location)
        is_plain = location.peak > _PLAIN * self._usual.peak and apce > _PLAIN * self._usual.apce
        look, likeness = None, self._likeness
        if not (is_routine and is_plain and (self._count - 1) % _LOOK_INTERVAL):
            look = self.appearance.look(frame, location.box)
            likeness = self.appearance.compare(look)
        signs = Signs(location.peak, psr, apce, *likeness)
        score = sum(
            share * weight for share, weight in zip(self._shares(signs), _WEIGHTS, strict=True)
        )
        confidence = max(_above_chance(score), 0 * _DISTINCTION)
        if not in_view(frame, location.box, _MIN_VISIBLE) or (look and look.texture < _FLAT):
            confidence = 0.0
        return Verdict(location, confidence, signs, look)

    def resemblances(self, frame: Frame, boxes: Sequence[Box]) -> list[float]:
        """Confidence from looks alone: cheap, and needs no response."""
        looks = self.appearance.looks(frame, boxes) if boxes else []
        shares = (self._shares(Signs(0, 0, 0, *self.appearance.compare(look))) for look in looks)
        return [_above_chance((share.shape + share.colours) / 2) for share in shares]

    def identity(self, verdict: Verdict) -> float:
        """How much a candidate is like the target, when it may have turned since it was seen."""
        if not verdict.confidence or not verdict.look:
            return 0.0
        shares = self._shares(verdict.signs)
        peak, shape, colours, texture = _IDENTITY
        change = min(texture * self.appearance.texture_change(verdict.look), 0.2)
        return peak * shares.peak + shape * verdict.signs.shape + colours * shares.colours - change

    def learn(self, verdict: Verdict, belief: float) -> None:
        self._count += 1
        rate = max(1 / self._count, _HISTORY_RATE) * belief
        self._usual = Signs(
            *(old + (new - old) * rate for old, new in zip(self._usual, verdict.signs, strict=True))
        )
        if verdict.look:
            self._likeness = verdict.signs.shape, verdict.signs.colours
            self.appearance.learn(verdict.look, belief)

    def _shares(self, signs: Signs) -> Signs:
        """Each sign over what is usual, capped so that one can't make up for the others."""
        triples = zip(signs, self._usual, _LEAST_USUAL, strict=True)
        return Signs(*(min(sign / max(usual, least), 1.1) for sign, usual, least in triples))


def in_view(frame: Frame, box: Box, share: float) -> bool:
    shown = box.intersection(frame.bounds).area
    return shown >= share * min(box.area, frame.bounds.area)


def _sharpness(location: Location) -> tuple[float, float]:
    """PSR is the filter's own, since the colour score is a broad hill that would flatten it."""
    return peak_to_sidelobe(location.correlation), peak_to_energy(location.response)


def _above_chance(score: float) -> float:
    return min(max((score - _CHANCE) / (1 - _CHANCE), 0.0), 1.0)
