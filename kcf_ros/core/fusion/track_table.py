"""All tracks, and what each of the detector's answers does to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.stripes import Gallery
from kcf_ros.core.fusion import association
from kcf_ros.core.fusion.descriptor import describe
from kcf_ros.core.fusion.detections import Detection, Observation, Shape
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.fusion.misses import judge_miss
from kcf_ros.core.fusion.parts import complete, is_part, shape_of
from kcf_ros.core.fusion.reidentification import reidentify
from kcf_ros.core.fusion.track import Phase, Track
from kcf_ros.core.imaging.boxes import Box, covered_shares

_MAX_BYSTANDERS = 200  # Those seen last are remembered.
_MEMORY = 15.0  # seconds for which an unseen bystander is remembered
_PRESENT = 2.0  # seconds for which an unseen bystander is taken to be there
_SURE = 0.0  # log odds from which a detection is a track's
_SURE_OF_PICK = 1.5  # the same for a pick, for which nobody else will do
_POSSIBLE = -1.0  # and from which it might be
_LONGEST_CUT = 3.0  # seconds after which a cut box is the object's new shape


class Outcome(NamedTuple):
    seen: dict[Track, Observation]  # in the detections' order
    absorbed: dict[Track, Track]  # tracks that turned out to be older ones, with those
    doubtful: set[Track]  # new tracks that may be a target which is in view


class TrackTable:
    def __init__(self) -> None:
        self.tracks: list[Track] = []

    def bystanders(self, time: float) -> dict[Track, Box]:
        """Those that were lately detected and are no targets, and where they should be."""
        return {
            track: track.trajectory.at(time).box
            for track in self.tracks
            if not track.target and track.reliability.hits and time - track.seen_at < _PRESENT
        }

    def add_pick(self, stamped: StampedFrame, box: Box) -> Track:
        """A track for an object that the detector hasn't shown."""
        self._forget(stamped.clock)
        (colours,) = describe(stamped, [box])
        track = Track(Observation(Detection(box), box, box, colours), stamped.clock)
        self.tracks.append(track)
        return track

    def update(self, stamped: StampedFrame, detections: Sequence[Detection], view: Box) -> Outcome:
        """Take in an answer. `view` is the part of the frame that the detector sees."""
        self._forget(stamped.clock)
        active = [track for track in self.tracks if track.phase is not Phase.LOST]
        observations = self._observe(stamped, detections, active, view)
        owners, claims = self._match(stamped, observations, active)
        # A guess would be learnt, so a doubtful match starts a new track too. Re-identification
        # decides when that has more views.
        for column, observation in enumerate(observations):
            owners[column] = owners.get(column) or Track.detected(observation, stamped)
        seen = {owners[column]: each for column, each in enumerate(observations)}
        missing = [track for track in self.tracks if track not in seen]
        for track in missing:
            if stamped.clock > track.seen_at:
                judge_miss(track, stamped, view, seen, is_contested=track in claims)
        # A bystander that one answer shows and the next doesn't was probably never there.
        missing = [each for each in missing if each.target or each.reliability.hits > 1]
        # A pick that is in view and was never detected is for adoption: it may be a part.
        away = [each for each in missing if each.reliability.hits or not each.tracked_box(stamped)]
        absorbed = reidentify([*seen], away, stamped.bounds)
        for young, old in absorbed.items():
            old.absorb(young)
        seen = {absorbed.get(track, track): each for track, each in seen.items()}
        self.tracks = [*seen, *(track for track in missing if track not in seen)]
        if len(seen) > 1:
            for track in seen:
                track.company_at = stamped.clock
        doubtful = {
            owners[column] for each, column in claims.items() if each.target and each.is_followed
        }
        return Outcome(seen, absorbed, doubtful)

    def _forget(self, time: float) -> None:
        """It leaves the targets first, and then the bystanders who were seen last."""
        others = [
            track
            for track in self.tracks
            if not track.target and track.reliability.hits
            if time - track.seen_at < _MEMORY or track.phase is Phase.SEEN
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
        may_grow = [time - track.born_at < _LONGEST_CUT for track in known]
        completed = complete(measured, expected, may_grow, view, stamped.bounds)
        boxes = [box for box, _ in completed]
        colours = describe(stamped, boxes)
        clear = (1 - covered_shares(np.array(boxes)).max(axis=1)).tolist()
        observations = []
        for index, (box, row) in enumerate(completed):
            shape = shape_of(measured[index], box)
            if row is not None and view.contains(box) and time - known[row].sized_at > _LONGEST_CUT:
                shape = Shape.CHANGED
            whole = box if shape is Shape.CUT else measured[index]
            observations.append(
                Observation(detections[index], box, whole, colours[index], clear[index], shape)
            )
        return observations

    def _match(
        self, stamped: StampedFrame, observations: Sequence[Observation], active: Sequence[Track]
    ) -> tuple[dict[int, Track], dict[Track, int]]:
        """Give observations to their tracks. Returns the sure pairs, and the doubtful ones."""
        owners: dict[int, Track] = {}
        claims: dict[Track, int] = {}
        if not observations or not active:
            return owners, claims
        # The lost can't match, but they are rivals in looks.
        lost = [track for track in self.tracks if track.phase is Phase.LOST]
        means = [track.descriptor.mean for track in (*active, *lost)]
        likeness = Gallery(means).compare([each.colours for each in observations])
        odds = association.match_odds(active, association.Answer(stamped, observations, likeness))
        _rule_out_wholes(odds, active, observations)
        for row, column in association.assign(odds, _POSSIBLE).items():
            track = active[row]
            is_guarded = track.is_picked and track.reliability.is_known
            if odds[row, column] > (_SURE_OF_PICK if is_guarded else _SURE):
                owners[column] = track
                track.see(observations[column], stamped, float(likeness[row, column]))
            else:
                claims[track] = column
        return owners, claims


def _rule_out_wholes(
    odds: np.ndarray, tracks: Sequence[Track], observations: Sequence[Observation]
) -> None:
    """A picked part must not grow into the object that it is a part of."""
    for row, track in enumerate(tracks):
        if not track.reliability.hits:
            box = track.trajectory.latest.box
            odds[row, [is_part(box, each.box) for each in observations]] = -np.inf
