"""From a BGR patch to the channels that a filter sees."""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from kcf_ros.core.imaging.colour_names import colour_names, name_table
from kcf_ros.core.imaging.colours import YCRCB, shrink
from kcf_ros.core.imaging.fourier import blend
from kcf_ros.core.imaging.hog import fhog, hog9
from kcf_ros.core.model.fuzzy import FuzzyRules
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import FeatureConfig

# Colour varies less than brightness, so it is amplified.
_CHANNELS = YCRCB * np.array([[1], [3], [3]], np.float32) / np.float32(255)


def enhance(patch: np.ndarray) -> np.ndarray:
    """Smooth sensor noise, then equalise brightness locally."""
    ycrcb = cv2.cvtColor(cv2.GaussianBlur(patch, (3, 3), 0), cv2.COLOR_BGR2YCrCb)
    ycrcb[..., 0] = cv2.createCLAHE(4.0, (2, 2)).apply(ycrcb[..., 0])
    return cv2.cvtColor(ycrcb, cv2.COLOR_YCrCb2BGR)


def preload(config: FeatureConfig) -> None:
    """Do now what is slow on first use, so that no frame waits for it."""
    if config.gradient == "hog9":
        hog9(np.zeros((8, 8), np.uint8), 4)
    if config.colour == "names":
        name_table()


def extract(patch: np.ndarray, cell: int, config: FeatureConfig) -> np.ndarray:
    """Describe each cell of a patch, as (channels, rows, columns)."""
    if config.enhance:
        patch = enhance(patch)
    parts = []
    if config.gradient != "none":
        grey = cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
        parts.append(
            fhog(grey[None], cell)[:, 0] if config.gradient == "fhog" else hog9(grey, cell)
        )
    if config.colour != "none":
        means = shrink(patch, cell)
        rows, columns = means.shape[:2]
        matrix = _CHANNELS if config.colour == "ycrcb" else _CHANNELS[:1]
        colour = matrix @ means.reshape(-1, 3).T.astype(np.float32)
        if config.colour == "log_grey":
            colour = np.log1p(colour * 255)
        elif config.colour == "names":
            colour = np.concatenate(
                (colour, 0.5 * colour_names(means).reshape(rows * columns, -1).T)
            )
        parts.append(colour.reshape(-1, rows, columns) * config.colour_weight)
    return np.concatenate(parts)


class Features:
    """It extracts channels, compresses them by PCA, tapers them and scales them to unit energy."""

    def __init__(self, config: FeatureConfig, window: Window, patch: np.ndarray) -> None:
        self._config = config
        self._window = window
        self._taper = window.taper.ravel()
        self._mean_weights = self._taper / self._taper.sum()
        self._basis: np.ndarray | None = None
        self._map: Callable[[np.ndarray], np.ndarray] = np.asarray
        if config.rules:
            self._map = FuzzyRules(self._extract(patch), config.rules).map
        if config.compression:
            self._covariance = self._covariance_of(patch)
            vectors = np.linalg.eigh(self._covariance)[1]
            self._basis = np.ascontiguousarray(vectors.T[::-1][: config.compression])

    def describe(self, patch: np.ndarray) -> np.ndarray:
        """Return the spectrum of a patch's features."""
        channels = self._channels(patch, self._basis)
        # Unit energy makes peaks comparable between frames, and settings between features.
        channels *= 1 / math.sqrt(float(np.vdot(channels, channels)) + 1e-6)
        return self._window.fourier.forward(channels.reshape(-1, *self._window.taper.shape))

    def learn(self, patch: np.ndarray, rate_scale: float = 1.0) -> None:
        if self._basis is None or not self._config.compression_rate:
            return
        self._covariance = blend(
            self._covariance, self._covariance_of(patch), self._config.compression_rate * rate_scale
        )
        # One step of subspace iteration. Its polar factor turns the basis as little as it can,
        # so the filter learnt on the old one stays valid.
        left, _, right = np.linalg.svd(
            self._basis @ self._covariance + 1e-6 * self._basis, full_matrices=False
        )
        self._basis = left @ right

    def _extract(self, patch: np.ndarray) -> np.ndarray:
        channels = extract(patch, self._window.cell_size, self._config)
        return self._map(channels.reshape(len(channels), -1))

    def _channels(self, patch: np.ndarray, basis: np.ndarray | None) -> np.ndarray:
        channels = self._extract(patch)
        if basis is not None:
            channels = basis @ channels
        channels -= (channels @ self._mean_weights)[:, None]
        channels *= self._taper
        return channels

    def _covariance_of(self, patch: np.ndarray) -> np.ndarray:
        channels = self._channels(patch, None)
        return channels @ channels.T
