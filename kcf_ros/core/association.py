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
_LEAST_LIKENESS = 0.3
_FAR_LIKENESS = 0.25  # asked on top of that from a detection far from where the target was lost
_CHECKS = 4  # comparing looks takes a sample, so only the nearest few detections get one


def associate(
    tracks: Sequence[Track], detections: Sequence[Detection], moment: Moment, clock: float
) -> list[tuple[Track, Detection]]:
    """The assignment with the greatest total affinity."""
    affinity = np.zeros((len(tracks), len(detections)))
    for row, track in enumerate(tracks):
        box, is_lost = track.sighting(moment)
        if is_lost:
            box = track.tracker.expected_box
        same_class = [
            column
            for column, detection in enumerate(detections)
            if detection.class_id == track.class_id or not (detection.class_id and track.class_id)
        ]
        same_class.sort(key=lambda column: box.distance(detections[column].box))
        for column in same_class[: _CHECKS * (1 + is_lost)]:
            candidate = detections[column].box
            if is_lost:
                spread = box.side * (1 + 2 * (clock - track.seen_at))
                reach = math.exp(-0.5 * (box.distance(candidate) / spread) ** 2)
                likeness = track.tracker.likeness(moment.frame, candidate)
                if likeness >= _LEAST_LIKENESS + _FAR_LIKENESS * (1 - reach):
                    affinity[row, column] = (likeness + 0.3 * reach) / 2
            elif (overlap := box.iou(candidate)) >= _LEAST_IOU:
                likeness = track.tracker.likeness(moment.frame, candidate)
                if overlap >= _SURE_IOU or likeness >= _LEAST_LIKENESS:
                    affinity[row, column] = overlap + likeness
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
