"""Which new tracks are lost ones that have come back. Nothing here changes a track.

An object that returns is first taken for a new one. Its descriptor sums its views, and after each
answer that sum is weighed against all tracks that were out of sight when it appeared.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kcf_ros.core.appearance.stripes import Gallery
from kcf_ros.core.fusion import weights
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
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.fusion.trajectory import innovation_std
from kcf_ros.core.imaging.boxes import Box, overlaps

_JOIN_LOG_ODDS = -0.5  # Two tracks are one object above this, if no other pair comes near.
_MARGIN_LOG_ODDS = 0.5  # That pair must beat its rivals together by this much.
_PICK_LOG_ODDS = 1.0  # A lost pick needs more, since following a stranger is the worst error.
_PICK_SEEN_SECONDS = 0.25  # A pick that was lost in a crowd must be detected for this long.
_YOUNG_SECONDS = 4.0  # A track may turn out to be an older one for this long.
_COEXIST_SECONDS = 0.7  # Two tracks that overlap may both have had one object for this long.
_MAX_MISSING, _MAX_YOUNG, _MAX_RIVALS = 24, 16, 48  # These counts of tracks bound the cost.
_MAX_VIEWS = 6.0  # Further independent views of one object only repeat the same errors.
_MAX_STD_SIDES = 3.0  # It caps the uncertainty of an object that is long gone, in box sides.
_BORDER_WIDTHS = 0.25  # A box is at the frame's side within this share of its width.


def reidentify(seen: Sequence[Track], missing: Sequence[Track], bounds: Box) -> dict[Track, Track]:
    """Map each seen track to the missing one that it is, if any. `missing` is by importance."""
    since = min((track.located_at for track in missing), default=np.inf) - _COEXIST_SECONDS
    young = [
        each
        for each in seen
        if each.born_at > since and each.seen_at - each.appeared_at < _YOUNG_SECONDS
    ]
    if not young:
        return {}
    young = sorted(young, key=lambda track: -track.born_at)[:_MAX_YOUNG]
    until = young[0].born_at + _COEXIST_SECONDS
    old = [track for track in missing if track.located_at < until][:_MAX_MISSING]
    if not old:
        return {}
    compared = {*young, *old}
    others = [track for track in (*seen, *missing) if track not in compared][:_MAX_RIVALS]
    odds = return_odds(old, young, others, bounds)
    rivals = np.logaddexp(best_other(odds, -np.inf), best_other(odds.T, -np.inf).T)
    is_best = (odds > _JOIN_LOG_ODDS) & (odds > rivals + _MARGIN_LOG_ODDS)
    return {
        young[column]: old[row]
        for row, column in zip(*np.nonzero(is_best), strict=True)
        if _may_join(old[row], young[column], odds[row, column])
    }


def return_odds(
    old: Sequence[Track], young: Sequence[Track], others: Sequence[Track], bounds: Box
) -> np.ndarray:
    return return_evidence(old, young, others, bounds).odds(weights.RETURN)


def return_evidence(
    old: Sequence[Track], young: Sequence[Track], others: Sequence[Track], bounds: Box
) -> Evidence:
    births = [track.born_at for track in young]
    estimates = [{time: track.trajectory.at(time) for time in {*births}} for track in old]
    table = np.array(
        [[(*row[time].box, innovation_std(row[time])) for time in births] for row in estimates]
    )
    expected, first = table[..., :4], np.array([track.first_box for track in young])
    last = np.array([track.trajectory.latest.box for track in old])[:, None]
    sides = np.sqrt(last[..., 2] * last[..., 3])
    # An object that is out of sight may have gone on, or have stopped.
    gone_on, stopped = distances(expected, first) / sides, distances(last, first) / sides
    std = np.minimum(table[..., 4] / sides, _MAX_STD_SIDES)
    farness = np.log1p((np.minimum(gone_on, stopped) / std) ** 2)
    gaps = np.array(births) - np.array([[track.located_at] for track in old])
    features = {
        **_similarity_features(old, young, others),
        "nearness": -farness,
        "on_course": -np.log1p(gone_on),
        "in_frame": share_in_frame(expected, bounds) - 1,
        "left_inside": -1.0 * _is_at_side(last, bounds),
        "came_inside": -1.0 * _is_at_side(first, bounds),
        **size_features(last, first),
        "same_class": same_class(
            [each.class_id for each in old], [each.class_id for each in young]
        ),
        "successive": -1.0 * (gaps <= 0),
        "few_rivals": -np.log(np.array([[len(old)]])),
        # If there has only ever been one object, its position says little about who it is.
        "alone_and_far": (not others and len(old) + len(young) == 2) * farness,
    }
    is_in_place = overlaps(expected, first) > 0
    # A track that appears elsewhere must be more similar to the lost one than a stranger may be.
    is_similar = (
        np.maximum(features["similarity"], features["recent_similarity"]) > STRANGER_SIMILARITY
    )
    return Evidence(features, (gaps > -_COEXIST_SECONDS * is_in_place) & (is_in_place | is_similar))


def _similarity_features(
    old: Sequence[Track], young: Sequence[Track], others: Sequence[Track]
) -> dict[str, np.ndarray]:
    means = [track.descriptor.mean for track in (*old, *young, *others)]
    recent = Gallery([track.descriptor.recent for track in old])
    alike = Gallery(means).compare(means)
    np.fill_diagonal(alike, 0)
    pairs = np.s_[: len(old), len(old) : len(old) + len(young)]
    margins = similarity_margin(alike)
    views = np.array([[min(each.descriptor.views, _MAX_VIEWS) for each in young]])
    weight = np.sqrt(views / _MAX_VIEWS)
    return {
        "similarity": alike[pairs],
        "recent_similarity": recent.compare(means[pairs[1]]),
        "fall": np.minimum(alike[pairs] - [[each.descriptor.typical] for each in old], 0),
        "similarity_over_old": margins[pairs],
        "similarity_over_young": margins.T[pairs],
        # Each view adds its margin to the odds, less the margin that a stranger's view would have.
        "summed_lead": weight * (margins[pairs] + margins.T[pairs]),
        "summed_cost": -weight,
    }


def _may_join(old: Track, young: Track, odds: float) -> bool:
    """A pick needs more proof than other tracks, unless its tracker has never lost it."""
    if not old.is_picked or (old.is_followed and old.target and old.target.has_box):
        return True
    is_established = young.seen_at - young.appeared_at > _PICK_SEEN_SECONDS or not old.was_in_crowd(
        old.seen_at
    )
    return is_established and odds > _PICK_LOG_ODDS


def _is_at_side(boxes: np.ndarray, bounds: Box) -> np.ndarray:
    """Tell whether each box is where objects come and go."""
    left, width = boxes[..., 0], boxes[..., 2]
    return np.minimum(left, bounds.width - left - width) < _BORDER_WIDTHS * width
