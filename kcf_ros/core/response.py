"""Reading a response map: where its peak is, and how far it stands out."""

from __future__ import annotations

import math

import numpy as np


def vertex(before: float, peak: float, after: float) -> float:
    """The offset of the top of a parabola through three neighbouring values."""
    curvature = 2 * peak - before - after
    return min(max((after - before) / (2 * curvature), -1.0), 1.0) if curvature > 1e-12 else 0.0


def find_peak(response: np.ndarray) -> tuple[float, float, float]:
    """The peak's x and y from the middle, between samples, and its height."""
    rows, columns = response.shape
    row, column = divmod(int(response.argmax()), columns)
    at = response.item
    peak = at(row, column)
    if peak - at(rows // 2, columns // 2) < 1e-6:  # a flat map gives no reason to move
        row, column = rows // 2, columns // 2
    shift_x = vertex(at(row, column - 1), peak, at(row, (column + 1) % columns))
    shift_y = vertex(at(row - 1, column), peak, at((row + 1) % rows, column))
    return column - columns // 2 + shift_x, row - rows // 2 + shift_y, peak


def sharpness(response: np.ndarray) -> tuple[float, float]:
    """The peak-to-sidelobe ratio (PSR) and the average peak-to-correlation energy (APCE).

    The sidelobe leaves out an eighth of each side around the peak, wrapped as the map is.
    """
    rows, columns = response.shape
    row, column = divmod(int(response.argmax()), columns)
    floor = response.item(response.argmin())
    heights = response - floor
    peak = heights.item(row, column)
    lobe = heights.take(range(row - rows // 16 - 1, row + rows // 16 + 2), 0, mode="wrap")
    lobe = lobe.take(range(column - columns // 16 - 1, column + columns // 16 + 2), 1, mode="wrap")
    squares = float(np.vdot(heights, heights))
    count = max(heights.size - lobe.size, 1)
    mean = (float(heights.sum()) - float(lobe.sum())) / count
    variance = (squares - float(np.vdot(lobe, lobe))) / count - mean**2
    psr = (peak - mean) / math.sqrt(max(variance, 0.0) + 1e-8)
    return max(psr, 0.0), peak**2 / (squares / heights.size + 1e-8)
