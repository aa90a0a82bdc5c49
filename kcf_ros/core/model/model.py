"""The stages that a config chooses, assembled around one target."""

from __future__ import annotations

import copy
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.clock import Schedule
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.colours import shrink
from kcf_ros.core.imaging.frame import Frame, resample
from kcf_ros.core.model.colour import ColourModel
from kcf_ros.core.model.cues import Shift, Template, make_cues
from kcf_ros.core.model.mean_shift import MeanShift
from kcf_ros.core.model.regions import Regions
from kcf_ros.core.model.response import find_peak
from kcf_ros.core.model.scale import Fit, FixedScale, Scale, ScaleFilter, ScalePool
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import TrackerConfig

_MIN_SIDE = 4.0
# Learning the same view again adds nothing but the model's own error, and that would walk the box
# off a still target. So the box must have moved or been resized, or the view changed.
_MOVE, _RESIZE = 0.1, 0.04  # in box sides
_NOVELTY = 0.01  # in 1 - correlation
_AGREEMENT = 0.6  # the IoU from which another box is on what the filter has found
_REUSABLE = 0.88  # the IoU with the rescaled box from which the search sample can be learnt
_REUSABLE_TURN = 0.07  # radians by which the box may have turned since that sample


class Sample(NamedTuple):
    """A sample is the window around a box."""

    box: Box
    angle: float
    patch: np.ndarray
    descriptions: list[np.ndarray]  # one for each cue


class Location(NamedTuple):
    """A location says where the target was found in a sample."""

    box: Box
    sample: Sample
    shift: Shift
    response: np.ndarray  # of all cues together
    correlation: np.ndarray  # of the filter alone, if there is one
    peak: float  # of the correlation
    contrast: float  # how far the colours' score here is above its mean, if there are colours
    is_still: bool  # whether the view is the one that was last learnt

    def agrees_with(self, box: Box) -> bool:
        return self.box.iou(box) >= _AGREEMENT


