"""Boxes and detections of vision_msgs and yolo_msgs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from kcf_ros.core.fusion.detections import Detection, check_detection_count
from kcf_ros.core.imaging.boxes import Box


def to_box(message: Any) -> Box:
    return _upright(message.center, message.size_x, message.size_y)


def _upright(centre: Any, width: float, height: float) -> Box:
    """Return the upright box around one that may be rotated."""
    box = Box.checked(Box.around(centre.position.x, centre.position.y, width, height))
    if not math.isfinite(centre.theta):
        raise ValueError(f"box {box} has theta {centre.theta}")
    return box.corners_turned(centre.theta)


def to_detection(message: Any) -> Detection:
    """Read a detection of vision_msgs or yolo_msgs.

    One without results has no class and a score of 1.
    """
    if not hasattr(message, "results"):
        box = _upright(message.bbox.center, message.bbox.size.x, message.bbox.size.y)
        number = str(message.class_id)
        return Detection(box, message.score, message.class_name or number, number)
    if not message.results:
        return Detection(to_box(message.bbox))
    best = max((result.hypothesis for result in message.results), key=lambda guess: guess.score)
    return Detection(to_box(message.bbox), best.score, best.class_id)


def to_detections(message: Any, warn: Callable[[str], None]) -> list[Detection]:
    """Read an array of detections. A bad box is left out with a warning."""
    check_detection_count(len(message.detections))
    detections = []
    for entry in message.detections:
        try:
            detections.append(to_detection(entry))
        except ValueError as error:
            warn(f"a detection is ignored: {error}")
    return detections
