"""Which detected object a click or a picked box is on, though the detections are late."""

from __future__ import annotations

import math
from collections.abc import Sequence

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.parts import is_on
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.tracker import Tracker

_MAX_CANDIDATES = 4  # So many detections are followed for one pick, which bounds its cost.
_MAX_STEPS = 3  # Each is followed on so many frames, evenly spaced.


def picked_detection(
    detections: Sequence[Detection], frames: Sequence[StampedFrame], pick: Box
) -> Detection | None:
    """Return the detection whose object fits a pick best: for a click, the smallest under it.

    `frames` lead from the detections' frame to the pick's, forwards or backwards in time.
    """
    source, last = frames[0].frame, frames[-1].frame
    nearby = pick.zoomed(source.width / last.width, source.height / last.height)
    nearest = sorted(detections, key=lambda each: (_gap(each.box, nearby), -each.box.iou(nearby)))
    places = {each: _follow(each.box, frames) for each in nearest[:_MAX_CANDIDATES]}
    hits = [each for each, place in places.items() if is_on(pick, place)]
    return max(hits, key=lambda each: places[each].iou(pick), default=None)


def _follow(box: Box, frames: Sequence[StampedFrame]) -> Box:
    """A velocity would not do: a first answer has none, and a camera's shake spoils it."""
    first, *rest = frames
    if rest:
        tracker = Tracker()
        tracker.init(first.frame, box, first.tick._replace(now=0.0))
        stride = math.ceil(len(rest) / _MAX_STEPS)
        for stamped in rest[(len(rest) - 1) % stride :: stride]:
            tick = stamped.tick._replace(now=abs(stamped.tick.now - first.tick.now))
            box = tracker.answer(stamped.frame, tick).box
    return box


def _gap(box: Box, pick: Box) -> float:
    """Return the pixels from a box's edge to the pick's centre, or zero if that is inside."""
    return math.dist(pick.centre, pick.centred_within(box).centre)
