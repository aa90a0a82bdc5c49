"""Reading a response map: where its peak is, and how far it stands out."""

from __future__ import annotations

import math

import cv2
import numpy as np


def vertex(before: float, peak: float, after: float) -> float:
    """Return the offset of the top of a parabola through three neighbouring values."""
    curvature = 2 * peak - before - after
    return min(max((after - before) / (2 * curvature), -1.0), 1.0) if curvature > 1e-12 else 0.0


def find_peak(response: np.ndarray) -> tuple[float, float]:
    """Return the peak's x and y from the middle, between samples."""
    rows, columns = response.shape
    row, column = divmod(int(response.argmax()), columns)
    at = response.item
    peak = at(row, column)
    if peak - at(rows // 2, columns // 2) < 1e-6:  # a flat map gives no reason to move
        row, column = rows // 2, columns // 2
    shift_x = vertex(at(row, column - 1), peak, at(row, (column + 1) % columns))
    shift_y = vertex(at(row - 1, column), peak, at((row + 1) % rows, column))
    return column - columns // 2 + shift_x, row - rows // 2 + shift_y


def peak_to_sidelobe(response: np.ndarray) -> float:
    """Return the PSR. The sidelobe leaves out a sixth of each side around the peak, wrapped."""
    rows, columns = response.shape
    row, column = divmod(int(response.argmax()), columns)
    down, across = rows // 12 + 1, columns // 12 + 1
    peak = response.item(row, column)
    if down <= row < rows - down and across <= column < columns - across:
        lobe = response[row - down : row + down + 1, column - across : column + across + 1]
    else:
        lobe = response.take(np.arange(row - down, row + down + 1), 0, mode="wrap")
        lobe = lobe.take(np.arange(column - across, column + across + 1), 1, mode="wrap")
    (total, squares), (lobe_total, lobe_squares) = _sums(response), _sums(lobe)
    count = max(response.size - lobe.size, 1)
    mean = (total - lobe_total) / count
    variance = (squares - lobe_squares) / count - mean**2
    return max(peak - mean, 0.0) / math.sqrt(max(variance, 0.0) + 1e-8)


def _sums(values: np.ndarray) -> tuple[float, float]:
    """Return the sums of the values and of their squares."""
    mean, spread = (part.item() for part in cv2.meanStdDev(values))
    return mean * values.size, (spread**2 + mean**2) * values.size


def top_peaks(scores: np.ndarray, count: int, down: int, across: int) -> list[tuple[float, float]]:
    """Return the row and column of the highest peaks that are over so many cells apart."""
    rows, columns = scores.shape
    peaks: list[tuple[float, float]] = []
    free, at = scores.copy(), scores.item
    while len(peaks) < count and free.item(best := int(free.argmax())) > -math.inf:
        row, column = divmod(best, columns)
        free[
            max(row - down, 0) : row + down + 1, max(column - across, 0) : column + across + 1
        ] = -math.inf
        y = vertex(at(best - columns), at(best), at(best + columns)) if 0 < row < rows - 1 else 0
        x = vertex(at(best - 1), at(best), at(best + 1)) if 0 < column < columns - 1 else 0
        peaks.append((row + y, column + x))
    return peaks
