"""The odds that a detection is a track's, and the best assignment. Nothing here changes a track."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.stripes import Gallery
from kcf_ros.core.fusion import weights
from kcf_ros.core.fusion.assignment import assign as assign  # The fitting script imports it here.
from kcf_ros.core.fusion.detections import Observation
from kcf_ros.core.fusion.evidence import (
    STRANGER,
    Evidence,
    best_other,
    distances,
    likeness_lead,
    same_class,
    share_in_frame,
    size_features,
)
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.fusion.trajectory import extrapolated, innovation_spread
from kcf_ros.core.imaging.boxes import overlaps

_GATE = 6.0  # standard deviations beyond which a detection that doesn't overlap is no candidate
_HELD_IOU = 0.5  # from which a tracker's box is on a detection
_FAR = -2.5  # the nearness of an unknown rival
_PLAINLY_UNLIKE = 1.0  # fall below a track's typical likeness that no place makes up for


class Answer(NamedTuple):
    """A detector's answer, as the tracks are compared with it."""

    stamped: StampedFrame
    observations: Sequence[Observation]
    likeness: np.ndarray  # by track and observation, of the track's mean


def match_odds(tracks: Sequence[Track], answer: Answer) -> np.ndarray:
    """For the first tracks of those that the answer was compared with."""
    return match_evidence(tracks, answer).odds(weights.MATCH)


def match_evidence(tracks: Sequence[Track], answer: Answer) -> Evidence:
    observations = answer.observations
    found = np.array([each.box for each in observations])
    table = np.array([_expectations(track, answer) for track in tracks])
    moving, stopped, tracked = (table[:, None, start : start + 4] for start in (0, 4, 8))
    tracked_overlap = overlaps(tracked, found)
    overlap = np.max([overlaps(moving, found), overlaps(stopped, found), tracked_overlap], axis=0)
    distance = np.minimum(distances(moving, found), distances(tracked, found)) / table[:, 12:]
    nearness = -np.log1p(distance**2)

    descriptors = [track.descriptor for track in tracks]
    mean, lead = answer.likeness[: len(tracks)], likeness_lead(answer.likeness)[: len(tracks)]
    colours = [each.colours for each in observations]
    best = np.maximum(mean, Gallery([each.recent for each in descriptors]).compare(colours))
    is_like = best > np.array([[each.typical] for each in descriptors]) - _PLAINLY_UNLIKE
    # A tracker that stays certain of a box has seen more than its place, as when a shadow falls.
    is_sure = [
        bool(each.target and each.target.is_certain_since(answer.stamped)) for each in tracks
    ]
    is_like |= np.array(is_sure)[:, None] & (tracked_overlap > _HELD_IOU)

    classes = [each.detection.class_id for each in observations]
    features = {
        "overlap_over_tracks": overlap - best_other(overlap, 0),
        "nearness_over_tracks": nearness - best_other(nearness, _FAR),
        "nearness_over_detections": nearness - best_other(nearness.T, _FAR).T,
        "in_frame": share_in_frame(moving, answer.stamped.bounds) - 1,
        **size_features(tracked, found),
        "same_class": same_class([track.class_id for track in tracks], classes),
        "likeness_over_tracks": lead,
        "likeness_under_tracks": np.minimum(lead, 0),
        "mean_over_detections": likeness_lead(mean.T).T,
        "likeness_over_detections": likeness_lead(best.T).T,
        "seen_last": np.array([[not track.reliability.is_missing] for track in tracks]),
    }
    # Without an overlap, it must at least be more like the track than a stranger may be.
    is_gated = (overlap > 0) | ((distance < _GATE) & (best > STRANGER))
    return Evidence(features, is_like & is_gated)


def _expectations(track: Track, answer: Answer) -> tuple[float, ...]:
    """Three boxes where a track may be, and the spread of the first.

    It may have kept its velocity, or stood still, or be where its tracker has it. The first two go
    by detections alone, as the tracker may have slid onto another.
    """
    last = track.trajectory.detected
    moving = extrapolated(last, answer.stamped.clock)
    tracked = track.tracked_box(answer.stamped) or moving.box
    return *moving.box, *last.box, *tracked, innovation_spread(moving)
