"""The DFT of small real grids, as matrix products.

At these sizes a product is as fast as an FFT, takes any size, and crops or upsamples for free.
Sides are odd and coordinates are centred: zero shift is the middle cell, in every array.
Spectra are (channels, rows, columns // 2 + 1) and complex64; their names end in `_f`.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np


def centred(count: int) -> np.ndarray:
    """Return each index's offset from the middle one."""
    return np.arange(count, dtype=np.float32) - count // 2


def hann(count: int) -> np.ndarray:
    """Return a Hann window without its two zero ends."""
    return np.hanning(count + 2)[1:-1].astype(np.float32)


def odd(value: float) -> int:
    """Return the nearest odd number."""
    return 2 * int(value // 2) + 1


class Fourier:
    """It transforms between a grid's half spectrum and the spatial points of `shape`.

    By default the points are the grid's cells. A smaller `shape` keeps only the middle of the
    grid; `density` puts that many points in each cell.
    """

    def __init__(
        self, rows: int, columns: int, shape: tuple[int, int] | None = None, density: float = 1
    ) -> None:
        self.cells = rows * columns
        self.shape = shape or (round(rows * density), round(columns * density))
        self._row_phase = (-2j * np.pi * centred(rows) / rows).astype(np.complex64)[:, None]
        self._column_phase = (-2j * np.pi * np.arange(columns // 2 + 1) / columns).astype(
            np.complex64
        )
        down = np.exp(self._row_phase * (centred(self.shape[0]) / density))
        across = np.exp((centred(self.shape[1]) / density)[:, None] * self._column_phase)
        # Every column but the first stands for its mirror image too.
        self._weights = np.full(columns // 2 + 1, 2 / self.cells, np.float32)
        self._weights[0] /= 2
        self._down = down
        self._down_inverse = np.ascontiguousarray(down.conj().T)
        # Viewed as interleaved floats, the real-to-complex step is one real product.
        self._across = across.view(np.float32)
        self._across_inverse = np.ascontiguousarray((across * self._weights).view(np.float32).T)

    def forward(self, values: np.ndarray) -> np.ndarray:
        half = (values.reshape(-1, self.shape[1]) @ self._across).view(np.complex64)
        half = half.reshape(*values.shape[:-1], -1)
        return self._down @ half if len(self._down) > 1 else half

    def inverse(self, values_f: np.ndarray) -> np.ndarray:
        half = self._down_inverse @ values_f if len(self._down) > 1 else values_f
        values = half.view(np.float32).reshape(-1, len(self._across_inverse)) @ self._across_inverse
        return values.reshape(*half.shape[:-1], -1)

    def recentre(self, values_f: np.ndarray, shift_x: float, shift_y: float) -> np.ndarray:
        """Move the point at this shift, in cells, to the middle."""
        return values_f * (
            np.exp(self._row_phase * -shift_y) * np.exp(self._column_phase * -shift_x)
        )

    def energy(self, values_f: np.ndarray) -> float:
        """Return the sum of squares in space, over all channels (Parseval)."""
        first = values_f[..., 0]
        return float(2 * np.vdot(values_f, values_f).real - np.vdot(first, first).real) / self.cells

    def gaussian(self, sigma: float) -> np.ndarray:
        """Return the spectrum of a Gaussian of height one in the middle: the regression target."""
        squared = centred(self.shape[0])[:, None] ** 2 + centred(self.shape[1]) ** 2
        return self.forward(np.exp(squared * np.float32(-0.5 / sigma**2)))


# Building the matrices is most of the cost of starting on a new box.
fourier = lru_cache(maxsize=128)(Fourier)


def power(values_f: np.ndarray) -> np.ndarray:
    """Return the squared magnitude, summed over channels."""
    return (values_f * values_f.conj()).sum(axis=0).real


def blend(old: np.ndarray | None, new: np.ndarray, rate: float) -> np.ndarray:
    """Return a running average as a new array, so that snapshots may share the old one."""
    return new if old is None else old + (new - old) * min(rate, 1.0)
