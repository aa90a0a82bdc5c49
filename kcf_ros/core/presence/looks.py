"""What a box shows, in terms that outlast a change of light: the one notion of likeness."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.cells import CELL, SHAPE_CHANNELS, colour_histograms, describe_cells
from kcf_ros.core.imaging.fourier import hann
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.presence.rules import RULES


class Look(NamedTuple):
    cells: np.ndarray  # as `describe_cells` gives them
    shape: np.ndarray  # their gradient channels as a unit vector
    colours: np.ndarray  # a histogram by stripe, brightness and hue
    texture: float  # how much the gradients vary over the box
    is_grey: bool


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
        level, is_grey = frame.light
        cells = describe_cells(patches, level)[..., 1:-1, 1:-1]
        histograms = colour_histograms(patches[:, CELL:-CELL, CELL:-CELL], level)
        return [
            self._assemble(each, colours, is_grey)
            for each, colours in zip(cells, histograms, strict=True)
        ]

    def average(self, looks: Sequence[Look]) -> Look:
        cells, colours = (
            np.array([look.cells for look in looks]),
            np.array([look.colours for look in looks]),
        )
        return self._assemble(cells.mean(axis=0), colours.mean(axis=0), looks[0].is_grey)

    def _assemble(self, cells: np.ndarray, colours: np.ndarray, is_grey: bool) -> Look:
        shape = cells[:SHAPE_CHANNELS].reshape(SHAPE_CHANNELS, -1)
        shape = ((shape - (shape @ self.weights.ravel())[:, None]) * self.roots.ravel()).ravel()
        texture = float(shape @ shape)
        return Look(cells, shape * (texture + RULES.flat) ** -0.5, colours, texture, is_grey)


class Gallery:
    """Looks of one thing. Adding to it makes a new gallery."""

    def __init__(self, looks: Sequence[Look]) -> None:
        self.looks = tuple(looks)
        self._shapes = np.array([look.shape for look in looks])
        self._roots = np.sqrt([look.colours.ravel() for look in looks])

    def colour_likenesses(self, look: Look) -> list[float]:
        """With each view: minus the logarithm of the histograms' squared Hellinger distance."""
        overlaps = (self._roots @ np.sqrt(look.colours.ravel())).tolist()
        for index, view in enumerate(self.looks):
            if view.is_grey != look.is_grey:  # then only brightness can be compared
                overlaps[index] = np.sqrt(view.colours.sum(axis=2) * look.colours.sum(axis=2)).sum()
        return [-math.log(1 + RULES.floor - overlap) for overlap in overlaps]

    def likeness(self, look: Look) -> float:
        """In shape and colours alike, from 0 for nothing in common to 1 for a known view."""
        colours = max(self.colour_likenesses(look)) / -math.log(RULES.floor)
        return (max((self._shapes @ look.shape).tolist()) + colours) / 2

    def with_look(self, look: Look) -> Gallery:
        looks = [*self.looks, look]
        if len(looks) > RULES.views:
            # Forget the view that a later one covers best, but never the first: only it is certain.
            shapes = np.array([look.shape for look in looks])
            del looks[1 + np.triu(shapes @ shapes.T, 1).max(axis=1)[1:-1].argmax()]
        return Gallery(looks)
