"""The chance that a box is on the target: logistic models of the response and the network."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.keyframes import Check, NetworkFeatures
from kcf_ros.core.appearance.memory import MemoryFeatures, Recall
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Location
from kcf_ros.core.model.response import peak_to_sidelobe
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence import weights
from kcf_ros.core.settings.tracker import LossConfig, TrackerConfig

_FLOOR = 0.03  # added to a response feature, so that its logarithm is finite
_LEAST_SHOWN = 0.4  # share of a box that must be in the image
_BASELINE_MEMORY = 3.0  # seconds over which features are averaged into a baseline
_YOUTH = 1.0  # seconds over which a track's youth fades
_UNSEEN = 0.2, 3.0  # seconds since a sighting, between which more of them count against a box


class Step(NamedTuple):
    """A step holds a frame, and what was known before it."""

    frame: Frame
    now: float
    seconds: float  # since the filter last ran
    motion: Motion
    config: TrackerConfig

    @property
    def loss(self) -> LossConfig:
        return self.config.loss

    @property
    def is_leaving(self) -> bool:
        return not self.frame.bounds.contains(self.motion.predict(self.now, 1))

    def passes(self, assessment: Assessment, least: float = 0.0) -> bool:
        is_likely = assessment.chance >= max(least, self.loss.min_confidence)
        return (is_likely and assessment.psr >= self.loss.min_psr) or not self.loss.enabled


class ResponseFeatures(NamedTuple):
    """These logarithms say how clear the filter's response is."""

    peak: float
    psr: float
    contrast: float


class Situation(NamedTuple):
    nearness: float  # to where the target is expected
    recency: float  # of its last sighting
    same_size: float
    shown: float  # the share of the box in the image
    youth: float  # of the track, whose baseline and memory have had no time to go wrong


# Targets and filters differ in how clear they ever are, so a fall below the baseline counts too.
_AVERAGED = ResponseFeatures._fields + MemoryFeatures._fields + NetworkFeatures._fields
FEATURES = (
    *_AVERAGED,
    *(f"fall_in_{name}" for name in _AVERAGED),
    *Situation._fields,
    "bias",
)


class Assessment(NamedTuple):
    box: Box
    location: Location
    recall: Recall
    check: Check
    psr: float
    averaged: np.ndarray  # the features that have a baseline
    features: list[float]  # in the order of `FEATURES`
    odds: float  # their logarithm

    @property
    def chance(self) -> float:
        return (1 + math.tanh(self.odds / 2)) / 2


def _vector(named: Mapping[str, float]) -> np.ndarray:
    return np.array([named.get(name, 0.0) for name in FEATURES])


class Confidence:
    """A followed box is usually right and a proposed one wrong, so each has its own model."""

    following, searching = _vector(weights.FOLLOWING), _vector(weights.SEARCHING)

    def __init__(self, now: float) -> None:
        self._baseline, self._count = np.zeros(len(_AVERAGED)), 0
        self._started_at = now

    def assess(
        self,
        step: Step,
        box: Box,
        location: Location,
        recall: Recall,
        check: Check,
        is_search: bool = False,
    ) -> Assessment:
        psr, bounds = peak_to_sidelobe(location.correlation), step.frame.bounds
        measures = location.peak, psr, location.contrast
        response = ResponseFeatures(*(math.log(max(each, 0) + _FLOOR) for each in measures))
        averaged = np.array(response + recall.features + check.features)
        falls = np.minimum(averaged - self._baseline, 0) * bool(self._count)
        situation = Situation(
            nearness=-math.log1p(step.motion.farness(box, step.now)),
            recency=-math.log(min(max(step.now - step.motion.seen_at, _UNSEEN[0]), _UNSEEN[1])),
            same_size=-abs(math.log(box.side / step.motion.box.side)),
            shown=box.intersection(bounds).area / min(box.area, bounds.area),
            youth=math.exp((self._started_at - step.motion.seen_at) / _YOUTH),
        )
        features = [*averaged.tolist(), *falls.tolist(), *situation, 1.0]
        odds = float((self.searching if is_search else self.following) @ features)
        if situation.shown < _LEAST_SHOWN or recall.is_blank:
            odds = -math.inf
        return Assessment(box, location, recall, check, psr, averaged, features, odds)

    def learn(self, assessment: Assessment, seconds: float) -> None:
        """Take in a frame that left no doubt."""
        self._count += 1
        rate = min(max(1 / self._count, seconds / _BASELINE_MEMORY), 1)
        self._baseline += (assessment.averaged - self._baseline) * rate
