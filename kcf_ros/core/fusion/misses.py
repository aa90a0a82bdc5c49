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

_LEAST_IN_VIEW = 0.7  # share of an object that the detector must have in its view to find it
_UNLIKE = 0.4  # fall below its typical likeness from which a box may hold something else
_MISTAKEN = 0.2  # likeness by which a box must suit a bystander better, to be on that one
_OCCLUDED = 0.4  # share of a box that other detections must newly cover, to explain a miss
_GRACE = 0.3  # seconds of misses that any target is allowed
_PICKED_GRACE = 3.0  # those for a picked target, unless a trusted detector misses an unlike box


class _Inspection(NamedTuple):
    """Of a tracker's box that no detection has confirmed."""

    is_like: bool  # the target, as it has looked
    is_mistaken: bool  # It looks clearly more like a bystander who is there.
    is_occluded: bool  # Other detections newly cover much of it.
    is_clear: bool  # No detection touches it.


def judge_miss(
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
        reliability.excuse()
        track.carry_on()
        return
    reliability.note_miss(stamped.clock)
    if not target or not track.is_followed:
        track.hide(Cause.HIDDEN)
        return
    # Among others, a tracker on its own word would soon hold a neighbour.
    is_crowded = reliability.hits > 1 and track.was_in_company(track.seen_at)
    is_known = target.needs_detector or is_crowded or reliability.is_known
    is_trusted = target.needs_detector or is_crowded or reliability.is_reliable
    if not tracked:
        if is_trusted:
            track.hide(Cause.HIDDEN)
        else:
            track.carry_on()
        return
    box = _inspect(track, tracked, stamped, seen)
    is_leaving = is_trusted and not stamped.bounds.contains(tracked)
    is_overdue = is_known and reliability.missed_for > max(_GRACE, reliability.usual_gap)
    is_excused = (box.is_like or not is_trusted) and reliability.missed_for <= _PICKED_GRACE
    if box.is_mistaken:
        track.hide(Cause.MISTAKEN)
        if not is_known:
            track.carry_on()  # Its own search is all that can find it.
    elif is_known and not box.is_like and (box.is_occluded or is_leaving):
        track.hide(Cause.HIDDEN)
    elif is_overdue and is_contested:
        track.hide(Cause.CONTESTED)
    elif is_overdue and (target.needs_detector or not is_excused):
        track.withhold()
    elif track.phase is not Phase.UNCONFIRMED:
        track.carry_on(Phase.CONTESTED if is_contested and is_known else Phase.MISSED)
    if box.is_like and box.is_clear and track.is_followed:
        track.located_at = stamped.clock


def _inspect(
    track: Track, tracked: Box, stamped: StampedFrame, seen: Mapping[Track, Observation]
) -> _Inspection:
    near = {other: each.box for other, each in seen.items() if each.box.iou(tracked)}
    # A track that began since this one was last seen may be the same object, so it is no rival.
    others = [other for other in near if other.born_at <= track.seen_at]
    known = [track.descriptor.recent, *(each.descriptor.mean for each in (track, *others))]
    recent, mean, *rivals = Gallery(known).compare(describe(stamped, [tracked]))[:, 0].tolist()
    covered = max((box.intersection(tracked).area for box in near.values()), default=0)
    return _Inspection(
        is_like=max(recent, mean) > track.descriptor.typical - _UNLIKE,
        is_mistaken=max(rivals, default=0) > mean + _MISTAKEN,
        is_occluded=covered / tracked.area - track.overlap > _OCCLUDED,
        is_clear=not near,
    )


def _is_out_of_view(track: Track, stamped: StampedFrame, view: Box) -> bool:
    """Whether the track is in a part of the frame that the detector doesn't see."""
    box = track.tracked_box(stamped) or track.trajectory.latest.box
    return box.intersection(view).area < _LEAST_IN_VIEW * box.intersection(stamped.bounds).area
