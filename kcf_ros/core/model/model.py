"""The stages that a config chooses, assembled around one target."""

from __future__ import annotations

import copy
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame, resample
from kcf_ros.core.model.colour import ColourModel
from kcf_ros.core.model.constrained import ConstrainedFilter
from kcf_ros.core.model.features import Features, shrink
from kcf_ros.core.model.filters import Filter, KernelFilter, LinearFilter
from kcf_ros.core.model.mean_shift import MeanShift
from kcf_ros.core.model.response import find_peak
from kcf_ros.core.model.scale import Scale, ScaleFilter, ScalePool
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import TrackerConfig

_MIN_SIDE = 4.0
# The place last learnt must have changed by this much, in 1 - correlation. Learning the same view
# again adds nothing but the model's own error, and that would walk the box off a still target.
_NOVELTY = 0.01


class Sample(NamedTuple):
    """The window around a box, as each stage reads it. A missing stage's part is None."""

    box: Box
    patch: np.ndarray
    features_f: np.ndarray | None
    colours: np.ndarray | None


class Location(NamedTuple):
    """Where the target was found in a sample."""

    box: Box
    sample: Sample
    shift: tuple[float, float]  # in cells
    response: np.ndarray  # of the filter and the colour model together
    correlation: np.ndarray  # of the filter alone, if there is one
    peak: float  # of the correlation
    distinction: float  # how far the target's colours are found only here, 0..1


class Model:
    """What is known of the target's looks, and the means to find it nearby."""

    def __init__(self, config: TrackerConfig, frame: Frame, box: Box) -> None:
        self._config = config
        self._age = 0
        self._min_side = min(_MIN_SIDE, box.width, box.height)
        self.window = Window(config.window, box)
        patch = self.window.sample(frame, box)
        self._filter = _make_filter(config, self.window)
        self._features = Features(config.features, self.window, patch) if self._filter else None
        self._scale = _make_scale(config, frame, box)
        self._segments = (
            config.filter.kind == "constrained" and config.constraint.support == "segmentation"
        )
        self._colour = None
        if config.colour.kind != "none":
            self._colour = ColourModel(config.colour, self.window, patch)
        self._train(self._describe(box, patch), (0.0, 0.0), 1.0)
        for count in range(config.filter.warps):
            self._train(self._describe(box, _warp(patch, count)), (0.0, 0.0), 1 / (count + 2))
        # Colours that lie off the box's centre pull the peak, but the first box is right.
        self._bias = (0.0, 0.0)
        self._bias = self._find(self._describe(box, patch)).shift
        self._learnt = box, _shading(frame, box)

    @property
    def separation(self) -> float:
        """How far the target's colours set it apart, 0..1; 0 without a colour model."""
        return self._colour.separation if self._colour else 0.0

    def snapshot(self) -> Model:
        """A copy that later learning leaves alone. Stages never write into their arrays."""
        twin = copy.copy(self)
        twin._features, twin._filter = copy.copy(self._features), copy.copy(self._filter)
        twin._colour, twin._scale = copy.copy(self._colour), copy.copy(self._scale)
        return twin

    def locate(self, frame: Frame, box: Box) -> Location:
        """Find the target in the window around a box."""
        return self._find(self._describe(box, self.window.sample(frame, box)))

    def _find(self, sample: Sample) -> Location:
        window, box = self.window, sample.box
        colour, distinction = None, 0.0
        if self._colour and sample.colours is not None:
            colour = self._colour.respond(sample.colours)
        response = correlation = self._correlate(sample.features_f) if self._filter else colour
        assert response is not None and correlation is not None
        if self._filter and self._colour and colour is not None:
            weight = self._colour.weight
            response = cv2.addWeighted(correlation, 1 - weight, colour, weight, 0)
        x, y = find_peak(response * window.prior)
        if self._colour and colour is not None:
            distinction = self._colour.distinction(colour, x, y)
        shift = x / window.density - self._bias[0], y / window.density - self._bias[1]
        peak = correlation.item(correlation.argmax())
        return Location(
            window.move(box, *shift), sample, shift, response, correlation, peak, distinction
        )

    def rescale(self, frame: Frame, location: Location) -> Box:
        """The located box at the target's present size."""
        self._age += 1
        if not self._scale or self._age % self._config.scale.interval:
            return location.box

        def peak_at(factor_x: float, factor_y: float) -> float:
            if factor_x == factor_y == 1:
                return location.peak
            assert self._features is not None
            sample, patch = location.sample, location.sample.patch
            if self._config.scale.reuse_sample:
                whole = Box(0, 0, *patch.shape[1::-1])
                patch = resample(patch, whole.resized(factor_x, factor_y), *patch.shape[1::-1])
            else:
                patch = self.window.sample(frame, sample.box.resized(factor_x, factor_y))
            return float(self._correlate(self._features.describe(patch)).max())

        box = self._scale.estimate(frame, location.box, peak_at, self._is_new(frame))
        too_small = min(box.width, box.height) < self._min_side and box.area < location.box.area
        too_large = box.width > 1.5 * frame.width or box.height > 1.5 * frame.height
        too_thin = min(box.width, box.height) < self._min_side / 2
        refused = too_small or too_thin or (too_large and box.area > location.box.area)
        return location.box if refused else box

    def learn(self, frame: Frame, location: Location, box: Box, belief: float) -> None:
        config = self._config.filter
        # One frame after the size is estimated, so that the two costs don't fall together.
        if (self._age - 1) % config.interval or not self._is_new(frame):
            return
        self._learnt = box, _shading(frame, box)
        sample, shift = location.sample, location.shift
        if not config.reuse_sample:
            sample, shift = self._describe(box, self.window.sample(frame, box)), (0.0, 0.0)
        self._train(sample, shift, config.learning_rate, belief)
        if self._features:
            self._features.learn(sample.patch)

    def _is_new(self, frame: Frame) -> bool:
        box, shading = self._learnt
        return float(_shading(frame, box) @ shading) < 1 - _NOVELTY

    def _describe(self, box: Box, patch: np.ndarray) -> Sample:
        features_f = self._features.describe(patch) if self._features else None
        return Sample(
            box, patch, features_f, self._colour.quantise(patch) if self._colour else None
        )

    def _correlate(self, features_f: np.ndarray | None) -> np.ndarray:
        assert self._filter is not None and features_f is not None
        return self.window.response_fourier.inverse(self._filter.respond(features_f))

    def _train(
        self, sample: Sample, shift: tuple[float, float], rate: float, belief: float = 1.0
    ) -> None:
        if self._colour and sample.colours is not None:
            self._colour.learn(sample.colours, *shift, belief)
            if self._segments and isinstance(self._filter, ConstrainedFilter):
                foreground = self._colour.segment(sample.colours)
                self._filter.restrict(
                    np.roll(foreground, (-round(shift[1]), -round(shift[0])), (0, 1))
                )
        if self._filter and sample.features_f is not None:
            self._filter.learn(
                self.window.fourier.recentre(sample.features_f, *shift), rate, belief
            )


