"""A filter that trains on the whole window but may only look at the target.

It minimises |x * f - y|^2 + |w f|^2 + mu |f - previous f|^2 by ADMM. With a box for w and mu = 0
that is BACF, with a smooth w SRDCF, and with mu > 0 and no averaging of x STRCF.
"""

from __future__ import annotations

import numpy as np

from kcf_ros.core.imaging.fourier import blend, centred, fourier, odd
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import ConstraintConfig

# SRDCF's penalty in the target's middle and at its edge, for samples of unit energy.
_SMOOTH_CENTRE, _SMOOTH_EDGE = 0.01, 0.3
_CHANNEL_WEIGHT_RATE = 0.02


class ConstrainedFilter:
    def __init__(self, config: ConstraintConfig, window: Window, label_f: np.ndarray) -> None:
        self._config = config
        self._label_f = label_f
        self._full = window.fourier
        rows, columns = window.target_rows * config.extent, window.target_columns * config.extent
        # A transform that leaves out the cells beyond the support applies the mask for free.
        reach = 2.5 if config.support == "smooth" else 1.0
        shape = (
            min(odd(rows * reach + 1), window.rows),
            min(odd(columns * reach + 1), window.columns),
        )
        self._support = fourier(window.rows, window.columns, shape)
        down, across = np.abs(centred(shape[0]))[:, None], np.abs(centred(shape[1]))
        if config.support == "smooth":
            radius = (2 * down / rows) ** 2 + (2 * across / columns) ** 2
            self._cost = (_SMOOTH_CENTRE + (_SMOOTH_EDGE - _SMOOTH_CENTRE) * radius) ** 2
            self._box = np.ones(shape, np.float32)
        else:
            self._cost = np.zeros(shape, np.float32)
            self._box = np.clip(rows / 2 + 0.5 - down, 0, 1) * np.clip(
                columns / 2 + 0.5 - across, 0, 1
            )
        self._mask = self._box
        self._sample_f: np.ndarray | None = None
        self._filter_f: np.ndarray | None = None
        self._weights: np.ndarray | None = None

    def restrict(self, foreground: np.ndarray) -> None:
        """Narrow the support to the cells that a boolean map of the window marks."""
        rows, columns = self._box.shape
        top, left = (foreground.shape[0] - rows) // 2, (foreground.shape[1] - columns) // 2
        # The filter is a convolution kernel: a mirror image of the target.
        mask = self._box * foreground[top : top + rows, left : left + columns][::-1, ::-1]
        self._mask = mask if mask.sum() > 0.2 * self._box.sum() else self._box

    def learn(self, sample_f: np.ndarray, rate: float, rate_scale: float = 1.0) -> None:
        config = self._config
        self._sample_f = sample_f = (
            blend(self._sample_f, sample_f, rate * rate_scale) if rate < 1 else sample_f
        )
        conjugate_f = sample_f.conj()
        power = (sample_f * conjugate_f).sum(axis=0).real
        previous_f = self._filter_f
        first = previous_f is None
        if previous_f is None:
            previous_f = np.zeros_like(sample_f)
        temporal = 0.0 if first else config.temporal_weight / max(rate_scale, 0.05)
        anchor_f = previous_f * temporal
        masked_f, multiplier_f, penalty = previous_f, None, config.penalty
        # Later updates start from the last filter; the first has further to go.
        for _ in range(config.iterations + 4 * first):
            pull_f = masked_f * penalty + anchor_f
            if multiplier_f is not None:
                pull_f -= multiplier_f
            pull_f *= 1 / (penalty + temporal)
            # The data term has rank one at each frequency, so Sherman-Morrison solves it.
            error_f = self._label_f - (sample_f * pull_f).sum(axis=0)
            free_f = conjugate_f * (error_f / (power + (penalty + temporal)))
            free_f += pull_f
            if multiplier_f is not None:
                free_f += multiplier_f * (1 / penalty)
            shrinkage = self._mask * (penalty / (self._cost + penalty))
            masked_f = self._support.forward(self._support.inverse(free_f) * shrinkage)
            multiplier_f = (free_f - masked_f) * penalty
            if not first:
                penalty = min(penalty * config.penalty_growth, 1e4)
        self._filter_f = self._weighted_f = masked_f
        if config.channel_weights:
            peaks = np.maximum(self._full.inverse(masked_f * sample_f).max(axis=(1, 2)), 1e-9)
            self._weights = blend(self._weights, peaks / peaks.mean(), _CHANNEL_WEIGHT_RATE)
            self._weighted_f = masked_f * np.sqrt(self._weights)[:, None, None]

    def respond(self, sample_f: np.ndarray) -> np.ndarray:
        return (self._weighted_f * sample_f).sum(axis=0)
