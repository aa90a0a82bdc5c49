"""Which new tracks are lost ones that have come back. Nothing here changes a track.

An object that returns is first taken for a new one. Its descriptor sums its views, and after each
answer that sum is weighed against all tracks that were out of sight when it appeared.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kcf_ros.core.fusion import weights
from kcf_ros.core.fusion.association import (
    Evidence,
    best_other,
    distances,
    is_at_side,
    likeness_lead,
    same_class,
    shape_features,
)
from kcf_ros.core.fusion.descriptor import likenesses
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.fusion.trajectory import innovation_spread
from kcf_ros.core.imaging.boxes import Box, overlaps, shared_areas

_PROOF = 1.0  # log odds by which a pair must beat every rival, and the chance of a stranger
_PROOF_OF_TARGET = 2.0  # the same for a target, as a wrong box is worse than none
_PROOF_OF_FOLLOWED = 0.5  # and for one whose tracker never lost it
_YOUTH = 4.0  # seconds for which a track may turn out to be an older one
_MOST_MISSING, _MOST_YOUNG = 24, 16  # tracks that are compared, which bounds the cost
_MOST_RIVALS = 48  # of the others
_ENOUGH_VIEWS = 6.0  # independent ones; further views of one object repeat the same errors
_MOST_VIEWS = 4  # of a young track's gallery
_VELOCITY_MEMORY = 2.0  # seconds unseen over which an object's velocity stops telling who it is
_WIDEST_SPREAD = 3.0  # box sides; an object that is long gone may be anywhere


def reidentify(seen: Sequence[Track], missing: Sequence[Track], bounds: Box) -> dict[Track, Track]:
    """The older self of each seen track that has one. `missing` has the most important first."""
    since = min((track.located_at for track in missing), default=np.inf)
    young = [
        each for each in seen if each.born_at > since and each.seen_at - each.appeared_at < _YOUTH
    ]
    if not young:
        return {}
    young = sorted(young, key=lambda track: -track.born_at)[:_MOST_YOUNG]
    old = [track for track in missing if track.located_at < young[0].born_at][:_MOST_MISSING]
    compared = {*young, *old}
    others = [track for track in (*seen, *missing) if track not in compared][:_MOST_RIVALS]
    odds = return_odds(old, young, others, bounds)
    rivals = np.logaddexp(best_other(odds, -np.inf), best_other(odds.T, -np.inf).T)
    proof = np.array([[_proof(track)] for track in old])
    is_proven = odds - np.logaddexp(rivals, 0) > proof
    return {young[column]: old[row] for row, column in zip(*np.nonzero(is_proven), strict=True)}


def _proof(track: Track) -> float:
    if not track.follower:
        return _PROOF
    return _PROOF_OF_FOLLOWED if track.is_followed and track.follower.has_box else _PROOF_OF_TARGET


def return_odds(
    old: Sequence[Track], young: Sequence[Track], others: Sequence[Track], bounds: Box
) -> np.ndarray:
    return return_evidence(old, young, others, bounds).odds(weights.RETURN)


def return_evidence(
    old: Sequence[Track], young: Sequence[Track], others: Sequence[Track], bounds: Box
) -> Evidence:
    means = [track.descriptor.mean for track in (*old, *young, *others)]
    alike = likenesses(means, means)
    np.fill_diagonal(alike, 0)
    pairs = np.s_[: len(old), len(old) : len(old) + len(young)]
    leads = likeness_lead(alike)
    # Each of the young one's views is compared with the side of the old one that suits it best.
    shown = [view for each in young for view in each.descriptor.gallery.views[-_MOST_VIEWS:]]
    counts = np.array([min(len(each.descriptor.gallery.views), _MOST_VIEWS) for each in young])
    by_view = np.array([each.descriptor.gallery.likenesses(shown) for each in old])
    gallery = np.add.reduceat(by_view, counts.cumsum() - counts, axis=1) / counts
    looks = {
        "likeness": alike[pairs] - 2,
        "likeness_over_old": leads[pairs],
        "likeness_over_young": leads.T[pairs],
        "gallery_likeness": gallery - 2,
        "gallery_over_old": likeness_lead(gallery),
        "plain_unlikeness": np.minimum(
            np.maximum(alike[pairs], gallery) - [[each.descriptor.typical] for each in old], 0
        ),
    }
    views = np.array([[min(each.descriptor.views, _ENOUGH_VIEWS) for each in young]])
    weight = np.sqrt(views / _ENOUGH_VIEWS)

    births = [track.born_at for track in young]
    estimates = [{time: track.trajectory.at(time) for time in {*births}} for track in old]
    table = np.array(
        [[(*row[time].box, innovation_spread(row[time])) for time in births] for row in estimates]
    )
    expected, first = table[..., :4], np.array([track.first_box for track in young])
    last = np.array([track.trajectory.latest.box for track in old])[:, None]
    sides = np.sqrt(last[..., 2] * last[..., 3])
    spread = np.minimum(table[..., 4] / sides, _WIDEST_SPREAD)
    distance = np.minimum(distances(expected, first), distances(last, first)) / sides
    gaps = np.array(births) - np.array([[track.located_at] for track in old])
    before, after = (
        np.array([complex(*each.trajectory.latest.velocity) for each in group])
        for group in (old, young)
    )
    turn = np.abs(before[:, None] - after) / sides
    was_alone = np.array([[not others and len(old) + len(young) == 2]])
    features = {
        **looks,
        "summed_lead": weight * (leads[pairs] + leads.T[pairs] + looks["gallery_over_old"]),
        "recent_likeness": likenesses([track.descriptor.recent for track in old], means[pairs[1]]),
        "overlap": overlaps(expected, first),
        "nearness": -np.log1p((distance / spread) ** 2),
        **shape_features(last, first),
        "same_class": same_class(old, [track.class_id for track in young]),
        "same_door": -1.0 * (is_at_side(last, bounds) != is_at_side(first, bounds)),
        "inside": -1.0 * is_at_side(first, bounds),
        "recency": -np.log1p(np.maximum(gaps, 0)),
        "stayed": shared_areas(expected, np.array(bounds)) / sides**2 - 1,
        "same_velocity": -np.log1p(turn) * np.exp(-np.maximum(gaps, 0) / _VELOCITY_MEMORY),
        "few_rivals": -np.log(np.array([[len(old)]])),
        "alone_and_far": was_alone * np.log1p((distance / spread) ** 2),
    }
    return Evidence(features, gaps > 0)
