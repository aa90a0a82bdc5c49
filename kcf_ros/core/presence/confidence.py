"""The chance that a box is on the target: logistic models of the response and the network."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.keyframes import AppearanceFeatures, Check
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Location
from kcf_ros.core.model.response import peak_to_energy, peak_to_sidelobe
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence import weights
from kcf_ros.core.settings.tracker import LossConfig

_FLOOR = 0.03  # added to a response feature, so that its logarithm is finite
_AGREEMENT = 0.6  # IoU between the boxes of the filter and the network
_LEAST_SHOWN = 0.4  # share of a box that must be in the image
_BASELINE_MEMORY = 3.0  # seconds over which features are averaged into a baseline
_UNSEEN = 0.2, 3.0  # seconds since a sighting, between which more of them count against a box


class Step(NamedTuple):
    """A frame, and what was known before it."""

    frame: Frame
    now: float
    seconds: float  # since the filter last ran
    motion: Motion
    loss: LossConfig

    @property
    def is_leaving(self) -> bool:
        return not self.frame.bounds.contains(self.motion.predict(self.now, 1))

    def passes(self, assessment: Assessment, least: float = 0.0) -> bool:
        is_likely = assessment.chance >= max(least, self.loss.min_confidence)
        return (is_likely and assessment.psr >= self.loss.min_psr) or not self.loss.enabled


class ResponseFeatures(NamedTuple):
    """How clear the filter's response is, in logarithms."""

    peak: float
    psr: float
    apce: float


class Situation(NamedTuple):
    nearness: float  # to where the target is expected
    recency: float  # of its last sighting
    shown: float  # the share of the box in the image
    margin: float  # by which a search scores this place above the others


# Targets and filters differ in how clear they ever are, so a fall below the baseline counts too.
_AVERAGED = ResponseFeatures._fields + AppearanceFeatures._fields
FEATURES = (
    "psr",
    *AppearanceFeatures._fields,
    *(f"fall_in_{name}" for name in _AVERAGED),
    *Situation._fields,
    "bias",
)


class Assessment(NamedTuple):
    box: Box
    location: Location
    check: Check
    psr: float
    averaged: np.ndarray  # the features that have a baseline
    features: list[float]  # in the order of `FEATURES`
    odds: float  # their logarithm

    @property
    def chance(self) -> float:
        return (1 + math.tanh(self.odds / 2)) / 2

    @property
    def is_agreed(self) -> bool:
        """Whether the filter puts the target where the box is."""
        return self.location.box.iou(self.box) >= _AGREEMENT


def _vector(named: Mapping[str, float]) -> np.ndarray:
    return np.array([named.get(name, 0.0) for name in FEATURES])


class Confidence:
    """One track's. A followed box is usually right and a proposed one wrong, hence two models."""

    following, searching = _vector(weights.FOLLOWING), _vector(weights.SEARCHING)

    def __init__(self) -> None:
        self._baseline, self._count = np.zeros(len(_AVERAGED)), 0

    def assess(
        self, step: Step, box: Box, location: Location, check: Check, margin: float | None = None
    ) -> Assessment:
        """A box that a search proposes comes with its `margin`."""
        psr, bounds = peak_to_sidelobe(location.correlation), step.frame.bounds
        measures = location.peak, psr, peak_to_energy(location.response)
        response = ResponseFeatures(*(math.log(max(each, 0) + _FLOOR) for each in measures))
        averaged = np.array(response + check.features)
        falls = np.minimum(averaged - self._baseline, 0) * bool(self._count)
        situation = Situation(
            nearness=-math.log1p(step.motion.farness(box, step.now)),
            recency=-math.log(min(max(step.now - step.motion.seen_at, _UNSEEN[0]), _UNSEEN[1])),
            shown=box.intersection(bounds).area / min(box.area, bounds.area),
            margin=margin or 0.0,
        )
        features = [response.psr, *check.features, *falls.tolist(), *situation, 1.0]
        odds = float((self.following if margin is None else self.searching) @ features)
        if situation.shown < _LEAST_SHOWN or check.view.is_blank:
            odds = -math.inf
        return Assessment(box, location, check, psr, averaged, features, odds)

    def learn(self, assessment: Assessment, seconds: float) -> None:
        """Take in a frame that left no doubt."""
        self._count += 1
        rate = min(max(1 / self._count, seconds / _BASELINE_MEMORY), 1)
        self._baseline += (assessment.averaged - self._baseline) * rate
