"""All tracks, and what each of the detector's answers does to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.stripes import Gallery
from kcf_ros.core.fusion import association
from kcf_ros.core.fusion.assignment import assign
from kcf_ros.core.fusion.descriptor import describe
from kcf_ros.core.fusion.detections import Detection, Observation, Shape
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.misses import handle_miss
from kcf_ros.core.fusion.parts import complete, is_part, shape_of
from kcf_ros.core.fusion.reidentification import reidentify
from kcf_ros.core.fusion.track import Phase, Track
from kcf_ros.core.imaging.boxes import Box, covered_shares

_MAX_BYSTANDERS = 200  # Those seen last are remembered.
_MEMORY_SECONDS = 15.0  # An unseen bystander is remembered for this long.
_PRESENT_SECONDS = 2.0  # It is taken to be still there for this long.
_MATCH_LOG_ODDS = 0.0  # A detection is a track's above this.
_PICK_LOG_ODDS = 1.5  # A pick needs more, since following a stranger is the worst error.
_CONTEST_LOG_ODDS = -1.0  # A pair between this and a match leaves the track contested.
_MAX_CUT_SECONDS = 3.0  # A box that stays cut for longer is the object's new shape.
_GROWTH_SECONDS = 3.0  # A track this new may hold only the top of its object.


class Outcome(NamedTuple):
    seen: dict[Track, Observation]  # They are in the detections' order.
    merged: dict[Track, Track]  # It maps new tracks to the older ones that they turned out to be.
    doubtful: set[Track]  # These new tracks may be a target which is in view.


class TrackTable:
    def __init__(self) -> None:
        self.tracks: list[Track] = []

    def bystanders(self, time: float) -> dict[Track, Box]:
        """Return the predicted box of each track that was lately detected and is no target."""
        return {
            track: track.trajectory.at(time).box
            for track in self.tracks
            if not track.target
            and track.reliability.hits
            and time - track.seen_at < _PRESENT_SECONDS
        }

    def add_pick(self, stamped: StampedFrame, box: Box) -> Track:
        """Start a track for an object that the detector hasn't shown."""
        self._forget(stamped.clock)
        (colours,) = describe(stamped, [box])
        track = Track(Observation(Detection(box), box, box, colours), stamped.clock)
        self.tracks.append(track)
        return track

    def update(self, stamped: StampedFrame, detections: Sequence[Detection], view: Box) -> Outcome:
        """Take in an answer. `view` is the part of the frame that the detector sees."""
        self._forget(stamped.clock)
        seen, contested = self._associate(stamped, detections, view)
        missing = [track for track in self.tracks if track not in seen]
        for track in missing:
            if stamped.clock > track.seen_at:
                handle_miss(track, stamped, view, seen, is_contested=track in contested)
        # A bystander that one answer shows and the next doesn't was probably never there.
        missing = [each for each in missing if each.target or each.reliability.hits > 1]
        merged = _merge_returned([*seen], missing, stamped)
        seen = {merged.get(track, track): each for track, each in seen.items()}
        self.tracks = [*seen, *(track for track in missing if track not in seen)]
        if len(seen) > 1:
            for track in seen:
                track.crowded_at = stamped.clock
        doubtful = {new for old, new in contested.items() if old.target and old.is_followed}
        return Outcome(seen, merged, doubtful)

    def _associate(
        self, stamped: StampedFrame, detections: Sequence[Detection], view: Box
    ) -> tuple[dict[Track, Observation], dict[Track, Track]]:
        """Give each detection a track. Also map each contested track to the new one in doubt."""
        active = [track for track in self.tracks if track.phase is not Phase.LOST]
        observations = self._observe(stamped, detections, active, view)
        owners, contested = self._match(stamped, observations, active)
        # A guess would be learnt, so a doubtful match starts a new track too. Re-identification
        # decides when that has more views.
        tracks = [
            owners.get(column) or Track.detected(each, stamped)
            for column, each in enumerate(observations)
        ]
        seen = dict(zip(tracks, observations, strict=True))
        return seen, {track: tracks[column] for track, column in contested.items()}

    def _forget(self, time: float) -> None:
        """Keep the targets, and after them the bystanders who were seen last."""
        others = [
            track
            for track in self.tracks
            if not track.target and track.reliability.hits
            if time - track.seen_at < _MEMORY_SECONDS or track.phase is Phase.SEEN
        ]
        others.sort(key=lambda track: -track.seen_at)
        self.tracks = [*(each for each in self.tracks if each.target), *others[:_MAX_BYSTANDERS]]

    def _observe(
        self,
        stamped: StampedFrame,
        detections: Sequence[Detection],
        active: Sequence[Track],
        view: Box,
    ) -> list[Observation]:
        if not detections:
            return []
        time, measured = stamped.clock, [stamped.to_reference(each.box) for each in detections]
        known = [track for track in active if track.reliability.hits]
        expected = [each.tracked_box(stamped) or each.trajectory.at(time).box for each in known]
        may_grow = [time - track.born_at < _GROWTH_SECONDS for track in known]
        completed = complete(measured, expected, may_grow, view, stamped.bounds)
        boxes = [box for box, _ in completed]
        colours = describe(stamped, boxes)
        clear = (1 - covered_shares(np.array(boxes)).max(axis=1)).tolist()
        observations = []
        for index, (box, row) in enumerate(completed):
            shape = shape_of(measured[index], box)
            if (
                row is not None
                and view.contains(box)
                and time - known[row].sized_at > _MAX_CUT_SECONDS
            ):
                shape = Shape.CHANGED
            whole = box if shape is Shape.CUT else measured[index]
            observations.append(
                Observation(detections[index], box, whole, colours[index], clear[index], shape)
            )
        return observations

    def _match(
        self, stamped: StampedFrame, observations: Sequence[Observation], active: Sequence[Track]
    ) -> tuple[dict[int, Track], dict[Track, int]]:
        """Give observations to their tracks, and return the sure pairs and the doubtful ones."""
        owners: dict[int, Track] = {}
        contested: dict[Track, int] = {}
        if not observations or not active:
            return owners, contested
        # Lost tracks can't match, but they compete by appearance.
        lost = [track for track in self.tracks if track.phase is Phase.LOST]
        means = [track.descriptor.mean for track in (*active, *lost)]
        similarity = Gallery(means).compare([each.colours for each in observations])
        odds = association.match_odds(active, association.Answer(stamped, observations, similarity))
        _rule_out_wholes(odds, active, observations)
        for row, column in assign(odds, _CONTEST_LOG_ODDS).items():
            track = active[row]
            is_guarded = track.is_picked and track.reliability.is_known
            if odds[row, column] > (_PICK_LOG_ODDS if is_guarded else _MATCH_LOG_ODDS):
                owners[column] = track
                track.see(observations[column], stamped, float(similarity[row, column]))
            else:
                contested[track] = column
        return owners, contested


def _merge_returned(
    seen: Sequence[Track], missing: Sequence[Track], stamped: StampedFrame
) -> dict[Track, Track]:
    """Merge each re-identified track into its older one, and return those pairs."""
    # A pick that is in view and was never detected is left for adoption, as it may be a part.
    away = [each for each in missing if each.reliability.hits or not each.tracked_box(stamped)]
    merged = reidentify(seen, away, stamped.bounds)
    for young, old in merged.items():
        old.merge(young)
    return merged


def _rule_out_wholes(
    odds: np.ndarray, tracks: Sequence[Track], observations: Sequence[Observation]
) -> None:
    """A picked part must not grow into the object that it is a part of."""
    for row, track in enumerate(tracks):
        if not track.reliability.hits:
            box = track.trajectory.latest.box
            odds[row, [is_part(box, each.box) for each in observations]] = -np.inf
