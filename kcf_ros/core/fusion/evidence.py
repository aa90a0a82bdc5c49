"""Features of pairs of things that may be one object, and the log odds that they add up to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.boxes import Box, shared_areas

STRANGER_SIMILARITY = 0.9  # An unknown rival, which there may always be, counts as this similar.


class Evidence(NamedTuple):
    """It holds features of pairs, by row and column. A higher value speaks for one object."""

    features: dict[str, np.ndarray]  # They broadcast to the shape of `is_possible`.
    is_possible: np.ndarray

    def odds(self, model: Mapping[str, float]) -> np.ndarray:
        """Return each pair's log odds by a model's weights, or minus infinity if it is gated."""
        total = sum(model[name] * values for name, values in self.features.items())
        return np.where(self.is_possible, total + model["bias"], -np.inf)


def best_other(scores: np.ndarray, floor: float) -> np.ndarray:
    """Return for each entry the highest of the others in its column, and at least `floor`."""
    if len(scores) < 2:
        return np.full(scores.shape, float(floor))
    # Two passes are several times faster than a partial sort.
    first, is_first = scores.max(axis=0), np.arange(len(scores))[:, None] == scores.argmax(axis=0)
    second = np.where(is_first, -np.inf, scores).max(axis=0)
    return np.maximum(np.where(is_first, second, first), floor)


def similarity_margin(similarity: np.ndarray) -> np.ndarray:
    """Return by how much each row is more similar to a column than any other row is."""
    return similarity - best_other(similarity, STRANGER_SIMILARITY)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the distances between the centres of two arrays of boxes that broadcast."""
    gaps = first[..., :2] + first[..., 2:] / 2 - (second[..., :2] + second[..., 2:] / 2)
    return np.hypot(gaps[..., 0], gaps[..., 1])


def size_features(first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    changes = -np.abs(np.log(first[..., 2:]) - np.log(second[..., 2:]))
    return {"same_width": changes[..., 0], "same_height": changes[..., 1]}


def share_in_frame(boxes: np.ndarray, bounds: Box) -> np.ndarray:
    return shared_areas(boxes, np.array(bounds)) / (boxes[..., 2] * boxes[..., 3])


def same_class(rows: Sequence[str], columns: Sequence[str]) -> np.ndarray:
    """Return minus one where both have a class and these differ, else zero."""
    own, other = np.array(rows)[:, None], np.array(columns)
    return -1.0 * ((own != other) & (own != "") & (other != ""))
