"""Scale-adaptive mean shift with a backward check (ASMS: Vojir, Noskova and Matas, 2014)."""

from __future__ import annotations

import math

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.colour import BINS, colour_bins, count_colours
from kcf_ros.core.model.scale import Fit, PeakAt, Scale

_SIDE = 72  # of the sampled region, in pixels
_REACH = 3.0  # the region's side over the target's
_ITERATIONS = 15
_SMOOTHING = 0.3
# Pixel centres, in units of the target's half size.
_OFFSETS = ((np.arange(_SIDE) + 0.5) / _SIDE * 2 - 1) * _REACH


class MeanShift(Scale):
    def __init__(self, frame: Frame, box: Box) -> None:
        bins = self._sample(frame, box)
        self._target = self._histogram(*self._ellipse(bins, 0, 0, 1)[:2])
        outer = np.maximum.outer(np.abs(_OFFSETS), np.abs(_OFFSETS))
        ring = count_colours(bins[(outer > 1) & (outer < 2)])
        self._background = ring / ring.sum()
        self._first_side = box.side
        self._first_share = self._step(bins, 0, 0, 1)[3]
        self._previous = bins

    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, rate_scale: float) -> Fit:
        bins = self._sample(frame, box)
        x, y, scale = self._converge(bins, 1.0)
        factor = 1 + _SMOOTHING * (scale - 1)
        if abs(math.log(scale)) > 0.05:
            # A true change of size is undone by tracking back to the previous frame.
            returned = self._converge(self._previous, scale)[2]
            if abs(math.log(returned)) > 0.1:
                factor = 0.8 + 0.1 * scale + 0.1 * self._first_side / box.side
        box = box.moved(x * box.width / 2, y * box.height / 2).resized(factor, factor)
        self._previous = self._sample(frame, box)
        return Fit(box)

    def _converge(self, bins: np.ndarray, start: float) -> tuple[float, float, float]:
        x, y, scale = 0.0, 0.0, start
        for _ in range(_ITERATIONS):
            new_x, new_y, measured, share = self._step(bins, x, y, scale)
            # Prefer no change, and keep as much background in the ellipse as at the start.
            measured += min(max(-math.log(scale / start), -0.1), 0.1)
            measured += min(max(self._first_share - share, -0.05), 0.05)
            scale = min(max(scale + _SMOOTHING * (measured - scale), 0.5), 2.0)
            moved = math.hypot(new_x - x, new_y - y)
            x, y = new_x, new_y
            if moved < 0.01:
                break
        return x, y, scale

    def _step(
        self, bins: np.ndarray, x: float, y: float, scale: float
    ) -> tuple[float, float, float, float]:
        """Update the centre and the scale once, and measure the ellipse's share of background."""
        colours, profile, across, down = self._ellipse(bins, x, y, scale)
        candidate = self._histogram(colours, profile)
        target, background = self._target[colours], self._background[colours]
        present = candidate[colours] + 1e-12
        as_target = np.sqrt(target / present) / (np.sqrt(candidate * self._target).sum() + 1e-9)
        as_background = np.sqrt(background / present) / (
            np.sqrt(candidate * self._background).sum() + 1e-9
        )
        weights = np.maximum(as_target - as_background, 0)
        total = weights.sum()
        share = float(target[weights == 0].sum() / (target.sum() + 1e-12))
        if total <= 0:
            return x, y, scale, share
        # The paper's update, in which the Epanechnikov profile's derivative is a constant.
        mean_profile = weights @ profile / total
        measured = 2 * scale * (1 - mean_profile)
        return (
            float(weights @ across / total),
            float(weights @ down / total),
            float(measured),
            share,
        )

    @staticmethod
    def _ellipse(bins: np.ndarray, x: float, y: float, scale: float) -> tuple[np.ndarray, ...]:
        """Return the colour, profile value and position of each pixel in the ellipse."""
        profile = 1 - ((_OFFSETS[:, None] - y) ** 2 + (_OFFSETS - x) ** 2) / scale**2
        rows, columns = np.nonzero(profile > 0)
        return bins[rows, columns], profile[rows, columns], _OFFSETS[columns], _OFFSETS[rows]

    @staticmethod
    def _histogram(colours: np.ndarray, profile: np.ndarray) -> np.ndarray:
        return np.bincount(colours, profile, BINS) / (profile.sum() + 1e-12)

    @staticmethod
    def _sample(frame: Frame, box: Box) -> np.ndarray:
        return colour_bins(frame.sample(box.resized(_REACH, _REACH), _SIDE, _SIDE))
