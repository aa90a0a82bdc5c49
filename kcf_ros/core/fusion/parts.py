"""Boxes that hold only a part of an object: cut detections, and picks of a part."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kcf_ros.core.fusion.detections import Shape
from kcf_ros.core.imaging.boxes import Box, overlaps

_CUT_HEIGHT = 0.7  # share of an object's height below which a detection is cut
_CUT_IOU = 0.55  # from which a box that is given a track's height is that track's
_BORDER = 0.01  # share of the detector's view within which a box touches its border
_WHOLE_IOU = 0.5  # from which a box holds all of an object
_LEAST_IOU = 0.3  # from which a picked box is on an object
_SMALLEST_PART = 0.08  # share of an object's area
_OFF_CENTRE = 0.2  # share of an object's width by which a part may lie beside its middle
_LEAST_INSIDE = 0.75  # share of a box in an object's, from which it is a part of that


def complete(
    boxes: Sequence[Box], expected: Sequence[Box], may_grow: Sequence[bool], view: Box, bounds: Box
) -> list[tuple[Box, int | None]]:
    """Each detected box as it should be matched, and the expected box that gave it its size.

    A box is changed if the detector's view cuts it, or if it and an expected box are the top and
    the whole of one object, and neither has a better partner. `may_grow` says which expected boxes
    are so new that they may be a top themselves.
    """
    completed: list[tuple[Box, int | None]] = [(box, None) for box in boxes]
    if not boxes or not expected:
        return completed
    found, known = np.array(boxes), np.array(expected)[:, None]
    plain = overlaps(known, found)
    ratios = found[:, 3] / known[..., 3]
    is_free = (plain.max(axis=0) < _CUT_HEIGHT) & (plain.max(axis=1, keepdims=True) < _CUT_HEIGHT)
    is_taller = (ratios > 1 / _CUT_HEIGHT) & np.array(may_grow)[:, None]
    is_free &= (plain > 0) & ((ratios < _CUT_HEIGHT) | is_taller)
    for row, column in zip(*np.nonzero(is_free), strict=True):
        box = boxes[column]._replace(height=expected[row].height)
        best = max(_CUT_IOU, plain[row].max(), plain[:, column].max())
        if box.iou(expected[row]) > best:
            completed[column] = box, int(row)
    if view != bounds:
        for column, row in enumerate(plain.argmax(axis=0).tolist()):
            box = _extended(boxes[column], expected[row], view, bounds)
            if plain[row, column] and box != boxes[column]:
                completed[column] = box, row
    return completed


def shape_of(box: Box, completed: Box) -> Shape:
    if completed == box:
        return Shape.WHOLE
    return Shape.CUT if completed.area > box.area else Shape.CHANGED


def is_on(pick: Box, whole: Box) -> bool:
    return pick.iou(whole) >= _LEAST_IOU or is_inside(pick, whole)


def is_inside(part: Box, whole: Box) -> bool:
    return whole.intersection(part).area >= _LEAST_INSIDE * part.area


def is_part(part: Box, whole: Box) -> bool:
    return is_inside(part, whole) and not is_whole(part, whole)


def may_belong(pick: Box, whole: Box) -> bool:
    """Whether a picked box is an object or a part of it, and doesn't merely lie in its box."""
    if not is_part(pick, whole):
        return pick.iou(whole) >= _LEAST_IOU
    is_central = abs(pick.centre[0] - whole.centre[0]) < _OFF_CENTRE * whole.width
    return is_central and pick.area >= _SMALLEST_PART * whole.area


def is_whole(box: Box, whole: Box) -> bool:
    return box.iou(whole) > _WHOLE_IOU


def _extended(box: Box, expected: Box, view: Box, bounds: Box) -> Box:
    """Grown to the expected size across each border of the view that lies inside the frame."""

    def span(axis: int) -> tuple[float, float]:
        start, length, slack = box[axis], box[axis + 2], _BORDER * view[axis + 2]
        whole = max(expected[axis + 2], length)
        if view[axis + 2] < bounds[axis + 2] - slack:
            if start < view[axis] + slack:
                return start + length - whole, whole
            if start + length > view[axis] + view[axis + 2] - slack:
                return start, whole
        return start, length

    (x, width), (y, height) = span(0), span(1)
    return Box(x, y, width, height)
