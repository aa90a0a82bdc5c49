"""What a model locates by. Each cue reads the window's patch and scores every shift."""

from __future__ import annotations

import copy
from functools import lru_cache
from typing import Protocol

import numpy as np

from kcf_ros.core.imaging.fourier import centred, fourier, hann
from kcf_ros.core.model.colour import ColourModel
from kcf_ros.core.model.constrained import ConstrainedFilter
from kcf_ros.core.model.features import Features
from kcf_ros.core.model.filters import Filter, KernelFilter, LinearFilter
from kcf_ros.core.model.regions import Regions
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import TrackerConfig

Shift = tuple[float, float]  # in cells


class Cue(Protocol):
    """Learning replaces arrays and never writes into them, so `copy.copy` is a snapshot."""

    weight: float  # its share in the response, against the cues before it

    def describe(self, patch: np.ndarray) -> np.ndarray: ...

    def respond(self, description: np.ndarray, /) -> np.ndarray: ...

    def learn(
        self, patch: np.ndarray, description: np.ndarray, /, shift: Shift, rate_scale: float
    ) -> None:
        """Learn a window whose target is off the middle. `rate_scale` multiplies the rate."""


class Template:
    """This cue is a correlation filter on the window's features."""

    weight = 1.0

    def __init__(self, config: TrackerConfig, window: Window, patch: np.ndarray) -> None:
        self._window, self._rate = window, config.filter.learning_rate
        self._features = Features(config.features, window, patch)
        self._filter = _make_filter(config, window)

    def __copy__(self) -> Template:
        twin = object.__new__(Template)
        vars(twin).update(vars(self))
        twin._features, twin._filter = copy.copy(self._features), copy.copy(self._filter)
        return twin

    def describe(self, patch: np.ndarray) -> np.ndarray:
        return self._features.describe(patch)

    def respond(self, description: np.ndarray) -> np.ndarray:
        return self._window.response_fourier.inverse(self._filter.respond(description))

    def zoomed(self, description: np.ndarray, factor: float) -> np.ndarray:
        """Describe a window that is so many times as large, without a new sample."""
        window = self._window
        grid = window.rows, window.columns
        cells = window.fourier.inverse(description) * _retaper(*grid, factor)
        # Points that lie closer together shrink the picture, and blur nothing.
        zoomed_f = fourier(*grid, grid, factor).forward(cells)
        zoomed_f *= (window.fourier.energy(zoomed_f) + 1e-6) ** -0.5
        return zoomed_f

    def learn(
        self, patch: np.ndarray, description: np.ndarray, shift: Shift, rate_scale: float
    ) -> None:
        self._filter.learn(
            self._window.fourier.recentre(description, *shift), self._rate, rate_scale
        )
        self._features.learn(patch, rate_scale)

    def warm_up(self, patch: np.ndarray, rate: float) -> None:
        """Learn a variant of the first patch."""
        self._filter.learn(self.describe(patch), rate)

    def restrict(self, foreground: np.ndarray, shift: Shift) -> None:
        assert isinstance(self._filter, ConstrainedFilter)
        self._filter.restrict(np.roll(foreground, (-round(shift[1]), -round(shift[0])), (0, 1)))


def make_cues(config: TrackerConfig, window: Window, patch: np.ndarray) -> list[Cue]:
    """Return the filter first and the colours last; a config has at least one of them."""
    colour_model = Regions if config.colour.kind == "regions" else ColourModel
    kinds = (
        (config.filter.kind, lambda: Template(config, window, patch)),
        (config.colour.kind, lambda: colour_model(config.colour, window, patch)),
    )
    return [make() for kind, make in kinds if kind != "none"]


@lru_cache(maxsize=64)
def _retaper(rows: int, columns: int, factor: float) -> np.ndarray:
    """Return the factors that make the window's taper so many times as wide."""

    def ratio(count: int) -> np.ndarray:
        phases = np.clip(centred(count) * (np.pi / (count + 1) / factor), -np.pi / 2, np.pi / 2)
        return np.cos(phases) ** 2 / hann(count)

    return np.outer(ratio(rows), ratio(columns))


def _make_filter(config: TrackerConfig, window: Window) -> Filter:
    label_f = window.fourier.gaussian(config.filter.label_sigma * window.target_side)
    ridge = config.filter.regularisation
    match config.filter.kind:
        case "linear":
            return LinearFilter(label_f, ridge)
        case "kernel":
            return KernelFilter(config.kernel, window.fourier, label_f, ridge)
    return ConstrainedFilter(config.constraint, window, label_f)
