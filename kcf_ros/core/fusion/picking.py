"""Which detected object a click or a picked box is on, though the detections are late."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.fusion.history import Moment
from kcf_ros.core.imaging.boxes import Box

_MIN_IOU = 0.3  # from which a picked box is on a detection
_MIN_INSIDE = 0.75  # share of a picked box in a detection, from which it is a part of that


class LatestAnswer(NamedTuple):
    """The wanted detections on one frame. It doesn't keep the frame alive."""

    number: int
    stamp: float
    clock: float
    bounds: Box
    velocities: Mapping[Detection, tuple[float, float]]  # pixels a second

    def under(self, point: Box, moment: Moment) -> Detection | None:
        """The smallest detection whose object is at a point of another frame."""
        hits = [each for each in self.velocities if self._at(each, moment).intersection(point).area]
        return min(hits, key=lambda each: each.box.area, default=None)

    def supports(self, box: Box, moment: Moment) -> bool:
        """Whether a box on another frame holds a detected object, or a part of one."""
        places = (self._at(each, moment) for each in self.velocities)
        return any(
            place.iou(box) >= _MIN_IOU or place.intersection(box).area >= _MIN_INSIDE * box.area
            for place in places
        )

    def _at(self, detection: Detection, moment: Moment) -> Box:
        (across, down), seconds = self.velocities[detection], moment.clock - self.clock
        zoom = moment.frame.width / self.bounds.width, moment.frame.height / self.bounds.height
        return detection.box.moved(across * seconds, down * seconds).zoomed(*zoom)
