"""What it means for a track that an answer has no sure detection of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from kcf_ros.core.appearance.stripes import Gallery
from kcf_ros.core.fusion.descriptor import describe
from kcf_ros.core.fusion.detections import Observation
from kcf_ros.core.fusion.events import Cause
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.track import Phase, Track
from kcf_ros.core.imaging.boxes import Box

_MIN_SHARE_IN_VIEW = 0.7  # The detector must see this much of an object to find it.
_CHANGED_DROP = 0.4  # A box this far below the typical similarity may hold something else.
_MISTAKEN_MARGIN = 0.2  # A box is on a bystander if it is this much more similar to that one.
_OCCLUDED_SHARE = 0.4  # Other detections explain a miss if they newly cover this much of a box.
_GRACE_SECONDS = 0.3  # The detector may miss any target for this long.
_PICKED_GRACE_SECONDS = (
    3.0  # A pick gets this long, unless a trusted detector misses a changed box.
)


class _BoxCheck(NamedTuple):
    """It describes a tracker's box that no detection has confirmed."""

    is_similar: bool  # Its colours are still the target's.
    is_mistaken: bool  # It is clearly more similar to a bystander who is there.
    is_occluded: bool  # Other detections newly cover much of it.
    is_clear: bool  # No detection touches it.


def handle_miss(
    track: Track,
    stamped: StampedFrame,
    view: Box,
    seen: Mapping[Track, Observation],
    *,
    is_contested: bool,
) -> None:
    """Move a track on to its next phase. `view` is the part of the frame that the detector sees."""
    target, reliability, tracked = track.target, track.reliability, track.tracked_box(stamped)
    if target and track.is_followed and _is_out_of_view(track, stamped, view):
        reliability.clear_gap()
        track.mark_missed()
        return
    reliability.note_miss(stamped.clock)
    if not target or not track.is_followed:
        track.hide(Cause.HIDDEN)
        return
    # In a crowd, a tracker that nothing confirms would soon drift onto a neighbour.
    is_crowded = reliability.hits > 1 and track.was_in_crowd(track.seen_at)
    is_known = target.needs_detector or is_crowded or reliability.is_known
    is_trusted = target.needs_detector or is_crowded or reliability.is_reliable
    if not tracked:
        if is_trusted:
            track.hide(Cause.HIDDEN)
        else:
            track.mark_missed()
        return
    box = _check_box(track, tracked, stamped, seen)
    is_leaving = is_trusted and not stamped.bounds.contains(tracked)
    is_overdue = is_known and reliability.missed_for > max(_GRACE_SECONDS, reliability.usual_gap)
    is_excused = (
        box.is_similar or not is_trusted
    ) and reliability.missed_for <= _PICKED_GRACE_SECONDS
    if box.is_mistaken:
        track.hide(Cause.MISTAKEN)
        if not is_known:
            track.mark_missed()  # Its own search is all that can find it.
    elif is_known and not box.is_similar and (box.is_occluded or is_leaving):
        track.hide(Cause.HIDDEN)
    elif is_overdue and is_contested:
        track.hide(Cause.CONTESTED)
    elif is_overdue and (target.needs_detector or not is_excused):
        track.mark_unconfirmed()
    elif track.phase is not Phase.UNCONFIRMED:
        track.mark_missed(is_contested=is_contested and is_known)
    if box.is_similar and box.is_clear and track.is_followed:
        track.located_at = stamped.clock


def _check_box(
    track: Track, tracked: Box, stamped: StampedFrame, seen: Mapping[Track, Observation]
) -> _BoxCheck:
    near = {other: each.box for other, each in seen.items() if each.box.iou(tracked)}
    # A track that began since this one was last seen may be the same object, so it is no rival.
    others = [other for other in near if other.born_at <= track.seen_at]
    known = [track.descriptor.recent, *(each.descriptor.mean for each in (track, *others))]
    recent, mean, *rivals = Gallery(known).compare(describe(stamped, [tracked]))[:, 0].tolist()
    covered = max((box.intersection(tracked).area for box in near.values()), default=0)
    return _BoxCheck(
        is_similar=max(recent, mean) > track.descriptor.typical - _CHANGED_DROP,
        is_mistaken=max(rivals, default=0) > mean + _MISTAKEN_MARGIN,
        is_occluded=covered / tracked.area - track.overlap > _OCCLUDED_SHARE,
        is_clear=not near,
    )


def _is_out_of_view(track: Track, stamped: StampedFrame, view: Box) -> bool:
    """Tell whether the track is in a part of the frame that the detector doesn't see."""
    box = track.tracked_box(stamped) or track.trajectory.latest.box
    return box.intersection(view).area < _MIN_SHARE_IN_VIEW * box.intersection(stamped.bounds).area