class Model:
    """It learns the target's appearance, and finds the target near a box."""

    def __init__(self, config: TrackerConfig, frame: Frame, box: Box) -> None:
        self._config = config
        self._min_side = min(_MIN_SIDE, box.width, box.height)
        self.window = Window(config.window, box)
        self._cues = make_cues(config, self.window, self.window.sample(frame, box))
        self._scale = _make_scale(config, frame, box)
        # Out of step, so that the two costs don't fall on one frame.
        self._rescaling = Schedule(config.scale.interval)
        self._learning = Schedule(config.filter.interval, config.filter.interval - 1)
        sample = self._sample(frame, box)
        self._learnt = sample
        self._train(sample, (0.0, 0.0), 1.0)
        if isinstance(template := self._cues[0], Template):
            for count in range(config.filter.warps):
                template.warm_up(_warp(sample.patch, count), 1 / (count + 2))
        # Colours that lie off the box's centre pull the peak, but the first box is right.
        self._bias = (0.0, 0.0)
        self._bias = self._find(sample).shift

    def snapshot(self) -> Model:
        """Return a copy that later learning leaves alone. Stages never write into their arrays."""
        twin = copy.copy(self)
        twin._cues, twin._scale = [*map(copy.copy, self._cues)], copy.copy(self._scale)
        return twin

    def locate(self, frame: Frame, box: Box) -> Location:
        """Find the target in the window around a box."""
        return self._find(self._sample(frame, box))

    def expect_turn(self) -> None:
        """Take note that something else has seen the target turn."""
        self._scale.expect_turn()

    def rescale(self, frame: Frame, location: Location, seconds: float) -> Fit:
        """Fit the located box to the target's size, `seconds` after the filter last ran."""
        self._rescaling, rate_scale = self._rescaling.after(seconds)
        if not rate_scale:
            return Fit(location.box, is_measured=False)

        def peak_at(factor_x: float, factor_y: float, turn: float) -> float:
            if factor_x == factor_y == 1 and not turn:
                return location.peak
            sample, patch, template = location.sample, location.sample.patch, self._cues[0]
            assert isinstance(template, Template)
            if self._config.scale.reuse_sample and factor_x == factor_y and not turn:
                return float(
                    template.respond(template.zoomed(sample.descriptions[0], factor_x)).max()
                )
            if self._config.scale.reuse_sample:
                rows, columns = patch.shape[:2]
                region = Box(0, 0, columns, rows).resized(factor_x, factor_y)
                patch = resample(patch, region, columns, rows, turn)
            else:
                patch = self.window.sample(
                    frame.turned(frame.angle + turn), sample.box.resized(factor_x, factor_y)
                )
            return float(template.respond(template.describe(patch)).max())

        fit = self._scale.estimate(
            frame, location.box, peak_at, 0.0 if location.is_still else rate_scale
        )
        if fit.is_changing:
            self._rescaling = self._rescaling.hurried()
        return fit if self.allows(frame, location.box, fit.box) else Fit(location.box)

    def allows(self, frame: Frame, before: Box, box: Box) -> bool:
        """Tell whether a box may change to this size."""
        too_small = min(box.width, box.height) < self._min_side and box.area < before.area
        too_large = box.width > 1.5 * frame.width or box.height > 1.5 * frame.height
        too_thin = min(box.width, box.height) < self._min_side / 2
        return not (too_small or too_thin or (too_large and box.area > before.area))

    def learn(
        self, frame: Frame, location: Location, box: Box, seconds: float, belief: float
    ) -> None:
        self._learning, rate_scale = self._learning.after(seconds)
        if location.is_still or not (rate_scale and belief):
            return
        self._learnt = location.sample
        is_upright = abs(frame.angle - location.sample.angle) < _REUSABLE_TURN
        if self._config.filter.reuse_sample and is_upright and box.iou(location.box) > _REUSABLE:
            self._train(location.sample, location.shift, rate_scale * belief)
        else:
            self._train(self._sample(frame, box), (0.0, 0.0), rate_scale * belief)

    def _sample(self, frame: Frame, box: Box) -> Sample:
        patch = self.window.sample(frame, box)
        return Sample(box, frame.angle, patch, [cue.describe(patch) for cue in self._cues])

    def _find(self, sample: Sample) -> Location:
        window = self.window
        maps = [
            cue.respond(part) for cue, part in zip(self._cues, sample.descriptions, strict=True)
        ]
        response = maps[0]
        for cue, scores in zip(self._cues[1:], maps[1:], strict=True):
            response = cv2.addWeighted(response, 1 - cue.weight, scores, cue.weight, 0)
        x, y = find_peak(response * window.prior)
        shift = x / window.density - self._bias[0], y / window.density - self._bias[1]
        box = window.move(sample.box, sample.angle, *shift)
        rows, columns = response.shape
        here = maps[-1].item((rows // 2 + round(y)) % rows, (columns // 2 + round(x)) % columns)
        peak, contrast = (
            maps[0].item(maps[0].argmax()),
            here - float(maps[-1].sum()) / response.size,
        )
        is_still = not self._has_changed(sample)
        return Location(box, sample, shift, response, maps[0], peak, contrast, is_still)

    def _has_changed(self, sample: Sample) -> bool:
        box, before = sample.box, self._learnt.box
        if box.distance(before) > _MOVE * box.side or abs(box.side / before.side - 1) > _RESIZE:
            return True
        new, old = (_shading(each.patch[self.window.middle]) for each in (sample, self._learnt))
        return float(new @ old) < 1 - _NOVELTY

    def _train(self, sample: Sample, shift: Shift, rate_scale: float) -> None:
        *first, last = self._cues
        if isinstance(last, Regions) and last.is_covered(sample.descriptions[-1], shift):
            return
        last.learn(sample.patch, sample.descriptions[-1], shift, rate_scale)
        for cue, description in zip(first, sample.descriptions, strict=False):
            if self._config.segments:
                assert isinstance(cue, Template) and isinstance(last, ColourModel)
                cue.restrict(last.segment(sample.descriptions[-1]), shift)
            cue.learn(sample.patch, description, shift, rate_scale)


def _make_scale(config: TrackerConfig, frame: Frame, box: Box) -> Scale:
    match config.scale.kind:
        case "pool":
            return ScalePool(config.scale)
        case "filter":
            return ScaleFilter(config.scale, frame, box)
        case "mean_shift":
            return MeanShift(frame, box)
    return FixedScale()


def _shading(patch: np.ndarray) -> np.ndarray:
    """Return the brightness as a unit vector, too coarse to show sensor noise."""
    grey = shrink(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY), 4).ravel()
    shading = grey - grey.sum() / grey.size
    return shading / (shading @ shading + 1e-4) ** 0.5


def _warp(patch: np.ndarray, seed: int) -> np.ndarray:
    """Turn and zoom a patch a little about its middle, at random."""
    random = Random(seed)
    rows, columns = patch.shape[:2]
    middle = (columns - 1) / 2, (rows - 1) / 2
    matrix = cv2.getRotationMatrix2D(middle, random.uniform(-6, 6), random.uniform(0.95, 1.05))
    return cv2.warpAffine(patch, matrix, (columns, rows), borderMode=cv2.BORDER_REFLECT)
