"""The first-order TSK mapping of a cell's features, with rules from fuzzy c-means."""

from __future__ import annotations

import numpy as np

_ITERATIONS = 20


class FuzzyRules:
    """Each cell is mapped alone, so that the filter stays circulant."""

    def __init__(self, channels: np.ndarray, count: int) -> None:
        """`channels` is the first sample, as (channels, cells)."""
        # Started from cells of evenly spaced energy, so that runs repeat.
        by_energy = (channels**2).sum(axis=0).argsort()
        self.centres = channels.T[
            by_energy[((np.arange(count) + 0.5) / count * len(by_energy)).astype(int)]
        ]
        for _ in range(_ITERATIONS):
            closeness = 1 / (self._squared_distances(channels) + 1e-9)
            weights = (closeness / closeness.sum(axis=0)) ** 2
            weights /= weights.sum(axis=1, keepdims=True) + 1e-20
            self.centres = weights @ channels.T
        self.variances = (weights * self._squared_distances(channels)).sum(axis=1) + 1e-6

    def map(self, channels: np.ndarray) -> np.ndarray:
        """Copy the channels for each rule, weighted by how strongly it fires in each cell."""
        exponents = self._squared_distances(channels) / (-2 * self.variances[:, None])
        firing = np.exp(exponents - exponents.max(axis=0))
        firing /= firing.sum(axis=0)
        return (firing[:, None] * channels).reshape(-1, channels.shape[1])

    def _squared_distances(self, channels: np.ndarray) -> np.ndarray:
        lengths = (self.centres**2).sum(axis=1)[:, None] + (channels**2).sum(axis=0)
        return np.maximum(lengths - 2 * self.centres @ channels, 0)
