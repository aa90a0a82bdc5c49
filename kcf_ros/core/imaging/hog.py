"""Histograms of oriented gradients."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np

FHOG_CHANNELS = 27
_DIRECTIONS = 18
_CLIP = 0.2
_NOISE_ENERGY = 1.0  # in squared grey levels: keeps flat areas from being normalised up


def fhog(images: np.ndarray, cell: int) -> np.ndarray:
    """Return Felzenszwalb's HOG of (count, height, width) images, as (27, count, rows, columns).

    18 signed and 9 unsigned directions. For speed it departs from the paper in three ways: grey
    gradients, one smooth normalisation in place of four blocks, and no texture channels.
    """
    count, height, width = images.shape
    rows, columns = height // cell, width // cell
    pixels = images.astype(np.float32).ravel()
    # On the flat array a difference is one pass. It is wrong on the border, which gets no vote.
    across = pixels[width + 1 : 1 - width] - pixels[width - 1 : -1 - width]
    down = pixels[2 * width :] - pixels[: -2 * width]
    angle = cv2.phase(across[None], down[None])
    # OpenCV's own magnitude rounds by memory alignment, so that runs would not repeat.
    magnitude = np.sqrt(across * across + down * down)
    slots, strides, plane = _vote_layout(count, height, width, cell)
    index = cv2.convertScaleAbs(angle, alpha=_DIRECTIONS / (2 * np.pi))[0] * strides
    index += slots
    # Votes go to half cells; a binomial filter then spreads them softly between cells.
    votes = np.bincount(index, magnitude, (_DIRECTIONS + 1) * plane + 1)[:-1].astype(np.float32)
    votes[:plane] += votes[-plane:]  # 360 degrees is 0
    signed = cv2.pyrDown(votes[:-plane].reshape(-1, 2 * columns + 2)).reshape(_DIRECTIONS, -1)
    unsigned: np.ndarray = signed[:9] + signed[9:]
    energy = np.einsum("ij,ij->j", unsigned, unsigned).reshape(-1, columns + 1)
    energy = cv2.boxFilter(energy, -1, (3, 3)).ravel()
    features = np.concatenate((signed, unsigned))
    features *= 0.5 / np.sqrt(energy + _NOISE_ENERGY)
    flat = features.reshape(FHOG_CHANNELS, -1)
    cv2.threshold(flat, _CLIP, _CLIP, cv2.THRESH_TRUNC, dst=flat)
    return features.reshape(FHOG_CHANNELS, count, rows + 1, columns + 1)[:, :, 1:, 1:]


@lru_cache(maxsize=64)
def _vote_layout(
    count: int, height: int, width: int, cell: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return each pixel's half cell, the stride between directions, and a plane's size.

    Each image has a spare row and column of cells, so pooling can't leak into its neighbour.
    Border pixels vote in one slot past the end.
    """

    def half_cells(length: int) -> np.ndarray:
        return np.floor((np.arange(length) + 0.5) * 2 / cell + 1.5).astype(np.intp)

    rows, columns = 2 * (height // cell) + 2, 2 * (width // cell) + 2
    plane = count * rows * columns
    row = np.arange(count)[:, None] * rows + half_cells(height)
    slots = row[:, :, None] * columns + half_cells(width)
    inner = np.zeros(slots.shape, bool)
    inner[:, 1:-1, 1:-1] = True
    slots[~inner] = (_DIRECTIONS + 1) * plane
    return slots.ravel()[width:-width], (inner * plane).ravel()[width:-width], plane


def hog9(image: np.ndarray, cell: int) -> np.ndarray:
    """Return Dalal and Triggs' 9 unsigned directions, normalised by cell, as (9, rows, columns)."""
    from skimage.feature import hog  # slow to import, and only this feature needs it

    blocks = hog(image, 9, (cell, cell), (1, 1), feature_vector=False)
    return blocks[:, :, 0, 0].transpose(2, 0, 1).astype(np.float32)
