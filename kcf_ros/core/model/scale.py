"""Estimating the target's size, once its position is known."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Protocol

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.fourier import centred, fourier, hann
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.imaging.hog import fhog
from kcf_ros.core.model.filters import LinearFilter
from kcf_ros.core.model.response import find_peak, vertex
from kcf_ros.core.settings.tracker import ScaleConfig

# The filter's peak if the target had these factors on its width and height.
PeakAt = Callable[[float, float], float]


class Scale(Protocol):
    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Box:
        """Fit the box to the target, and learn at `dose` times the usual rate."""


def _axis(config: ScaleConfig, turn: int) -> tuple[int, float]:
    """Size and aspect ratio take turns. Returns the sign of the height's change, and the gain."""
    return (-1, config.aspect) if config.aspect and turn % 3 == 2 else (1, 1.0)


class FixedScale:
    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Box:
        return box


class ScalePool:
    """Tries the translation filter on resampled windows (SAMF)."""

    def __init__(self, config: ScaleConfig) -> None:
        self._config = config
        self._turn = 0

    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Box:
        config = self._config
        sign, gain = _axis(config, self._turn)
        self._turn += 1
        half = config.count // 2
        peaks = [
            peak_at(config.step**steps, config.step ** (steps * sign))
            * config.penalty ** abs(steps)
            for steps in range(-half, half + 1)
        ]
        best = max(range(config.count), key=lambda index: (peaks[index], -abs(index - half)))
        between = vertex(*peaks[best - 1 : best + 2]) if 0 < best < config.count - 1 else 0.0
        factor = config.step ** ((best - half + between) * gain)
        return box.resized(factor, factor**sign)


class ScaleFilter:
    """A 1-D correlation filter along a pool of crops (DSST), interpolated as in fDSST."""

    _CELL = 4
    _DENSITY = 4
    _REGULARISATION = 1e-2
    # What all crops share votes for "no change", so most of it is removed. The rest steadies.
    _MEAN_SHARE = 0.75

    def __init__(self, config: ScaleConfig, frame: Frame, box: Box) -> None:
        self._config = config
        self._turn = 0
        self._rows, self._columns = (cells * self._CELL for cells in box.grid(config.cells))
        self._fourier = fourier(1, config.count)
        self._fine = fourier(1, config.count, (1, config.count * self._DENSITY), self._DENSITY)
        self._taper = hann(config.count)
        # All crops come from one close-up of the frame, so their maps never change.
        factors = config.step ** centred(config.count)[:, None, None]
        self._reach = config.context * float(factors.max())
        zoom = 1.25 * float(factors.max())
        self._close_up = round(self._columns * zoom), round(self._rows * zoom)
        down, across = np.meshgrid(
            *((np.arange(n) + 0.5) / n - 0.5 for n in (self._rows, self._columns)), indexing="ij"
        )

        def pixels(offsets: np.ndarray, length: int) -> np.ndarray:
            positions = (offsets / factors.max() + 0.5) * length - 0.5
            return positions.reshape(-1, self._columns).astype(np.float32)

        self._maps, self._filters = {}, {}
        for sign in (1, -1) if config.aspect else (1,):
            self._maps[sign] = (
                pixels(across * factors, self._close_up[0]),
                pixels(down * factors**sign, self._close_up[1]),
            )
            label_f = self._fourier.gaussian(config.sigma)
            self._filters[sign] = LinearFilter(label_f, self._REGULARISATION)
            self._filters[sign].learn(self._describe(frame, box, sign), 1.0)

    def estimate(self, frame: Frame, box: Box, peak_at: PeakAt, dose: float) -> Box:
        config = self._config
        sign, gain = _axis(config, self._turn)
        self._turn += 1
        sample_f = self._describe(frame, box, sign)
        response = self._fine.inverse(self._filters[sign].respond(sample_f))
        steps = find_peak(response)[0] / self._DENSITY * gain
        if dose:
            learner = copy.copy(self._filters[sign])  # a snapshot may share the old one
            learner.learn(self._fourier.recentre(sample_f, steps, 0), config.learning_rate, dose)
            self._filters = {**self._filters, sign: learner}
        factor = config.step**steps
        return box.resized(factor, factor**sign)

    def _describe(self, frame: Frame, box: Box, sign: int) -> np.ndarray:
        close_up = frame.sample(box.resized(self._reach, self._reach), *self._close_up)
        grey = cv2.cvtColor(close_up, cv2.COLOR_BGR2GRAY)
        crops = cv2.remap(grey, *self._maps[sign], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        features = fhog(crops.reshape(-1, self._rows, self._columns), self._CELL)
        along_pool = features.transpose(0, 2, 3, 1).reshape(-1, 1, self._config.count)
        along_pool -= self._MEAN_SHARE * (along_pool @ self._taper)[..., None] / self._taper.sum()
        return self._fourier.forward(along_pool * self._taper)
