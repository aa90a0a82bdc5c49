"""The network's inputs: a crop's pixels, and what a keyframe's colours say of them."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.appearance.network import BOX_CELLS, CELL, CROP_CELLS
from kcf_ros.core.imaging.colours import BLACK_LEVEL, COLOUR_BINS, describe_colours, nearest_bins

_LOGARITHMS = 1.5 * np.log(np.arange(256, dtype=np.float32) + BLACK_LEVEL)
_HALF_CELLS = 2 * CROP_CELLS
_OFFSETS = np.abs(np.arange(_HALF_CELLS) + 0.5 - CROP_CELLS) / BOX_CELLS  # 1 at the box's edge
_OUTSIDE = (np.maximum.outer(_OFFSETS, _OFFSETS) > 1).ravel().astype(float)
_OUTSIDE /= _OUTSIDE.sum()
# A box's corners are mostly background.
_INSIDE = np.outer(*[np.maximum(1 - _OFFSETS**2, 0)] * 2).ravel()
_INSIDE /= _INSIDE.sum()
_RARE = 0.002  # a colour with less than this share of a keyframe counts as new


def normalised(patch: np.ndarray, level: float) -> np.ndarray:
    """Return log brightness against the frame's mean `level`, which ignores the exposure."""
    return cv2.LUT(patch, _LOGARITHMS - np.float32(1.5 * np.log(level + BLACK_LEVEL)))


class Crop(NamedTuple):
    """A crop shows a box with half its size of context all round."""

    pixels: np.ndarray
    bins: np.ndarray  # of the colour of each half cell

    @classmethod
    def of(cls, patch: np.ndarray, level: float) -> Crop:
        halved = cv2.resize(patch, None, None, 2 / CELL, 2 / CELL, cv2.INTER_AREA)
        return cls(normalised(patch, level), nearest_bins(describe_colours(halved, level)))

    def histogram(self) -> np.ndarray:
        """Return the histogram of the box's colours."""
        return np.bincount(self.bins, _INSIDE, COLOUR_BINS)

    def posteriors(self) -> np.ndarray:
        """Return each colour's chance of being the box's, and of being the surroundings'."""
        shares = np.array([self.histogram(), np.bincount(self.bins, _OUTSIDE, COLOUR_BINS)])
        return (shares / (shares.sum(axis=0) + _RARE)).astype(np.float32)

    def colour_maps(self, posteriors: np.ndarray) -> np.ndarray:
        """Return, by keyframe and cell, four box posteriors and the surroundings' mean one."""
        bins = self.bins.reshape(CROP_CELLS, 2, CROP_CELLS, 2).transpose(1, 3, 0, 2).reshape(4, -1)
        maps = posteriors.take(bins, axis=2)
        maps = np.concatenate((maps[:, 0], maps[:, 1].sum(axis=1, keepdims=True) / 4), axis=1)
        return maps.swapaxes(1, 2)