def _make_filter(config: TrackerConfig, window: Window) -> Filter | None:
    label_f = window.fourier.gaussian(config.filter.label_sigma * window.target_side)
    match config.filter.kind:
        case "linear":
            return LinearFilter(label_f, config.filter.regularisation)
        case "kernel":
            return KernelFilter(
                config.kernel, window.fourier, label_f, config.filter.regularisation
            )
        case "constrained":
            return ConstrainedFilter(config.constraint, window, label_f)
    return None


def _make_scale(config: TrackerConfig, frame: Frame, box: Box) -> Scale | None:
    match config.scale.kind:
        case "pool":
            return ScalePool(config.scale)
        case "filter":
            return ScaleFilter(config.scale, frame, box)
        case "mean_shift":
            return MeanShift(frame, box)
    return None


def _shading(frame: Frame, box: Box) -> np.ndarray:
    """A box's light and dark, too coarse to show sensor noise, as a unit vector."""
    grey = shrink(cv2.cvtColor(frame.sample(box, 24, 24), cv2.COLOR_BGR2GRAY), 4).ravel()
    shading = grey - grey.sum() / grey.size
    return shading / (shading @ shading + 1e-4) ** 0.5


def _warp(patch: np.ndarray, seed: int) -> np.ndarray:
    """A slight random rotation and zoom about the middle."""
    random = Random(seed)
    rows, columns = patch.shape[:2]
    middle = (columns - 1) / 2, (rows - 1) / 2
    matrix = cv2.getRotationMatrix2D(middle, random.uniform(-6, 6), random.uniform(0.95, 1.05))
    return cv2.warpAffine(patch, matrix, (columns, rows), borderMode=cv2.BORDER_REFLECT)
