"""Estimating the target's size, shape and turn, once its position is known."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.fourier import blend, centred, fourier, hann
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.imaging.hog import fhog
from kcf_ros.core.model.filters import LinearFilter
from kcf_ros.core.model.response import find_peak, vertex
from kcf_ros.core.settings.tracker import ScaleConfig

# For a leap, the factors by which a crop's match and the window's peak must beat the present ones.
_LEAP_MATCH, _LEAP_PEAK = 1.1, 1.05
_MOMENTUM = 0.35  # share of the last change that is expected again
_TURN_NOISE = 0.7  # steps; most measured turns that are smaller are swinging limbs
_TURNING = 0.5  # steps from which a target counts as turning
_TURN_ROUNDS = 2  # estimates for which a turn is measured after it was last seen
_TURN_STEP = 3.5  # radians in a step of the turn, over the logarithm of a step of the size
_CHANGING = 1.5  # steps from which the next frame is measured too
_ZOOM_START, _ZOOM_END = 1.1, 0.35  # in the running mean of the size's steps, which does the same
_MOST_EXTRA_STEPS = 4  # by which a pool grows at one end
_CLEAR_RISE = 1.01  # factor by which the peak must rise for the pool to grow by a step
_STILL_ERROR = 0.5  # steps by which the pool errs on a view that hasn't changed

# The filter's peak if the target had these factors on its width and height, and this turn.
PeakAt = Callable[[float, float, float], float]


class Fit(NamedTuple):
    box: Box
    turn: float = 0.0  # radians, clockwise
    is_changing: bool = False  # so fast that the next frame should be measured too
    is_measured: bool = True


class Scale(Protocol):
    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, rate_scale: float) -> Fit:
        """Fit the box to the target, and learn at `rate_scale` times the usual rate."""

    def expect_turn(self) -> None:
        """Take note that something else has seen the target turn. Most stages ignore it."""
        return


class Axis(NamedTuple):
    """An axis is one way in which a target can change, with a step and a gain."""

    widen: float  # logarithms
    heighten: float
    turn: float
    gain: float

    def change(self, steps: float) -> tuple[float, float, float]:
        """Return the factors on the width and the height, and the turn."""
        return math.exp(self.widen * steps), math.exp(self.heighten * steps), self.turn * steps

    def apply(self, box: Box, steps: float, is_changing: bool = False) -> Fit:
        factor_x, factor_y, turn = self.change(steps)
        return Fit(box.resized(factor_x, factor_y), turn, is_changing)


def _axes(config: ScaleConfig) -> tuple[Axis, Axis, Axis]:
    """Return the axes of the size, the turn and the aspect ratio."""
    step = math.log(config.step)
    return (
        Axis(step, step, 0, 1),
        Axis(0, 0, _TURN_STEP * step, config.rotation),
        Axis(step, -step, 0, config.aspect),
    )


def _best_steps(scores: list[float], start: int) -> float:
    """Return how many steps from the index `start` the scores peak. `start` wins a tie."""
    best = max(range(len(scores)), key=lambda index: (scores[index], -abs(index - start)))
    is_inside = 0 < best < len(scores) - 1
    return best - start + (vertex(*scores[best - 1 : best + 2]) if is_inside else 0.0)


def _without_noise(steps: float) -> float:
    return steps**3 / (steps**2 + _TURN_NOISE**2)


class FixedScale(Scale):
    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, rate_scale: float) -> Fit:
        return Fit(box)


class ScalePool(Scale):
    """It tries the translation filter on resampled windows (SAMF)."""

    def __init__(self, config: ScaleConfig) -> None:
        self._config = config
        self._size, self._turn, self._aspect = _axes(config)
        self._turn_rounds, self._is_zooming, self._trend = 0, False, 0.0

    def expect_turn(self) -> None:
        self._turn_rounds = _TURN_ROUNDS if self._turn.gain else 0

    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, rate_scale: float) -> Fit:
        is_still = not rate_scale
        steps = self._search(self._size, peak_at, is_still)
        self._trend = (self._trend + steps) / 2
        self._is_zooming = abs(self._trend) >= (_ZOOM_END if self._is_zooming else _ZOOM_START)
        fit = self._size.apply(box, steps, self._is_zooming)
        # Other angles and shapes need new features, so the network's edges stand in for them.
        if self._turn_rounds:
            axis, steps = self._turn, self._search(self._turn, peak_at, is_still)
            self._turn_rounds = _TURN_ROUNDS if abs(steps) > _TURNING else self._turn_rounds - 1
        elif self._aspect.gain and not self._config.edges:
            axis, steps = self._aspect, self._search(self._aspect, peak_at, is_still)
        else:
            return fit
        return axis.apply(fit.box, steps * axis.gain, fit.is_changing or abs(steps) >= _CHANGING)

    def _search(self, axis: Axis, peak_at: PeakAt, is_still: bool) -> float:
        """Return by how many steps the target has changed along an axis."""

        def score(steps: int) -> float:
            return peak_at(*axis.change(steps)) * self._config.penalty ** abs(steps)

        half = self._config.pool_size // 2
        scores = {steps: score(steps) for steps in range(-half, half + 1)}
        # A best at the pool's end says that the change may be larger still.
        for _ in range(_MOST_EXTRA_STEPS):
            best = max(scores, key=lambda steps: (scores[steps], -abs(steps)))
            outwards = 1 if best > 0 else -1
            if not best or (beyond := best + outwards) in scores:
                break
            if scores[best] < scores[best - outwards] * _CLEAR_RISE:
                break
            scores[beyond] = score(beyond)
        found = _best_steps([scores[steps] for steps in sorted(scores)], -min(scores))
        return 0.0 if is_still and abs(found) < _STILL_ERROR else found


class ScaleFilter(Scale):
    """It runs 1-D correlation filters along pools of crops (DSST), interpolated as in fDSST.

    A filter reports about a third of a change. That keeps the box steady, but would lose a zoom.
    So the box leaps to a crop that plainly matches better, if the window's filter agrees.
    """

    _CELL = 4
    _DENSITY = 4
    _REGULARISATION = 1e-2
    # What all crops share votes for "no change", so most of it is removed. The rest steadies.
    _MEAN_SHARE = 0.85

    def __init__(self, config: ScaleConfig, frame: Frame, box: Box) -> None:
        self._config, count, (size, *others) = config, config.pool_size, _axes(config)
        # The axes take turns, and the size comes up most often.
        self._axes = [axis for other in others if other.gain for axis in (size, other)] or [size]
        self._round, self._trends = 0, dict.fromkeys(self._axes, 0.0)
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
            crops = self._describe(frame, box, axis)
            learner.learn(self._transform(crops), 1.0)
        self._template = _unit(crops)[count // 2]

    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, rate_scale: float) -> Fit:
        axis = self._axes[self._round % len(self._axes)]
        crops = self._describe(frame, box, axis)
        sample_f, units, half = self._transform(crops), _unit(crops), len(crops) // 2
        steps = find_peak(self._fine.inverse(self._filters[axis].respond(sample_f)))[0]
        # A late estimate stands for several, or a slow change would outrun the box.
        steps *= min(axis.gain * max(rate_scale, 1), 1) / self._DENSITY
        if axis.turn:
            steps = _without_noise(steps)
        steps += _MOMENTUM * self._trends[axis]
        matches = (units @ self._template).tolist()
        leap = _best_steps(matches, half)
        is_leap = (
            axis.widen == axis.heighten  # a wrong size would pass for another shape
            and max(matches) > matches[half] * _LEAP_MATCH
            and peak_at(*axis.change(leap)) > peak_at(1, 1, 0) * _LEAP_PEAK
        )
        steps = leap if is_leap else steps
        self._trends = {**self._trends, axis: 0.0 if is_leap else steps}
        if rate_scale:
            rate, learner = self._config.learning_rate, copy.copy(self._filters[axis])
            learner.learn(self._fourier.recentre(sample_f, steps, 0), rate, rate_scale)
            self._filters = {**self._filters, axis: learner}  # a snapshot may share the old ones
            nearest = units[half + min(max(round(steps), -half), half)]
            self._template = blend(self._template, nearest, 2 * rate * rate_scale)
        self._round += not is_leap
        return axis.apply(box, steps, is_leap)

    def _map(self, axis: Axis, aspect: float) -> tuple[np.ndarray, np.ndarray]:
        """Return where in the close-up each pixel of each crop lies."""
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
        """Return the pool's features by crop, channel and cell."""
        reach = self._config.context * self._largest
        close_up = frame.sample(box.resized(reach, reach), *self._close_up)
        grey = cv2.cvtColor(close_up, cv2.COLOR_BGR2GRAY)
        crops = cv2.remap(grey, *self._maps[axis], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        features = fhog(crops.reshape(-1, self._rows, self._columns), self._CELL)
        return features.transpose(1, 0, 2, 3).reshape(len(self._taper), len(features), -1)

    def _transform(self, crops: np.ndarray) -> np.ndarray:
        pool = crops.reshape(len(crops), -1)
        pool = pool - self._taper @ pool * (self._MEAN_SHARE / self._taper.sum())
        return self._fourier.forward((pool.T * self._taper)[:, None])


def _unit(crops: np.ndarray) -> np.ndarray:
    """Return each crop without its channels' means, as a unit vector."""
    pool = (crops - crops.sum(axis=2, keepdims=True) / crops.shape[2]).reshape(len(crops), -1)
    return pool / np.sqrt(np.einsum("ij,ij->i", pool, pool) + 1e-6)[:, None]
