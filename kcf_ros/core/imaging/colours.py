"""Colours in terms that outlast a change of light, and their histograms."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

from kcf_ros.core.imaging.fourier import centred, hann

BLACK_LEVEL = 20.0  # grey levels added before a ratio, so that noise in the dark isn't amplified
# BGR to luma and two colour differences.
YCRCB = np.array([[0.114, 0.587, 0.299], [-0.081, -0.419, 0.5], [0.5, -0.331, -0.169]], np.float32)
_HUE_GAIN = 3.0  # hue varies less than brightness
_STRIPES = 4
# The middles of the histogram's bins, closer together where most colours lie.
_LIGHTS = np.linspace(-1.4, 0.9, 8, dtype=np.float32)
_HUES = np.array([-0.9, -0.45, -0.17, 0, 0.17, 0.45, 0.9], np.float32)
HISTOGRAM_SHAPE = _STRIPES, len(_LIGHTS), len(_HUES) ** 2
COLOUR_BINS = len(_LIGHTS) * len(_HUES) ** 2
_LEVELS = 90.0  # to the unit, when a colour is rounded to a byte to look its bins up


def _soft_bins(values: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """Return each value's share in its two nearest bins."""
    indices = np.arange(len(middles), dtype=np.float32)
    places = np.interp(values, middles, indices).astype(np.float32)
    return np.maximum(1 - np.abs(places - indices[:, None]), 0)


_LIGHT_SHARES, _HUE_SHARES = (
    _soft_bins(centred(256) / _LEVELS, middles) for middles in (_LIGHTS, _HUES)
)
_LIGHT_BINS, _HUE_BINS = _LIGHT_SHARES.argmax(axis=0), _HUE_SHARES.argmax(axis=0)


def colour_histograms(patches: np.ndarray, level: float) -> np.ndarray:
    """Return soft histograms of each patch's horizontal stripes, which favour the middle."""
    count, height, width, _ = patches.shape
    levels = _to_levels(describe_colours(shrink(patches.reshape(-1, width, 3), 2), level))
    hues = _HUE_SHARES.take(levels[1], 1)[:, None] * _HUE_SHARES.take(levels[2], 1)
    pixels = height * width // 4
    lights = _LIGHT_SHARES.take(levels[0], 1).reshape(-1, count, 1, pixels).transpose(1, 2, 0, 3)
    rows = (lights * _stripes(height // 2, width // 2)).reshape(count, -1, pixels)
    return (rows @ hues.reshape(-1, count, pixels).transpose(1, 2, 0)).reshape(-1, *HISTOGRAM_SHAPE)


def nearest_bins(colours: np.ndarray) -> np.ndarray:
    """Turn the channels of `describe_colours` into indices of a stripe's flattened histogram."""
    light, red, blue = _to_levels(colours.reshape(3, -1))
    bins = (_LIGHT_BINS * len(_HUES) ** 2).take(light) + (_HUE_BINS * len(_HUES)).take(red)
    return (bins + _HUE_BINS.take(blue)).reshape(colours.shape[1:])


def _to_levels(colours: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(colours, _LEVELS, colours, 0, 128, dtype=cv2.CV_8U)


def shrink(patch: np.ndarray, factor: int) -> np.ndarray:
    """Average blocks of pixels. OpenCV halves several times faster than it takes a quarter."""
    while factor > 1:
        step = 2 if factor % 2 == 0 else factor
        size = patch.shape[1] // step, patch.shape[0] // step
        patch = cv2.resize(patch, size, interpolation=cv2.INTER_AREA)
        factor //= step
    return patch


def describe_colours(patch: np.ndarray, level: float) -> np.ndarray:
    """Return brightness against the whole frame's, and hue. A change of gain moves neither."""
    colours = YCRCB @ patch.reshape(-1, 3).T.astype(np.float32)
    light = colours[0] + BLACK_LEVEL
    colours[1:] *= _HUE_GAIN / light
    colours[0] = np.log(light * (1 / (level + BLACK_LEVEL)))
    return colours


@lru_cache(maxsize=32)
def _stripes(rows: int, columns: int) -> np.ndarray:
    middles = (np.arange(_STRIPES, dtype=np.float32) + 0.5) / _STRIPES
    down = _soft_bins((np.arange(rows) + 0.5) / rows, middles) * np.sqrt(hann(rows))
    weights = (down[..., None] * hann(columns)).reshape(_STRIPES, 1, -1)
    return weights / weights.sum()
