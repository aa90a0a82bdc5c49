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
    STRANGER,
    Evidence,
    best_other,
    distances,
    likeness_lead,
    same_class,
    share_in_frame,
    size_features,
)
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.fusion.trajectory import innovation_spread
from kcf_ros.core.imaging.boxes import Box, overlaps

_PROOF = -0.5  # log odds from which two tracks are one object, if no other pair comes near
_LEAD = 0.5  # log odds by which that pair must beat all its rivals together
_PROOF_OF_PICK = 1.0  # the same for a lost pick, for which nobody else will do
_WATCH = 0.25  # seconds of detections before one is a pick that was lost among others
_YOUTH = 4.0  # seconds for which a track may turn out to be an older one
_HANDOVER = 0.7  # seconds for which two tracks that overlap may both have had one object
_MOST_MISSING, _MOST_YOUNG = 24, 16  # tracks that are compared, which bounds the cost
_MOST_RIVALS = 48  # of the others
_ENOUGH_VIEWS = 6.0  # independent ones; further views of one object repeat the same errors
_WIDEST_SPREAD = 3.0  # box sides; an object that is long gone may be anywhere
_BORDER = 0.25  # box widths within which a box is at the frame's side


def reidentify(seen: Sequence[Track], missing: Sequence[Track], bounds: Box) -> dict[Track, Track]:
    """The older self of each seen track that has one. `missing` has the most important first."""
    since = min((track.located_at for track in missing), default=np.inf) - _HANDOVER
    young = [
        each for each in seen if each.born_at > since and each.seen_at - each.appeared_at < _YOUTH
    ]
    if not young:
        return {}
    young = sorted(young, key=lambda track: -track.born_at)[:_MOST_YOUNG]
    until = young[0].born_at + _HANDOVER
    old = [track for track in missing if track.located_at < until][:_MOST_MISSING]
    if not old:
        return {}
    compared = {*young, *old}
    others = [track for track in (*seen, *missing) if track not in compared][:_MOST_RIVALS]
    odds = return_odds(old, young, others, bounds)
    rivals = np.logaddexp(best_other(odds, -np.inf), best_other(odds.T, -np.inf).T)
    is_best = (odds > _PROOF) & (odds > rivals + _LEAD)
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
        [[(*row[time].box, innovation_spread(row[time])) for time in births] for row in estimates]
    )
    expected, first = table[..., :4], np.array([track.first_box for track in young])
    last = np.array([track.trajectory.latest.box for track in old])[:, None]
    sides = np.sqrt(last[..., 2] * last[..., 3])
    # An object that is out of sight may have gone on, or have stopped.
    gone_on, stopped = distances(expected, first) / sides, distances(last, first) / sides
    spread = np.minimum(table[..., 4] / sides, _WIDEST_SPREAD)
    farness = np.log1p((np.minimum(gone_on, stopped) / spread) ** 2)
    gaps = np.array(births) - np.array([[track.located_at] for track in old])
    features = {
        **_likeness_features(old, young, others),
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
        # If there has only ever been one object, its place says little about who it is.
        "alone_and_far": (not others and len(old) + len(young) == 2) * farness,
    }
    is_in_place = overlaps(expected, first) > 0
    # Anywhere else, it must at least be more like the lost one than a stranger may be.
    is_like = np.maximum(features["likeness"], features["recent_likeness"]) > STRANGER
    return Evidence(features, (gaps > -_HANDOVER * is_in_place) & (is_in_place | is_like))


def _likeness_features(
    old: Sequence[Track], young: Sequence[Track], others: Sequence[Track]
) -> dict[str, np.ndarray]:
    means = [track.descriptor.mean for track in (*old, *young, *others)]
    recent = Gallery([track.descriptor.recent for track in old])
    alike = Gallery(means).compare(means)
    np.fill_diagonal(alike, 0)
    pairs = np.s_[: len(old), len(old) : len(old) + len(young)]
    leads = likeness_lead(alike)
    views = np.array([[min(each.descriptor.views, _ENOUGH_VIEWS) for each in young]])
    weight = np.sqrt(views / _ENOUGH_VIEWS)
    return {
        "likeness": alike[pairs],
        "recent_likeness": recent.compare(means[pairs[1]]),
        "fall": np.minimum(alike[pairs] - [[each.descriptor.typical] for each in old], 0),
        "likeness_over_old": leads[pairs],
        "likeness_over_young": leads.T[pairs],
        # Each view adds its lead to the odds, less the lead that a stranger's view would have.
        "summed_lead": weight * (leads[pairs] + leads.T[pairs]),
        "summed_cost": -weight,
    }


def _may_join(old: Track, young: Track, odds: float) -> bool:
    """A pick needs more proof than other tracks, unless its tracker has never lost it."""
    if not old.is_picked or (old.is_followed and old.target and old.target.has_box):
        return True
    is_watched = young.seen_at - young.appeared_at > _WATCH or not old.was_in_company(old.seen_at)
    return is_watched and odds > _PROOF_OF_PICK


def _is_at_side(boxes: np.ndarray, bounds: Box) -> np.ndarray:
    """Whether each box is where objects come and go."""
    left, width = boxes[..., 0], boxes[..., 2]
    return np.minimum(left, bounds.width - left - width) < _BORDER * width
