"""Which detection belongs to which track."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kcf_ros.core.detections import Detection
from kcf_ros.core.history import Moment
from kcf_ros.core.track import Track

_SURE_IOU = 0.55  # from here on, overlap alone is enough
_LEAST_IOU = 0.1
_LEAST_LIKENESS = 0.42
_FAR_LIKENESS = 0.2  # asked on top of that from a detection far from where the target should be
_DRIFT_MARGIN = 0.05  # how much more like the target than the tracked box a detection must be
_CHECKS = 8  # comparing looks takes a sample, so only the nearest few detections get one
_SLACK = 0.1


def associate(
    tracks: Sequence[Track], detections: Sequence[Detection], moment: Moment, clock: float
) -> list[tuple[Track, Detection]]:
    """The assignment with the greatest total affinity."""
    affinity = np.zeros((len(tracks), len(detections)))
    for row, track in enumerate(tracks):
        box, is_lost = track.sighting(moment)
        own = 0.0 if is_lost else track.likeness(moment.frame, box)
        if is_lost:
            box = track.tracker.expected_box
        nearest = sorted(
            (box.distance(detection.box), column)
            for column, detection in enumerate(detections)
            if detection.class_id == track.class_id or not (detection.class_id and track.class_id)
        )
        spread = box.side * (1 + 2 * (clock - min(track.seen_at, track.confirmed_at)))
        for distance, column in nearest[:_CHECKS]:
            candidate = detections[column].box
            overlap = 0.0 if is_lost else box.iou(candidate)
            likeness = track.likeness(moment.frame, candidate)
            far = 1 - math.exp(-0.5 * (distance / spread) ** 2)
            if is_lost:
                needed = _LEAST_LIKENESS + _FAR_LIKENESS * far
            else:
                needed = (
                    own - _SLACK
                    if overlap > _LEAST_IOU
                    else own + _DRIFT_MARGIN + _FAR_LIKENESS * far
                )
            if overlap >= _SURE_IOU or likeness > needed:
                affinity[row, column] = overlap + likeness + 0.3 * (1 - far)
    if not affinity.any():
        return []
    return [
        (tracks[row], detections[column])
        for row, column in zip(*_assign(affinity), strict=True)
        if affinity[row, column] > 0
    ]


def _assign(affinity: np.ndarray) -> tuple[Sequence[int], Sequence[int]]:
    if len(affinity) == 1:
        return [0], [int(affinity.argmax())]
    # This import costs a third of a second and 30 MB, which one target doesn't need.
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(affinity, maximize=True)
