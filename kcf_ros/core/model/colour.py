"""Foreground and background colour histograms (Staple, DAT). They ignore shape, which HOG can't."""

from __future__ import annotations

import cv2
import numpy as np

from kcf_ros.core.imaging.colours import shrink
from kcf_ros.core.imaging.fourier import blend, centred
from kcf_ros.core.imaging.frame import is_grey
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import ColourConfig

BINS = 16**3
_MAX_WEIGHT = 0.8  # adaptation never silences the filter
_CHROMA_STEP = 7
# Counts spill into the next bins of brightness, which changes more than hue does.
_SPILL = np.exp(
    -0.5 * (np.subtract.outer(np.arange(16), np.arange(16)) / 0.6) ** 2, dtype=np.float32
)
_SPILL[_SPILL < 0.01] = 0
_SPILL /= _SPILL.sum(axis=0)


def _bin_table() -> np.ndarray:
    """Return each 15-bit colour's bin, of 16 levels each of Y, Cr and Cb."""
    colours = (np.indices((32, 32, 32), np.uint8).reshape(3, 1, -1).T * 8 + 4).copy()
    luma, *chroma = cv2.cvtColor(colours, cv2.COLOR_RGB2YCrCb)[:, 0].T.astype(np.intp)
    red, blue = (np.rint((part - 128) / _CHROMA_STEP + 8).clip(0, 15) for part in chroma)
    return (luma // 16 * 256 + red * 16 + blue).astype(np.intp)


_BIN_TABLE = _bin_table()


def colour_bins(patch: np.ndarray) -> np.ndarray:
    """Return each pixel's histogram bin."""
    return _BIN_TABLE.take(cv2.cvtColor(patch, cv2.COLOR_BGR2BGR555).view(np.uint16)[..., 0])


def count_colours(bins: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    flat_weights = None if weights is None else weights.ravel()
    counts = np.bincount(bins.ravel(), flat_weights, BINS).astype(np.float32)
    return (_SPILL @ counts.reshape(16, -1)).ravel()


class ColourModel:
    """It works on the window at the resolution of the response."""

    def __init__(self, config: ColourConfig, window: Window, patch: np.ndarray) -> None:
        self._base_weight = config.grey_weight if is_grey(patch[::4, ::4]) else config.weight
        self._config = config
        self._window = window
        rows, columns = window.response_fourier.shape
        self._height = window.target_rows * window.density
        self._width = window.target_columns * window.density
        self._mean_down = _box_mean(rows, self._height * config.inner)
        self._mean_across = np.ascontiguousarray(_box_mean(columns, self._width * config.inner).T)
        self._foreground: np.ndarray | None = None
        self._background: np.ndarray | None = None
        self._distractors: np.ndarray | None = None

    def describe(self, patch: np.ndarray) -> np.ndarray:
        rows, columns = self._window.response_fourier.shape
        factor, uneven = divmod(self._window.cell_size, self._window.density)
        return colour_bins(cv2.resize(patch, (columns, rows)) if uneven else shrink(patch, factor))

    def respond(self, bins: np.ndarray, /) -> np.ndarray:
        """Return the mean foreground probability of a box at each shift."""
        return self._mean_down @ self._probability.take(bins) @ self._mean_across

    def segment(self, bins: np.ndarray) -> np.ndarray:
        """Return which cells are probably the target's, or beside one that is."""
        cells = shrink(self._probability.take(bins), self._window.density)
        return cv2.dilate((cells > 0.5).view(np.uint8), np.ones((3, 3), np.uint8))

    def learn(
        self, patch: np.ndarray, bins: np.ndarray, /, shift: tuple[float, float], rate_scale: float
    ) -> None:
        config, rate = self._config, self._config.learning_rate * rate_scale
        x, y = shift[0] * self._window.density, shift[1] * self._window.density
        inner, ring = self._count(patch, bins, x, y)
        self._foreground = blend(self._foreground, inner / max(inner.sum(), 1), rate)
        self._background = blend(self._background, ring / max(ring.sum(), 1), rate)
        self._probability = self._foreground / (
            self._foreground + np.maximum(self._background, 0) + 1e-4
        )
        # 0 if target and background have the same colours, 1 if they share none.
        separation = float(self._probability @ (self._foreground - self._background))
        weight = self._base_weight + config.adaptation * (separation - 0.5)
        self.weight = min(max(weight, 0.0), max(self._base_weight, _MAX_WEIGHT))
        if config.kind == "distractor_aware":
            rivals = self._count_rivals(bins, x, y)
            self._distractors = blend(self._distractors, rivals / max(rivals.sum(), 1), rate)
            against_rivals = self._foreground / (self._foreground + self._distractors + 1e-4)
            self._probability = (self._probability + against_rivals) / 2

    def _count(
        self, patch: np.ndarray, bins: np.ndarray, x: float, y: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the colours of the target and of its background."""
        ring = count_colours(bins[self._slices(bins, x, y, self._config.surround)])
        ring -= count_colours(bins[self._slices(bins, x, y, 1.0)])
        return count_colours(bins[self._slices(bins, x, y, self._config.inner)]), ring

    def _count_rivals(self, bins: np.ndarray, x: float, y: float) -> np.ndarray:
        """Return the colours of up to three other boxes that score at least half as well."""
        scores = self.respond(bins)
        enough = scores.max() / 2
        counts = np.zeros(BINS, np.float32)
        for _ in range(3):
            scores[self._slices(bins, x, y, 2.0)] = 0
            row, column = divmod(int(scores.argmax()), scores.shape[1])
            if scores[row, column] <= enough:
                break
            x, y = column - scores.shape[1] // 2, row - scores.shape[0] // 2
            counts += count_colours(bins[self._slices(bins, x, y, self._config.inner)])
        return counts

    def _slices(self, bins: np.ndarray, x: float, y: float, factor: float) -> tuple[slice, slice]:
        def span(middle: float, length: float) -> slice:
            start = round(middle - length / 2)
            return slice(max(start, 0), max(round(middle + length / 2), start + 1, 0))

        return (
            span(bins.shape[0] / 2 + y, self._height * factor),
            span(bins.shape[1] / 2 + x, self._width * factor),
        )


def _box_mean(count: int, length: float) -> np.ndarray:
    """Return the matrix that averages `length` pixels around each shift."""
    offsets = np.arange(count, dtype=np.float32) + 0.5 - count / 2 - centred(count)[:, None]
    return np.clip(length / 2 + 0.5 - np.abs(offsets), 0, 1) / np.float32(max(length, 1))
