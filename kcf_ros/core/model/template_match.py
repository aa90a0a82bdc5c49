"""The fast path: a target is followed by its pixels alone, at a tenth of the filter's cost."""

from __future__ import annotations

import math

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.response import vertex

_SIDE, _MARGIN = 16, 5  # pixels across the box, and by which it may have moved each way
# By how much the correlation may fall short of 1, at first and when the filter is due anyway.
# So a target that barely changes goes longest without it.
_FIRST_SLACK, _LAST_SLACK = 0.42, 0.15
_PERFECT = 0.9999  # but for rounding, which differs between processors


class TemplateMatch:
    """The template is the target as the filter last left it."""

    def __init__(self, frame: Frame, box: Box) -> None:
        self._template = _grey(frame, box, _SIDE)

    def find(self, frame: Frame, box: Box, age: float = 0.0) -> Box | None:
        """Return the target's box if it is plainly near this one. `age` runs from 0 to 1."""
        patch = _grey(frame, box, _SIDE + 2 * _MARGIN)
        scores = cv2.matchTemplate(patch, self._template, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, row) = cv2.minMaxLoc(scores)
        slack = _FIRST_SLACK * (_LAST_SLACK / _FIRST_SLACK) ** age
        # A flat template matches everywhere, and so its best is in the corner.
        if 1 - best > slack or not (0 < row < 2 * _MARGIN and 0 < column < 2 * _MARGIN):
            return None
        at = scores.item
        across = column - _MARGIN + _offset(at(row, column - 1), best, at(row, column + 1))
        down = row - _MARGIN + _offset(at(row - 1, column), best, at(row + 1, column))
        return box.moved_along(frame.angle, across * box.width / _SIDE, down * box.height / _SIDE)


def _offset(before: float, best: float, after: float) -> float:
    """Return the parabola's top, but no further than a correlation of 1 allows.

    The scores are lopsided even at a perfect match, and that would walk the box off a still target.
    """
    if best > _PERFECT:
        return 0.0
    most = math.sqrt(2 * (1 - best) / (2 * best - before - after + 1e-9))
    return min(max(vertex(before, best, after), -most), most)


def _grey(frame: Frame, box: Box, side: int) -> np.ndarray:
    patch = frame.sample(box.resized(side / _SIDE, side / _SIDE), side, side)
    return cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY)
