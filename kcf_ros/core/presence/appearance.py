"""What the target itself looks like, without the background that the filter also leans on."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.fourier import blend
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.imaging.hog import FHOG_CHANNELS, fhog
from kcf_ros.core.model.colour import colour_bins, count_colours
from kcf_ros.core.model.features import shrink

CELL = 4
_CELLS = 7
CONTEXT = 1.1  # a little more than the box, or a plain target would have no outline
_RATE = 0.25
_VIEWS = 12
_VIEW_INTERVAL = 4
_MAP_SHAPE, _MAP_COLOUR = 2.5, 0.4  # weights that bring the search map's two parts to one scale


class Look(NamedTuple):
    """Shape and colours are unit vectors, so that a dot product compares them."""

    shape: np.ndarray  # fHOG
    colours: np.ndarray  # the square root of a histogram
    texture: float  # how widely the gradients spread over directions; it survives a turn


class Appearance:
    """A running average of the target's looks, and a few older views of it.

    Learning replaces arrays, so a shallow copy is a snapshot.
    """

    def __init__(self, frame: Frame, box: Box) -> None:
        self.rows, self.columns = box.grid(_CELLS)
        self._cell_mean = np.full(
            (self.rows * self.columns, 1), 1 / (self.rows * self.columns), np.float32
        )
        self._average = self.look(frame, box)
        self._shapes, self._colours = self._average.shape[None], self._average.colours[None]
        self._count = 0

    def look(self, frame: Frame, box: Box) -> Look:
        return self.looks(frame, [box])[0]

    def looks(self, frame: Frame, boxes: Sequence[Box]) -> list[Look]:
        """Several at once, because on patches this small most of the cost is in the calls."""
        count, rows, columns = len(boxes), self.rows, self.columns
        patches = np.concatenate(
            [
                frame.sample(box.resized(CONTEXT, CONTEXT), columns * CELL, rows * CELL)
                for box in boxes
            ]
        )
        grey = cv2.cvtColor(patches, cv2.COLOR_BGR2GRAY).reshape(count, rows * CELL, -1)
        shapes = fhog(grey, CELL).swapaxes(0, 1).reshape(count, FHOG_CHANNELS, -1)
        means = shapes @ self._cell_mean
        shapes -= means
        inner = colour_bins(patches).reshape(grey.shape)[
            :, rows // 2 : -(rows // 2), columns // 2 : -(columns // 2)
        ]
        return [
            Look(unit(shape.ravel()), unit(np.sqrt(count_colours(bins))), sum(mean) / FHOG_CHANNELS)
            for shape, bins, mean in zip(shapes, inner, means[..., 0].tolist(), strict=True)
        ]

    def compare(self, look: Look) -> tuple[float, float]:
        """The best likeness in shape and in colours to any view, each at most 1."""
        shapes = [float(self._average.shape @ look.shape), *(self._shapes @ look.shape).tolist()]
        colours = [
            float(self._average.colours @ look.colours),
            *(self._colours @ look.colours).tolist(),
        ]
        return max(shapes), max(colours)

    def texture_change(self, look: Look) -> float:
        return abs(look.texture - self._average.texture)

    def learn(self, look: Look, belief: float) -> None:
        old, rate = self._average, _RATE * belief
        self._average = Look(
            unit(blend(old.shape, look.shape, rate)),
            unit(blend(old.colours, look.colours, rate)),
            old.texture + (look.texture - old.texture) * rate,
        )
        self._count += 1
        if self._count % _VIEW_INTERVAL:
            return
        shapes = np.vstack((self._shapes, self._average.shape))
        colours = np.vstack((self._colours, self._average.colours))
        if len(shapes) > _VIEWS:
            # Forget the view that another covers best, but never the first: only it is certain.
            likeness = np.triu(shapes @ shapes.T, 1).max(axis=1)
            keep = np.arange(len(shapes)) != 1 + likeness[1:-1].argmax()
            shapes, colours = shapes[keep], colours[keep]
        self._shapes, self._colours = shapes, colours

    def match(self, patch: np.ndarray) -> np.ndarray:
        """A rough likeness for each cell of a large patch at which the target's corner may lie."""
        rows, columns = self.rows, self.columns
        features = fhog(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)[None], CELL)[:, 0]
        _, height, width = features.shape
        template = self._average.shape.reshape(FHOG_CHANNELS, -1)
        # One product matches every template cell everywhere; the sum then lines the cells up.
        products = template.T @ features.reshape(FHOG_CHANNELS, -1)
        cell, step = products.strides
        shape = np.lib.stride_tricks.as_strided(
            products,
            (rows, columns, (height - rows) * width + width - columns + 1),
            (columns * cell + width * step, cell + step, step),
        ).sum(axis=(0, 1))
        shape = np.resize(shape, (height - rows + 1, width))[:, : width - columns + 1]

        bins = colour_bins(shrink(patch, CELL))
        target = self._average.colours**2
        probability = target / (target + count_colours(bins) / bins.size + 1e-4)
        colour = cv2.blur(probability.take(bins), (columns - 2, rows - 2), anchor=(0, 0))
        return (
            shape * (_MAP_SHAPE / math.sqrt(rows * columns))
            + _MAP_COLOUR * colour[1 : 1 + len(shape), 1 : 1 + shape.shape[1]]
        )


def unit(vector: np.ndarray) -> np.ndarray:
    return vector * (1 / math.sqrt(float(vector @ vector) + 1e-4))
