"""What a box shows, in terms that outlast a change of light."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.cells import CELL, SHAPE_CHANNELS, describe_cells
from kcf_ros.core.imaging.fourier import hann
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.presence.identity import Colours
from kcf_ros.core.presence.rules import RULES


class Look(NamedTuple):
    cells: np.ndarray  # as `describe_cells` gives them
    shape: np.ndarray  # their gradient channels as a unit vector
    colours: Colours
    texture: float  # how much the gradients vary over the box


class Grid:
    """The cells that one target's box is cut into, at any size."""

    def __init__(self, box: Box) -> None:
        self.rows, self.columns = (count | 1 for count in box.grid(RULES.cells))
        down, across = (np.sqrt(hann(count)) for count in (self.rows, self.columns))
        self.down, self.across = down / down.sum(), across / across.sum()
        self.weights = np.outer(self.down, self.across)  # the box's edge holds background
        self.roots = np.sqrt(self.weights)

    def region(self, box: Box, rows: int, columns: int) -> Box:
        """What so many cells cover, around a box."""
        return box.resized(RULES.context * columns / self.columns, RULES.context * rows / self.rows)

    def look(self, frame: Frame, box: Box) -> Look:
        return self.looks(frame, [box])[0]

    def looks(self, frame: Frame, boxes: Sequence[Box]) -> list[Look]:
        """Several at once, because on patches this small most of the cost is in the calls."""
        if not boxes:
            return []
        # With a cell to spare all round, so that the rest are as in a larger tile.
        rows, columns = self.rows + 2, self.columns + 2
        patches = np.array(
            [
                frame.sample(self.region(box, rows, columns), columns * CELL, rows * CELL)
                for box in boxes
            ]
        )
        cells = describe_cells(patches, frame.light.level)[..., 1:-1, 1:-1]
        colours = Colours.of_patches(patches[:, CELL:-CELL, CELL:-CELL], frame.light)
        return [self._assemble(*parts) for parts in zip(cells, colours, strict=True)]

    def average(self, looks: Sequence[Look]) -> Look:
        roots = np.sqrt(np.mean([look.colours.roots**2 for look in looks], axis=0))
        cells = np.mean([look.cells for look in looks], axis=0)
        return self._assemble(cells, looks[0].colours._replace(roots=roots))

    def _assemble(self, cells: np.ndarray, colours: Colours) -> Look:
        shape = cells[:SHAPE_CHANNELS].reshape(SHAPE_CHANNELS, -1)
        shape = ((shape - (shape @ self.weights.ravel())[:, None]) * self.roots.ravel()).ravel()
        texture = float(shape @ shape)
        return Look(cells, shape * (texture + RULES.flat) ** -0.5, colours, texture)
