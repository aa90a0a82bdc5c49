"""Estimating the target's size, shape and turn, once its position is known."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.fourier import centred, fourier, hann
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.imaging.hog import fhog
from kcf_ros.core.model.filters import LinearFilter
from kcf_ros.core.model.response import find_peak, vertex
from kcf_ros.core.settings.tracker import ScaleConfig

_FAST_STEPS = 2.5  # a change of this many steps is measured again on the next frame
_TURN_NOISE = 0.7  # steps; most measured turns that are smaller are swinging limbs

# The filter's peak if the target had these factors on its width and height.
PeakAt = Callable[[float, float], float]


class Fit(NamedTuple):
    box: Box
    turn: float = 0.0  # radians, clockwise
    is_changing: bool = False  # so fast that the next frame should be measured too


class Scale(Protocol):
    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Fit:
        """Fit the box to the target, and learn at `dose` times the usual rate."""


class Axis(NamedTuple):
    """One way in which a target can change: the size of a step, and how much is believed."""

    widen: float  # logarithms
    heighten: float
    turn: float
    gain: float

    def apply(self, box: Box, steps: float) -> Fit:
        steps *= self.gain
        resized = box.resized(math.exp(self.widen * steps), math.exp(self.heighten * steps))
        return Fit(resized, self.turn * steps, abs(steps) > _FAST_STEPS)


def _axes(config: ScaleConfig) -> list[Axis]:
    """In the order in which they take turns. The size comes up most often."""
    step = math.log(config.step)
    size = Axis(step, step, 0, 1)
    others = Axis(0, 0, 2 * step, config.rotation), Axis(step, -step, 0, config.aspect)
    return [axis for other in others if other.gain for axis in (size, other)] or [size]


class FixedScale:
    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Fit:
        return Fit(box)


class ScalePool:
    """Tries the translation filter on resampled windows (SAMF). It doesn't follow a turn."""

    def __init__(self, config: ScaleConfig) -> None:
        self._config = config
        self._axes = _axes(dataclasses.replace(config, rotation=0.0))
        self._turn = 0

    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Fit:
        config, axis = self._config, self._axes[self._turn % len(self._axes)]
        self._turn += 1
        count = config.pool_size
        half = count // 2
        peaks = [
            peak_at(math.exp(axis.widen * steps), math.exp(axis.heighten * steps))
            * config.penalty ** abs(steps)
            for steps in range(-half, half + 1)
        ]
        best = max(range(count), key=lambda index: (peaks[index], -abs(index - half)))
        between = vertex(*peaks[best - 1 : best + 2]) if 0 < best < count - 1 else 0.0
        return axis.apply(box, best - half + between)


class ScaleFilter:
    """1-D correlation filters along pools of crops (DSST), interpolated as in fDSST."""

    _CELL = 4
    _DENSITY = 4
    _REGULARISATION = 1e-2
    # What all crops share votes for "no change", so most of it is removed. The rest steadies.
    _MEAN_SHARE = 0.75

    def __init__(self, config: ScaleConfig, frame: Frame, box: Box) -> None:
        self._config, self._axes, count = config, _axes(config), config.pool_size
        self._turn = 0
        self._rows, self._columns = (cells * self._CELL for cells in box.grid(config.cells))
        self._fourier = fourier(1, count)
        self._fine = fourier(1, count, (1, count * self._DENSITY), self._DENSITY)
        self._taper = hann(count)
        # All crops come from one close-up of the frame, so their maps never change.
        self._largest = config.step ** (count // 2)
        zoom = 1.25 * self._largest
        self._close_up = round(self._columns * zoom), round(self._rows * zoom)
        self._maps = {axis: self._map(axis, box.width / box.height) for axis in self._axes}
        label_f = self._fourier.gaussian(config.sigma)
        self._filters = {axis: LinearFilter(label_f, self._REGULARISATION) for axis in self._maps}
        for axis, learner in self._filters.items():
            learner.learn(self._describe(frame, box, axis), 1.0)

    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Fit:
        axis = self._axes[self._turn % len(self._axes)]
        sample_f = self._describe(frame, box, axis)
        response_f = self._filters[axis].respond(sample_f)
        response = self._fine.inverse(response_f)
        steps = find_peak(response)[0] / self._DENSITY
        if axis.turn:
            steps *= steps**2 / (steps**2 + _TURN_NOISE**2)
        if dose:
            learner = copy.copy(self._filters[axis])  # a snapshot may share the old one
            centred_f = self._fourier.recentre(sample_f, steps * axis.gain, 0)
            learner.learn(centred_f, self._config.learning_rate, dose)
            self._filters = {**self._filters, axis: learner}
        fit = axis.apply(box, steps)
        self._turn += not fit.is_changing
        return fit

    def _map(self, axis: Axis, aspect: float) -> tuple[np.ndarray, np.ndarray]:
        """Where in the close-up each pixel of each crop lies."""
        steps = centred(len(self._taper))[:, None, None]
        down, across = ((np.arange(n) + 0.5) / n - 0.5 for n in (self._rows, self._columns))
        across, down = (
            across * np.exp(axis.widen * steps),
            down[:, None] * np.exp(axis.heighten * steps),
        )
        cosine, sine = np.cos(axis.turn * steps), np.sin(axis.turn * steps)
        offsets = across * cosine - down * sine / aspect, across * sine * aspect + down * cosine
        x, y = (
            ((offset / self._largest + 0.5) * length - 0.5)
            .reshape(-1, self._columns)
            .astype(np.float32)
            for offset, length in zip(offsets, self._close_up, strict=True)
        )
        return x, y

    def _describe(self, frame: Frame, box: Box, axis: Axis) -> np.ndarray:
        reach = self._config.context * self._largest
        close_up = frame.sample(box.resized(reach, reach), *self._close_up)
        grey = cv2.cvtColor(close_up, cv2.COLOR_BGR2GRAY)
        crops = cv2.remap(grey, *self._maps[axis], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        features = fhog(crops.reshape(-1, self._rows, self._columns), self._CELL)
        along_pool = features.transpose(0, 2, 3, 1).reshape(-1, 1, len(self._taper))
        along_pool -= self._MEAN_SHARE * (along_pool @ self._taper)[..., None] / self._taper.sum()
        return self._fourier.forward(along_pool * self._taper)
