"""The log odds that a detection is a track's. Nothing here changes a track."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.stripes import Gallery
from kcf_ros.core.fusion import weights
from kcf_ros.core.fusion.detections import Observation
from kcf_ros.core.fusion.evidence import (
    STRANGER_SIMILARITY,
    Evidence,
    best_other,
    distances,
    same_class,
    share_in_frame,
    similarity_margin,
    size_features,
)
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.fusion.trajectory import extrapolated, innovation_std
from kcf_ros.core.imaging.boxes import overlaps

_GATE_STDS = 6.0  # A detection that is farther from a track is a candidate only if they overlap.
_ON_DETECTION_IOU = 0.5  # A tracker's box is on a detection above this.
_STRANGER_NEARNESS = -2.5  # An unknown rival, which there may always be, counts as this near.
_MAX_SIMILARITY_DROP = 1.0  # No position makes up for a larger drop below the typical similarity.


class Answer(NamedTuple):
    """An answer holds one frame's detections, ready to be compared with the tracks."""

    stamped: StampedFrame
    observations: Sequence[Observation]
    similarity: np.ndarray  # It compares each track's mean colours with each observation.


def match_odds(tracks: Sequence[Track], answer: Answer) -> np.ndarray:
    """Return log odds by track and observation. `tracks` are the first rows of the answer's."""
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
    mean, margin = (
        answer.similarity[: len(tracks)],
        similarity_margin(answer.similarity)[: len(tracks)],
    )
    colours = [each.colours for each in observations]
    best = np.maximum(mean, Gallery([each.recent for each in descriptors]).compare(colours))
    is_similar = best > np.array([[each.typical] for each in descriptors]) - _MAX_SIMILARITY_DROP
    # A tracker that stays certain of a box overrules its colours, as when a shadow falls.
    is_certain = [
        bool(each.target and each.target.is_certain_since(answer.stamped)) for each in tracks
    ]
    is_similar |= np.array(is_certain)[:, None] & (tracked_overlap > _ON_DETECTION_IOU)

    classes = [each.detection.class_id for each in observations]
    features = {
        "overlap_over_tracks": overlap - best_other(overlap, 0),
        "nearness_over_tracks": nearness - best_other(nearness, _STRANGER_NEARNESS),
        "nearness_over_detections": nearness - best_other(nearness.T, _STRANGER_NEARNESS).T,
        "in_frame": share_in_frame(moving, answer.stamped.bounds) - 1,
        **size_features(tracked, found),
        "same_class": same_class([track.class_id for track in tracks], classes),
        "similarity_over_tracks": margin,
        "similarity_under_tracks": np.minimum(margin, 0),
        "mean_over_detections": similarity_margin(mean.T).T,
        "similarity_over_detections": similarity_margin(best.T).T,
        "seen_last": np.array([[not track.reliability.is_missing] for track in tracks]),
    }
    # A detection without an overlap must be more similar to the track than a stranger may be.
    is_gated = (overlap > 0) | ((distance < _GATE_STDS) & (best > STRANGER_SIMILARITY))
    return Evidence(features, is_similar & is_gated)


def _expectations(track: Track, answer: Answer) -> tuple[float, ...]:
    """Return three boxes where a track may be, and the standard deviation of the first.

    It may have kept its velocity, or stood still, or be where its tracker has it. The first two go
    by detections alone, as the tracker may have slid onto another.
    """
    last = track.trajectory.detected
    moving = extrapolated(last, answer.stamped.clock)
    tracked = track.tracked_box(answer.stamped) or moving.box
    return *moving.box, *last.box, *tracked, innovation_std(moving)
