"""Correlation filters with a closed form.

A filter learns from the spectrum of a sample with the target in its middle, and answers another
sample with the spectrum of a response that peaks at the target's shift. Learning replaces arrays
and never writes into them, so a shallow copy is a snapshot.
"""

from __future__ import annotations

from typing import Protocol

import numpy as np

from kcf_ros.core.imaging.fourier import Fourier, blend, power
from kcf_ros.core.settings.tracker import KernelConfig


class Filter(Protocol):
    def learn(self, sample_f: np.ndarray, rate: float, rate_scale: float = 1.0) -> None: ...

    def respond(self, sample_f: np.ndarray) -> np.ndarray: ...


class LinearFilter:
    """This is MOSSE, with DSST's denominator shared between channels."""

    def __init__(self, label_f: np.ndarray, regularisation: float) -> None:
        self._label_f = label_f
        self._regularisation = regularisation
        self._template_f: np.ndarray | None = None
        self._power: np.ndarray | None = None

    def learn(self, sample_f: np.ndarray, rate: float, rate_scale: float = 1.0) -> None:
        rate *= rate_scale
        self._template_f = blend(self._template_f, sample_f.conj(), rate)
        self._power = blend(self._power, power(sample_f), rate)
        self._gain_f = self._label_f / (self._power + self._regularisation)

    def respond(self, sample_f: np.ndarray) -> np.ndarray:
        return (self._template_f * sample_f).sum(axis=0) * self._gain_f


class KernelFilter:
    """This is kernel ridge regression over all cyclic shifts (Henriques and others, 2015)."""

    def __init__(
        self, config: KernelConfig, fourier: Fourier, label_f: np.ndarray, regularisation: float
    ) -> None:
        self._config = config
        self._fourier = fourier
        self._label_f = label_f
        self._regularisation = regularisation
        self._template_f: np.ndarray | None = None
        self._numerator_f: np.ndarray | None = None
        self._denominator: np.ndarray | None = None

    def learn(self, sample_f: np.ndarray, rate: float, rate_scale: float = 1.0) -> None:
        rate *= rate_scale
        conjugate_f = sample_f.conj()
        kernel = self.correlate(conjugate_f, self._fourier.energy(sample_f), sample_f).real
        kernel = np.maximum(kernel, 0)  # rounding may leave it just below, and cancel the ridge
        ridge = kernel + self._regularisation
        if self._config.average_ratio:
            self._numerator_f = blend(self._numerator_f, self._label_f * kernel, rate)
            self._denominator = blend(self._denominator, kernel * ridge, rate)
            self._alpha_f = self._numerator_f / (self._denominator + 1e-20)
        else:
            self._alpha_f = self._numerator_f = blend(
                self._numerator_f, self._label_f / ridge, rate
            )
        self._template_f = blend(self._template_f, conjugate_f, rate)
        self._energy = self._fourier.energy(self._template_f)

    def respond(self, sample_f: np.ndarray) -> np.ndarray:
        assert self._template_f is not None
        return self._alpha_f * self.correlate(self._template_f, self._energy, sample_f)

    def correlate(self, conjugate_f: np.ndarray, energy: float, sample_f: np.ndarray) -> np.ndarray:
        """Return the spectrum of the kernel between a template and every shift of a sample."""
        config = self._config
        products_f = (conjugate_f * sample_f).sum(axis=0)
        if config.kind == "linear":
            return products_f
        products = self._fourier.inverse(products_f)
        if config.kind != "polynomial":
            closeness = np.minimum(products - (energy + self._fourier.energy(sample_f)) / 2, 0)
            kernel = np.exp(closeness * (2 / config.sigma**2))
        if config.kind != "gaussian":
            polynomial = (1 + products / config.sigma**2) ** config.degree
            is_sum = config.kind == "sum"
            kernel = blend(polynomial, kernel, config.gaussian_share) if is_sum else polynomial
        return self._fourier.forward(kernel)
