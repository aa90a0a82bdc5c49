"""Boxes that hold only a part of an object: cut detections, and picks of a part."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kcf_ros.core.fusion.detections import Shape
from kcf_ros.core.imaging.boxes import Box, overlaps

_CUT_HEIGHT_SHARE = 0.7  # A detection with less of its object's height is cut.
_PAIRED_IOU = 0.7  # A box that overlaps another this well has its partner, and isn't completed.
_CUT_IOU = 0.55  # A box that is given a track's height is that track's above this.
_BORDER_SHARE = 0.01  # A box touches the border of the detector's view within this share of it.
_WHOLE_IOU = 0.5  # A box holds all of an object above this.
_PICK_IOU = 0.3  # A picked box is on an object from this overlap on.
_MIN_PART_SHARE = 0.08  # A part has at least this much of its object's area.
_OFF_CENTRE_SHARE = 0.2  # A part may lie this much of its object's width beside the middle.
_INSIDE_SHARE = 0.75  # A box is inside another that holds this much of it.


def complete(
    boxes: Sequence[Box], expected: Sequence[Box], may_grow: Sequence[bool], view: Box, bounds: Box
) -> list[tuple[Box, int | None]]:
    """Return each detected box as it should be matched, and which expected box gave it its size.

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
    is_free = (plain.max(axis=0) < _PAIRED_IOU) & (plain.max(axis=1, keepdims=True) < _PAIRED_IOU)
    is_taller = (ratios > 1 / _CUT_HEIGHT_SHARE) & np.array(may_grow)[:, None]
    is_free &= (plain > 0) & ((ratios < _CUT_HEIGHT_SHARE) | is_taller)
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
    return pick.iou(whole) >= _PICK_IOU or is_inside(pick, whole)


def is_inside(part: Box, whole: Box) -> bool:
    return whole.intersection(part).area >= _INSIDE_SHARE * part.area


def is_part(part: Box, whole: Box) -> bool:
    return is_inside(part, whole) and not is_whole(part, whole)


def may_belong(pick: Box, whole: Box) -> bool:
    """Tell whether a pick is an object or a part of it, and doesn't merely lie in its box."""
    if not is_part(pick, whole):
        return pick.iou(whole) >= _PICK_IOU
    is_central = abs(pick.centre[0] - whole.centre[0]) < _OFF_CENTRE_SHARE * whole.width
    return is_central and pick.area >= _MIN_PART_SHARE * whole.area


def is_whole(box: Box, whole: Box) -> bool:
    return box.iou(whole) > _WHOLE_IOU


def _extended(box: Box, expected: Box, view: Box, bounds: Box) -> Box:
    """Grow a box to the expected size across each border of the view that is inside the frame."""

    def span(axis: int) -> tuple[float, float]:
        start, length, slack = box[axis], box[axis + 2], _BORDER_SHARE * view[axis + 2]
        whole = max(expected[axis + 2], length)
        if view[axis + 2] < bounds[axis + 2] - slack:
            if start < view[axis] + slack:
                return start + length - whole, whole
            if start + length > view[axis] + view[axis + 2] - slack:
                return start, whole
        return start, length

    (x, width), (y, height) = span(0), span(1)
    return Box(x, y, width, height)
