"""A detector's answers: whether they come, which count, and where they lie in the frame."""

from __future__ import annotations

import dataclasses
import enum
import itertools
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.stripes import Colours
from kcf_ros.core.imaging.boxes import Box, overlaps
from kcf_ros.core.scalars import to_label, to_number
from kcf_ros.core.settings.fusion import DetectorConfig

MAX_DETECTIONS = 1000
MAX_MATCHED = 120  # So many detections of one answer are matched, in the order of preference.
_MIN_SIDE_PIXELS = 2  # A detection must have this much in the frame, as a tracker needs it.
_DUPLICATE_IOU = 0.74  # Two detections of one class are of one object above this.
_OTHER_CLASS_IOU = 0.55  # This limit is lower, as detectors suppress only within a class.
_MIN_SILENCE_SECONDS = 2.0  # Any detector may take this long between answers.
_SILENT_INTERVALS = 2  # A slower one may take so many of its usual intervals.
_MAX_INTERVAL_SECONDS = 30.0  # A longer wait is an outage, and never a detector's usual interval.
_KEPT_INTERVALS = 8  # The usual interval is estimated from so many.


class DetectorStatus(enum.Enum):
    NEVER_HEARD = enum.auto()
    ANSWERING = enum.auto()
    SILENT = enum.auto()


class DetectorWatch:
    """It tells whether answers come as often as they used to. Times are seconds of footage."""

    def __init__(self) -> None:
        self.answered_at: float | None = None
        self._intervals: deque[float] = deque(maxlen=_KEPT_INTERVALS)
        self._allowance = _MIN_SILENCE_SECONDS

    def note_answer(self, clock: float) -> None:
        if self.answered_at is not None and 0 < clock - self.answered_at <= _MAX_INTERVAL_SECONDS:
            self._intervals.append(clock - self.answered_at)
            usual = sorted(self._intervals)[-2:][0]  # The longest may have been an outage.
            self._allowance = max(_MIN_SILENCE_SECONDS, _SILENT_INTERVALS * usual)
        self.answered_at = clock

    def status(self, clock: float, period: float) -> DetectorStatus:
        """No detector can answer more often than the frames come, so their period is added."""
        if self.answered_at is None:
            return DetectorStatus.NEVER_HEARD
        is_silent = clock - self.answered_at > self._allowance + period
        return DetectorStatus.SILENT if is_silent else DetectorStatus.ANSWERING


@dataclasses.dataclass(frozen=True)
class Detection:
    box: Box
    score: float = 1.0
    class_id: str = ""
    class_alias: str = ""  # It holds the number, if a detector gives both a name and a number.

    def __post_init__(self) -> None:
        object.__setattr__(self, "box", Box.checked(self.box))
        object.__setattr__(self, "score", to_number(self.score, "score"))
        for name in ("class_id", "class_alias"):
            label = getattr(self, name)
            object.__setattr__(self, name, "" if label is None else to_label(label, name))


class Shape(enum.Enum):
    """It says how a detection's extent compares with that of the track that it seems to be."""

    WHOLE = enum.auto()
    CUT = enum.auto()  # It holds only a part of the object, so it gives no size.
    CHANGED = enum.auto()  # The track's box is out of date, or held only a part.


class Observation(NamedTuple):
    """An observation is a detection with its features. Its own boxes are in reference pixels."""

    detection: Detection
    box: Box  # This one is matched, so it has its track's extent.
    measured: Box  # This one holds the whole object.
    colours: Colours
    clear: float = 1.0  # No other detection overlaps this share of it.
    shape: Shape = Shape.WHOLE


def check_detection_count(count: int) -> None:
    if count > MAX_DETECTIONS:
        raise ValueError(f"{count} detections in one message; the limit is {MAX_DETECTIONS}")


def is_wanted(detection: Detection, config: DetectorConfig) -> bool:
    """Tell whether a detection's class may start a target."""
    return not config.classes or bool(
        {detection.class_id, detection.class_alias} & {*config.classes}
    )


def select(detections: Iterable[Detection], config: DetectorConfig, bounds: Box) -> list[Detection]:
    """Return the detections that count, in the frame's pixels, the wanted and preferred first."""
    kept = []
    for detection in detections:
        if detection.score >= config.min_score:
            shown = _in_frame(detection.box, config, bounds).intersection(bounds)
            if min(shown.width, shown.height) >= _MIN_SIDE_PIXELS:
                is_same = shown == detection.box
                kept.append(detection if is_same else dataclasses.replace(detection, box=shown))
    order = {
        "score": lambda detection: -detection.score,
        "size": lambda detection: -detection.box.area,
        "centre": lambda detection: detection.box.distance(bounds),
    }
    kept.sort(key=lambda each: (not is_wanted(each, config), order[config.prefer](each)))
    return _suppress_duplicates(kept[:MAX_MATCHED], config) + kept[MAX_MATCHED:]


def detector_view(config: DetectorConfig, bounds: Box) -> Box:
    """Return the part of the frame that the detector sees."""
    if not config.crop:
        return bounds
    image = Box(0, 0, config.width or bounds.width, config.height or bounds.height)
    return _in_frame(image, config, bounds).intersection(bounds)


def _suppress_duplicates(detections: list[Detection], config: DetectorConfig) -> list[Detection]:
    """Of several boxes on one object, such as a car's and a truck's, keep the wanted and surest."""
    if len(detections) < 2:
        return detections
    boxes = np.array([each.box for each in detections])
    classes = np.array([each.class_id for each in detections])
    limits = np.where(classes[:, None] == classes, _DUPLICATE_IOU, _OTHER_CLASS_IOU)
    keys = [(not is_wanted(each, config), -each.score) for each in detections]
    ranks = np.argsort(sorted(range(len(keys)), key=keys.__getitem__))
    is_duplicate = ((overlaps(boxes[:, None], boxes) > limits) & (ranks[:, None] > ranks)).any(
        axis=1
    )
    return [*itertools.compress(detections, np.logical_not(is_duplicate).tolist())]


def _in_frame(box: Box, config: DetectorConfig, bounds: Box) -> Box:
    if not (config.width or config.height):
        return box
    width, height = config.width or bounds.width, config.height or bounds.height
    zoom_x, zoom_y = bounds.width / width, bounds.height / height
    if config.letterbox:
        zoom_x = zoom_y = max(zoom_x, zoom_y)
    elif config.crop:
        zoom_x = zoom_y = min(zoom_x, zoom_y)
    # Stretched, padded or cropped, the two images share their middle.
    return box.moved(-width / 2, -height / 2).zoomed(zoom_x, zoom_y).moved(*bounds.centre)
