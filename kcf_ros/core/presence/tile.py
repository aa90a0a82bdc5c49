"""A part of a frame in cells, on which a look can be tried at every place at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.cells import CELL, SHAPE_CHANNELS, describe_cells
from kcf_ros.core.imaging.fourier import fourier
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.presence.looks import Grid, Look
from kcf_ros.core.presence.rules import RULES

# Sums the channels to three: shape, brightness and hue.
_GROUPS = np.eye(3, dtype=np.float32)[[0] * SHAPE_CHANNELS + [1, 2, 2]].T.copy()


class Tile:
    """`rows` and `columns` are odd, and a box of `middle`'s size fills the grid."""

    def __init__(self, frame: Frame, grid: Grid, middle: Box, rows: int, columns: int) -> None:
        self.middle, self.is_grey = middle, frame.light.is_grey
        self.region = grid.region(middle, rows, columns)
        self._angle = frame.angle
        self.shape = rows, columns
        self.places = rows - grid.rows + 1, columns - grid.columns + 1
        patch = frame.sample(self.region, columns * CELL, rows * CELL)
        (cells,) = describe_cells(patch[None], frame.light.level)
        self.colours = cells[SHAPE_CHANNELS:]
        self.cells_f = fourier(rows, columns).forward(cells)
        down, across = _sliding(grid, rows, columns)
        squares = (_GROUPS @ (cells * cells).reshape(len(cells), -1)).reshape(-1, rows, columns)
        means = down @ np.concatenate((cells[:SHAPE_CHANNELS], squares)) @ across
        # The part of each comparison that doesn't depend on the look.
        self.energies = means[SHAPE_CHANNELS:].copy()
        variance = self.energies[0] - (means[:SHAPE_CHANNELS] ** 2).sum(axis=0)
        self.energies[0] = (np.maximum(variance, 0) + RULES.flat) ** -0.5

    def box_at(self, row: float, column: float, middle: Box) -> Box:
        """The box that a place in a map of matches stands for, if `middle` is the middle one."""
        across = (
            (column - self.places[1] // 2) / self.shape[1] * self.region.width / self.middle.width
        )
        down = (row - self.places[0] // 2) / self.shape[0] * self.region.height / self.middle.height
        return middle.moved_along(self._angle, across * middle.width, down * middle.height)


class Tiles:
    """Tiles of one shape, stacked so that they are matched together."""

    def __init__(self, grid: Grid, tiles: Sequence[Tile]) -> None:
        self._grid = grid
        self._cells_f = np.array([tile.cells_f for tile in tiles])
        self._energies = np.array([tile.energies for tile in tiles])
        self._is_grey = np.array([tile.is_grey for tile in tiles])
        self._kernel = fourier(*tiles[0].shape, grid.weights.shape)
        self._places = fourier(*tiles[0].shape, tiles[0].places)

    def match(self, look: Look) -> tuple[np.ndarray, np.ndarray]:
        """By tile and place: the correlation of the shapes, and the RMS distance of the colours."""
        weights, colours = self._grid.weights, look.cells[SHAPE_CHANNELS:]
        weighted = colours * weights
        kernel = np.concatenate(
            (look.shape.reshape(-1, *weights.shape) * self._grid.roots, weighted * -2)
        )
        products_f = self._cells_f * self._kernel.forward(kernel).conj()
        count, channels, rows, _ = products_f.shape
        sums_f = _GROUPS @ products_f.view(np.float32).reshape(count, channels, -1)
        sums = self._places.inverse(sums_f.reshape(count, 3, rows, -1).view(np.complex64))
        own = _GROUPS[1:, SHAPE_CHANNELS:] @ (weighted * colours).sum(axis=(1, 2))
        squares = sums[:, 1:] + self._energies[:, 1:] + own[:, None, None]
        squares[self._is_grey != look.colours.is_grey, 1] = (
            0  # a camera that went grey kept only brightness
        )
        return sums[:, 0] * self._energies[:, 0], np.sqrt(np.abs(squares[:, 0] + squares[:, 1]))


@lru_cache(maxsize=64)
def _band(weights: tuple[float, ...], count: int) -> np.ndarray:
    places = count - len(weights) + 1
    return sum(
        (weight * np.eye(places, count, shift, np.float32) for shift, weight in enumerate(weights)),
        np.zeros((places, count), np.float32),
    )


def _sliding(grid: Grid, rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The matrices that average a tile under the grid's weights at each place."""
    return _band(tuple(grid.down.tolist()), rows), _band(tuple(grid.across.tolist()), columns).T
