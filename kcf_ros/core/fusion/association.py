"""Which detection belongs to which track."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.fusion.history import Moment
from kcf_ros.core.fusion.track import Track

_CHECKS = 6  # comparing looks takes a sample, so only the nearest few detections get one
_SURE_IOU = 0.55  # from here on, overlap with a tracked box is enough
_TOUCH_IOU = 0.1
# The rest are likenesses. Against the tracked box's own, a detection that touches it may fall
# short by the slack; one that doesn't must win by the margin, which shows that the box has drifted.
_SLACK, _MARGIN = 0.2, 0.05
_AFTER_LOSS, _AFTER_LOSS_IF_PICKED = 0.42, 0.55
_FAR = 0.2  # asked on top from a detection that the target could hardly have reached


def associate(
    tracks: Sequence[Track], detections: Sequence[Detection], moment: Moment, clock: float
) -> list[tuple[Track, Detection]]:
    """The assignment with the greatest total affinity. Notes each matched track's company."""
    affinity = np.zeros((len(tracks), len(detections)))
    likenesses = np.zeros_like(affinity)
    for row, track in enumerate(tracks):
        for column, likeness, score in _candidates(track, detections, moment, clock):
            likenesses[row, column], affinity[row, column] = likeness, score
    pairs = []
    for row, column in zip(*_assign(affinity), strict=True) if affinity.any() else ():
        if affinity[row, column] > 0:
            box = detections[column].box
            others = [
                likeness
                for likeness, other in zip(likenesses[row].tolist(), detections, strict=True)
                if other.box.iou(box) < _TOUCH_IOU
            ]
            tracks[row].note_company(others, clock)
            pairs.append((tracks[row], detections[column]))
    return pairs


def _candidates(
    track: Track, detections: Sequence[Detection], moment: Moment, clock: float
) -> list[tuple[int, float, float]]:
    """Index, likeness and affinity of the nearest detections; affinity 0 rules one out."""
    box, was_in_doubt = track.sighting(moment)
    own = 0.0 if was_in_doubt else track.likeness(moment.frame, box)
    if was_in_doubt and track.is_lost:
        box = track.tracker.expected_box
    nearest = sorted(
        (box.distance(detection.box), index)
        for index, detection in enumerate(detections)
        if detection.class_id == track.class_id or not (detection.class_id and track.class_id)
    )
    spread = box.side * (1 + 2 * (clock - min(track.seen_at, track.confirmed_at)))
    # Whatever was seen beside the target isn't the target, so a candidate must be more like it.
    least = max(_AFTER_LOSS_IF_PICKED if track.is_picked else _AFTER_LOSS, track.rival + _MARGIN)
    candidates = []
    for distance, index in nearest[:_CHECKS]:
        overlap = box.iou(detections[index].box)
        likeness = track.likeness(moment.frame, detections[index].box)
        far = 1 - math.exp(-0.5 * (distance / spread) ** 2)
        if was_in_doubt:
            fits = likeness > max(least, _AFTER_LOSS + _FAR * far)
        elif overlap > _TOUCH_IOU:
            fits = overlap >= _SURE_IOU or likeness > own - _SLACK
        else:
            fits = likeness > max(own + _FAR * far, track.rival) + _MARGIN
        candidates.append((index, likeness, fits * (overlap + max(likeness, 0) + 0.3 * (1 - far))))
    return candidates


def _assign(affinity: np.ndarray) -> tuple[Sequence[int], Sequence[int]]:
    if len(affinity) == 1:
        return [0], [int(affinity.argmax())]
    # This import is slow and large, and one target doesn't need it.
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(affinity, maximize=True)
