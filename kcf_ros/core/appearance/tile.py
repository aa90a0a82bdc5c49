"""A part of a frame in which the network tries a box at every place."""

from __future__ import annotations

import numpy as np

from kcf_ros.core.appearance.crop import normalised
from kcf_ros.core.appearance.network import BOX_CELLS, CELL, Template, load_network
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.response import top_peaks


class Tile:
    """A tile holds the network's descriptors of so many cells around a box."""

    def __init__(self, frame: Frame, middle: Box, rows: int, columns: int) -> None:
        self.middle, self._angle, network = middle, frame.angle, load_network()
        self.region = middle.resized(columns / BOX_CELLS, rows / BOX_CELLS)
        pixels = normalised(
            frame.sample(self.region, columns * CELL, rows * CELL), frame.light.level
        )
        self.descriptors = network.describe(network.features(pixels[None]))

    def propose(self, templates: Template, count: int) -> list[tuple[Box, float]]:
        """Return the places most like any of the templates, with their log odds, best first."""
        scores: np.ndarray = load_network().match(self.descriptors, templates).max(axis=0)
        rows, columns = scores.shape
        step_x, step_y = (length / BOX_CELLS for length in self.middle[2:])
        return [
            (
                self.middle.moved_along(
                    self._angle,
                    (column - (columns - 1) / 2) * step_x,
                    (row - (rows - 1) / 2) * step_y,
                ),
                scores.item(round(row), round(column)),
            )
            for row, column in top_peaks(scores, count, BOX_CELLS * 5 // 8, BOX_CELLS * 5 // 8)
        ]
