"""A detector's answers: which count, where they lie in the frame, and which comes first."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.settings.fusion import DetectorConfig

MAX_DETECTIONS = 1000


@dataclasses.dataclass(frozen=True)
class Detection:
    box: Box
    score: float = 1.0
    class_id: str = ""
    class_alias: str = ""  # the number, from a detector that gives both a name and a number

    def __post_init__(self) -> None:
        object.__setattr__(self, "box", Box.checked(self.box))


def check_detection_count(count: int) -> None:
    if count > MAX_DETECTIONS:
        raise ValueError(f"{count} detections in one message; the limit is {MAX_DETECTIONS}")


def select(detections: Iterable[Detection], config: DetectorConfig, bounds: Box) -> list[Detection]:
    """The wanted detections, in the frame's pixels, with the preferred one first."""
    wanted = []
    for detection in detections:
        names = {detection.class_id, detection.class_alias}
        if detection.score >= config.min_score and (
            not config.classes or names & {*config.classes}
        ):
            box = _in_frame(detection.box, config, bounds)
            shown = box.intersection(bounds)
            if min(shown.width, shown.height) >= 2:
                wanted.append(dataclasses.replace(detection, box=shown))
    order = {
        "score": lambda detection: -detection.score,
        "size": lambda detection: -detection.box.area,
        "centre": lambda detection: detection.box.distance(bounds),
    }
    return sorted(wanted, key=order[config.prefer])


def _in_frame(box: Box, config: DetectorConfig, bounds: Box) -> Box:
    width, height = config.width or bounds.width, config.height or bounds.height
    zoom_x, zoom_y = bounds.width / width, bounds.height / height
    if config.letterbox:
        zoom_x = zoom_y = max(zoom_x, zoom_y)
    # Stretched or padded, the two images share their middle.
    return box.moved(-width / 2, -height / 2).zoomed(zoom_x, zoom_y).moved(*bounds.centre)
