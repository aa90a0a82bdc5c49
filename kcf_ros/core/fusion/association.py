"""The odds that a detection is a track's, and the best assignment. Nothing here changes a track."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.fusion import weights
from kcf_ros.core.fusion.descriptor import likenesses
from kcf_ros.core.fusion.detections import Observation
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.fusion.trajectory import extrapolated, innovation_spread
from kcf_ros.core.imaging.boxes import Box, overlaps, shared_areas

_GATE = 6.0  # standard deviations beyond which a detection that doesn't overlap is no candidate
_BORDER = 0.25  # box widths within which a box is at the frame's side
_FAR = -2.5  # the nearness of an unknown rival
_PLAINLY_UNLIKE = 1.0  # fall below a track's typical likeness that no place makes up for
_STRANGER = 1.0  # the likeness of an unknown rival, which there may always be


class Evidence(NamedTuple):
    """On pairs, by row and column. Each feature is the higher, the likelier they are one object."""

    features: dict[str, np.ndarray]  # They broadcast to the shape of `is_possible`.
    is_possible: np.ndarray

    def odds(self, model: Mapping[str, float]) -> np.ndarray:
        """Their logarithm."""
        total = sum(weight * self.features.get(name, 1.0) for name, weight in model.items())
        return np.where(self.is_possible, total, -np.inf)


class Answer(NamedTuple):
    """A detector's answer, as the tracks are compared with it."""

    stamped: StampedFrame
    observations: Sequence[Observation]
    camera: tuple[float, float]  # how far the scene has shifted since the first answer
    likeness: np.ndarray  # by track and observation, of the track's mean


def match_odds(tracks: Sequence[Track], answer: Answer) -> np.ndarray:
    """For the first tracks of those that the answer was compared with."""
    return match_evidence(tracks, answer).odds(weights.MATCH)


def match_evidence(tracks: Sequence[Track], answer: Answer) -> Evidence:
    stamped, observations, (camera_x, camera_y), likeness = answer
    rows = []
    for track in tracks:
        last = track.trajectory.detected
        predicted = extrapolated(last, stamped.clock)
        # An object either keeps its velocity in the image, or stands still in a scene that shifts.
        still = last.box.moved(camera_x - track.camera[0], camera_y - track.camera[1])
        tracked = track.tracked_box(stamped)
        boxes = *predicted.box, *still, *(tracked or predicted.box)
        rows.append((*boxes, innovation_spread(predicted), bool(tracked), track.descriptor.typical))
    table = np.array(rows)[:, None]
    expected = table[..., 0:4], table[..., 4:8], table[..., 8:12]
    spread, is_tracked, typical = table[..., 12], table[..., 13], table[..., 14]
    found = np.array([each.box for each in observations])
    moving, standing, followed = (overlaps(boxes, found) for boxes in expected)
    overlap = np.maximum(np.maximum(moving, standing), followed)
    distance = np.minimum(*(distances(boxes, found) for boxes in expected[::2])) / spread
    sides = np.sqrt(table[..., 2] * table[..., 3])
    recent = likenesses(
        [track.descriptor.recent for track in tracks], [each.colours for each in observations]
    )
    own, lead = likeness[: len(tracks)], likeness_lead(likeness)[: len(tracks)]
    best = np.maximum(own, recent)
    nearness, is_gated = -np.log1p(distance**2), (distance < _GATE) | (overlap > 0)
    features = {
        "overlap": overlap,
        "staying": shared_areas(expected[0], np.array(stamped.bounds)) / sides**2 - 1,
        "tracked_overlap": is_tracked * (followed - 0.5),
        "nearness": nearness,
        "nearness_over_tracks": nearness - best_other(nearness, _FAR),
        "nearness_over_detections": nearness - best_other(nearness.T, _FAR).T,
        **shape_features(expected[2], found),
        "same_class": same_class(tracks, [each.detection.class_id for each in observations]),
        "recent_likeness": recent,
        "likeness_over_tracks": lead,
        "likeness_over_neighbours": likeness_lead(best * (overlap > 0)),
        "likeness_under_tracks": np.minimum(lead, 0),
        "mean_fall": np.minimum(own - typical, 0),
        "mean_over_detections": likeness_lead(own.T).T,
        "likeness_over_detections": likeness_lead(best.T).T,
        "overlap_over_tracks": overlap - best_other(overlap, 0),
        "clear": np.array([[each.clear for each in observations]]) - 1,
        "seen_last": np.array([[not track.reliability.is_missing] for track in tracks]),
    }
    return Evidence(features, is_gated & (best > typical - _PLAINLY_UNLIKE))


def assign(odds: np.ndarray, least: float = 0.0) -> dict[int, int]:
    """Each row's column in the best assignment of those pairs whose odds are above `least`."""
    # This import is slow and large, so it is left until a `MultiTracker` is made.
    from scipy.optimize import linear_sum_assignment

    best = zip(*linear_sum_assignment(np.maximum(odds - least, 0), maximize=True), strict=True)
    return {int(row): int(column) for row, column in best if odds[row, column] > least}


def best_other(scores: np.ndarray, floor: float) -> np.ndarray:
    """For each entry, the highest of the others in its column, or `floor` if that is higher."""
    if len(scores) < 2:
        return np.full(scores.shape, float(floor))
    second, first = np.maximum(np.partition(scores, -2, axis=0)[-2:], floor)
    return np.where(scores >= first, second, first)


def likeness_lead(likeness: np.ndarray) -> np.ndarray:
    """By how much each row is more like a column than any other row is."""
    return likeness - best_other(likeness, _STRANGER)


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between the centres of two arrays of boxes that broadcast."""
    gaps = first[..., :2] + first[..., 2:] / 2 - (second[..., :2] + second[..., 2:] / 2)
    return np.hypot(gaps[..., 0], gaps[..., 1])


def shape_features(first: np.ndarray, second: np.ndarray) -> dict[str, np.ndarray]:
    changes = -np.abs(np.log(first[..., 2:]) - np.log(second[..., 2:]))
    return {"same_width": changes[..., 0], "same_height": changes[..., 1]}


def is_at_side(boxes: np.ndarray, bounds: Box) -> np.ndarray:
    """Whether each box is where objects come and go."""
    left, width = boxes[..., 0], boxes[..., 2]
    return np.minimum(left, bounds.width - left - width) < _BORDER * width


def same_class(tracks: Sequence[Track], classes: Sequence[str]) -> np.ndarray:
    """Minus one where both have a class and these differ, else zero."""
    own, other = np.array([track.class_id for track in tracks])[:, None], np.array(classes)
    return -1.0 * ((own != other) & (own != "") & (other != ""))
