"""Hand-made descriptors of a box and of its surroundings, which cost less than the network's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.appearance.stripes import CONTEXT, Colours
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.colours import describe_colours, shrink
from kcf_ros.core.imaging.fourier import centred, fourier, hann
from kcf_ros.core.imaging.frame import Frame, Light
from kcf_ros.core.imaging.hog import fhog

FLAT = 1e-3  # gradient energy below which a box shows nothing at all
_CELL = 4  # pixels along a cell's side
_BOX_CELLS = 6.5  # along the side of a square box
_SURROUNDINGS = 3, 5  # box heights and widths; things mostly pass sideways
_SHAPE_CHANNELS = 9
# Sums the channels to three: shape, brightness and hue.
_GROUPS = np.eye(3, dtype=np.float32)[[0] * _SHAPE_CHANNELS + [1, 2, 2]].T.copy()


def _harmonics() -> np.ndarray:
    """Project fHOG's 27 directions on their mean and four harmonics, to forgive a slight turn."""
    angles = np.r_[np.arange(18), np.arange(9)] * (2 * np.pi / 18)
    rows = [np.full(27, 0.5**0.5)]
    for order in range(1, 5):
        signed = np.r_[np.ones(18), np.full(9, 1 - order % 2)]
        rows += [signed * np.cos(order * angles), signed * np.sin(order * angles)]
    return np.array(rows, np.float32) / 13.5**0.5


_HARMONICS = _harmonics()


class Descriptor(NamedTuple):
    shape: np.ndarray  # the cells' gradient channels, as one unit vector
    colours: np.ndarray  # their brightness and hue
    stripes: Colours
    texture: float  # how much the gradients vary over the box


class Surroundings(NamedTuple):
    """It holds the cells around a box, ready to be matched at every place. Several can stack."""

    cells_f: np.ndarray
    energies: np.ndarray  # the part of each match that doesn't depend on the descriptor
    is_grey: np.ndarray

    @classmethod
    def stacked(cls, several: Sequence[Surroundings]) -> Surroundings:
        return cls(*map(np.array, zip(*several, strict=True)))


class Grid:
    """A grid cuts one target's box into the same cells at any size."""

    def __init__(self, box: Box) -> None:
        self._box = rows, columns = tuple(count | 1 for count in box.grid(_BOX_CELLS))
        self._around = rows * _SURROUNDINGS[0], columns * _SURROUNDINGS[1]
        places = self._around[0] - rows + 1, self._around[1] - columns + 1
        # The box's edge holds background, so it weighs less.
        down, across = (np.sqrt(hann(count)) / np.sqrt(hann(count)).sum() for count in self._box)
        self._weights = np.outer(down, across)
        self._roots = np.sqrt(self._weights)
        self._mean_down, self._mean_across = (
            _sliding(down, places[0]),
            _sliding(across, places[1]).T,
        )
        self._kernel = fourier(*self._around, (rows, columns))
        self._places = fourier(*self._around, places)
        x, y = np.meshgrid(centred(places[1]) / columns, centred(places[0]) / rows)
        self.offsets = np.column_stack((x.ravel(), y.ravel())) * CONTEXT  # of each place, in sides

    def describe(self, frame: Frame, box: Box) -> Descriptor:
        # A cell to spare all round makes the others as they are in the surroundings.
        patch = self._sample(frame, box, self._box[0] + 2, self._box[1] + 2)
        cells = _channels(patch, frame.light)
        cells = cells[:, 1:-1, 1:-1].reshape(len(cells), -1)
        shape = cells[:_SHAPE_CHANNELS]
        shape = ((shape - (shape @ self._weights.ravel())[:, None]) * self._roots.ravel()).ravel()
        texture = float(shape @ shape)
        (stripes,) = Colours.of_patches(patch[None, _CELL:-_CELL, _CELL:-_CELL], frame.light)
        colours = cells[_SHAPE_CHANNELS:].reshape(-1, *self._box)
        return Descriptor(shape * (texture + FLAT) ** -0.5, colours, stripes, texture)

    def sample_around(self, frame: Frame, box: Box) -> np.ndarray:
        """Return the patch from which `surroundings` are computed."""
        return self._sample(frame, box, *self._around)

    def surroundings(self, patch: np.ndarray, light: Light) -> Surroundings:
        cells = _channels(patch, light)
        squares = (_GROUPS @ (cells * cells).reshape(len(cells), -1)).reshape(-1, *self._around)
        means = np.concatenate((cells[:_SHAPE_CHANNELS], squares))
        means = self._mean_down @ means @ self._mean_across
        energies = means[_SHAPE_CHANNELS:]
        variance = energies[0] - (means[:_SHAPE_CHANNELS] ** 2).sum(axis=0)
        energies[0] = (np.maximum(variance, 0) + FLAT) ** -0.5
        cells_f = fourier(*self._around).forward(cells)
        return Surroundings(cells_f, energies, np.array(light.is_grey))

    def match(self, stack: Surroundings, box: Descriptor) -> tuple[np.ndarray, np.ndarray]:
        """Return the shapes' correlation and the colours' RMS distance, by layer and place."""
        weighted = box.colours * self._weights
        kernel = np.concatenate((box.shape.reshape(-1, *self._box) * self._roots, weighted * -2))
        products_f = stack.cells_f * self._kernel.forward(kernel).conj()
        count, channels, rows, _ = products_f.shape
        sums_f = _GROUPS @ products_f.view(np.float32).reshape(count, channels, -1)
        sums = self._places.inverse(sums_f.reshape(count, 3, rows, -1).view(np.complex64))
        own = _GROUPS[1:, _SHAPE_CHANNELS:] @ (weighted * box.colours).sum(axis=(1, 2))
        squares = sums[:, 1:] + stack.energies[:, 1:] + own[:, None, None]
        squares[stack.is_grey | box.stripes.is_grey, 1] = 0  # Then only brightness compares.
        shape, distance = sums[:, 0] * stack.energies[:, 0], np.sqrt(abs(squares.sum(axis=1)))
        return shape.reshape(count, -1), distance.reshape(count, -1)

    def _sample(self, frame: Frame, box: Box, rows: int, columns: int) -> np.ndarray:
        """Return the pixels of so many cells around a box."""
        region = box.resized(CONTEXT * columns / self._box[1], CONTEXT * rows / self._box[0])
        return frame.sample(region, columns * _CELL, rows * _CELL)


def _channels(patch: np.ndarray, light: Light) -> np.ndarray:
    """Return the shape and the colours of a patch, as (channels, rows, columns)."""
    gradients = fhog(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)[None], _CELL)
    shape = _HARMONICS @ gradients.reshape(len(gradients), -1)
    colours = describe_colours(shrink(patch, _CELL), light.level)
    return np.concatenate((shape, colours)).reshape(-1, *gradients.shape[2:])


def _sliding(weights: np.ndarray, places: int) -> np.ndarray:
    """Return the matrix that takes a weighted mean at each place."""
    matrix, starts = np.zeros((places, places + len(weights) - 1), np.float32), np.arange(places)
    matrix[starts[:, None], starts[:, None] + np.arange(len(weights))] = weights
    return matrix
