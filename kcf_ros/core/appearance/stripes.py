"""The colours of a box's horizontal stripes, which tell people apart better than the network."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.colours import HISTOGRAM_SHAPE, colour_histograms
from kcf_ros.core.imaging.frame import Light

MAX_VIEWS = 12
CONTEXT = 1.1  # box sides; with no margin, a plain target would have no outline
_LEAST_DISTANCE = 0.03  # between two histograms; sensor noise alone makes as much


class Colours(NamedTuple):
    roots: np.ndarray  # of a flattened histogram by stripe, brightness and hue
    is_grey: bool

    @classmethod
    def of_patches(cls, patches: np.ndarray, light: Light) -> list[Colours]:
        if light.is_grey:  # Its faint tint is noise, and would pass for a hue in the dark.
            patches = patches[..., 1:2].repeat(3, axis=-1)
        roots = np.sqrt(colour_histograms(patches, light.level)).reshape(len(patches), -1)
        return [cls(each, light.is_grey) for each in roots]

    @property
    def histogram(self) -> np.ndarray:
        return (self.roots**2).reshape(HISTOGRAM_SHAPE)


class Gallery:
    """A gallery holds views that others are compared with, all at once."""

    def __init__(self, views: Sequence[Colours]) -> None:
        self.views = tuple(views)
        self._roots = np.array([view.roots for view in views])
        self._greys = {view.is_grey for view in views}

    def compare(self, others: Sequence[Colours]) -> np.ndarray:
        """Return the similarity of each view to each other: -log(distance), from 0 to 3.5."""
        overlaps = self._roots @ np.array([other.roots for other in others]).T
        if self._greys != {others[0].is_grey}:
            for row, column in np.ndindex(overlaps.shape):
                view, other = self.views[row], others[column]
                if view.is_grey != other.is_grey:  # then only brightness can be compared
                    product = view.histogram.sum(axis=2) * other.histogram.sum(axis=2)
                    overlaps[row, column] = np.sqrt(product).sum()
        return -np.log(1 + _LEAST_DISTANCE - overlaps)


class Identity(Gallery):
    """An identity is a gallery of one thing. Adding to it makes a new identity."""

    def with_view(self, view: Colours) -> Identity:
        views = [*self.views, view]
        if len(views) > MAX_VIEWS:
            # Forget the view that a later one covers best, but never the first: only it is certain.
            roots = np.vstack((self._roots, view.roots))
            del views[1 + np.triu(roots @ roots.T, 1).max(axis=1)[1:-1].argmax()]
        return Identity(views)
