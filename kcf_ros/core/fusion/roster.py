"""Everyone whom the detector has lately seen, and what each of its answers says of them."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.stripes import Colours
from kcf_ros.core.fusion.association import associate, score
from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.fusion.history import Moment
from kcf_ros.core.fusion.rules import RULES
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.imaging.boxes import Box, covered_shares, overlaps

MAX_TRACKS = 200  # those seen last are remembered


class Roll(NamedTuple):
    """What came of an answer."""

    seen: dict[Track, Detection]  # in the detections' order
    contested: set[Track]  # targets that can't be told from another track
    absorbed: set[Track]  # tracks that turned out to be a lost target


class Roster:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._bounds = Box(0, 0, 1, 1)  # of the frames that the tracks' boxes refer to

    def present(self, moment: Moment) -> dict[Track, Box]:
        """Those who were lately seen, and where they should be."""
        self._fit(moment)
        clock = moment.clock
        return {
            track: track.expected(clock)
            for track in self._tracks
            if track.unseen(clock) < RULES.silence
        }

    def is_another(self, track: Track, box: Box, moment: Moment) -> bool:
        """Whether a box that should hold a track looks clearly more like someone who is there."""
        near = [
            other
            for other, place in self.present(moment).items()
            if other is not track and place.iou(box)
        ]
        if not near:
            return False
        colours = Colours.of_boxes(moment.frame, [box])
        own, *others = (each.identity.likenesses(colours).item() for each in (track, *near))
        return RULES.weight * (max(others) - own) > RULES.margin

    def enrol(self, moment: Moment, box: Box, class_id: str, targets: Collection[Track]) -> Track:
        """A track for a picked box. It replaces that of a bystander there, or the two would vie."""
        there = {
            track
            for track, place in self.present(moment).items()
            if place.iou(box) > RULES.slack * 2
        }
        (colours,) = Colours.of_boxes(moment.frame, [box])
        track = Track(box, colours, moment.clock)
        track.see(box, class_id, moment.clock)
        others = [each for each in self._tracks if each not in there]
        self._tracks = [track, *targets, *_remembered(others, targets, moment.clock)]
        return track

    def forget(self, track: Track) -> None:
        self._tracks = [each for each in self._tracks if each is not track]

    def call(
        self,
        moment: Moment,
        detections: Sequence[Detection],
        sightings: Mapping[Track, Box | None],
    ) -> Roll:
        """Take in an answer. `sightings` has each target's box on that frame, if it was sure."""
        self._fit(moment)
        clock = moment.clock
        self._tracks = tracks = [*sightings, *_remembered(self._tracks, sightings, clock)]
        if not detections:
            return Roll({}, set(), set())
        boxes, classes = (
            np.array([each.box for each in detections]),
            [each.class_id for each in detections],
        )
        colours = Colours.of_boxes(moment.frame, [each.box for each in detections])
        scores = np.zeros((len(tracks), len(boxes)))
        for row, track in enumerate(tracks):
            sighting, likenesses = sightings.get(track), track.identity.likenesses(colours)
            scores[row] = score(track.expectation(clock, sighting), boxes, likenesses, classes)
            if sighting:
                elsewhere = (overlaps(np.array(sighting), boxes) == 0) & (scores[row] > 0)
                if elsewhere.any() and _holds(track, sighting, moment, likenesses[elsewhere].max()):
                    scores[row, elsewhere] = 0
                    track.note_double(clock)
        # The lost need good evidence. Until they have it, a detection is someone new.
        lost = {
            row
            for row, track in enumerate(tracks)
            if not sightings.get(track)
            and (track in sightings or track.unseen(clock) > RULES.grace)
        }
        pairs, guesses = associate(scores, {*lost, *range(len(sightings))})
        least = [RULES.proof * (track in sightings) for track in tracks]
        owners = {
            column: tracks[row]
            for row, column in pairs.items()
            if row not in lost or (row not in guesses and scores[row, column] > least[row])
        }
        contested = {tracks[row] for row in guesses - lost}
        seen = {}
        for column, shares in enumerate(covered_shares(boxes)):
            detection, view = detections[column], colours[column]
            if column not in owners:
                owners[column] = Track(detection.box, view, clock)
                self._tracks.append(owners[column])
            if (track := owners[column]) in contested:
                continue  # a guess either way would be learnt
            seen[track] = detection
            track.see(detection.box, detection.class_id, clock)
            apart = [colours[other] for other in np.flatnonzero(shares == 0) if other != column]
            if apart:
                track.note_company(float(track.identity.likenesses(apart).max()), clock)
            if shares.max() < RULES.slack:
                track.learn(view, clock)
        elders = self._reunite(seen, sightings)
        return Roll(
            {elders.get(track, track): each for track, each in seen.items()}, contested, {*elders}
        )

    def _reunite(self, seen: Collection[Track], targets: Collection[Track]) -> dict[Track, Track]:
        """A target that came back in doubtful shape was taken for someone new, but evidence grows.

        Only tracks that were never seen together can be one. Returns the elder of each that is.
        """
        since = min(
            (track.motion.seen_at for track in targets if track not in seen), default=np.inf
        )
        young = [track for track in seen if track.first.seen_at > since]
        if not young:
            return {}
        lost = [track for track in self._tracks if track not in seen]
        scores = np.array([[_kinship(old, new) for new in young] for old in lost])
        pairs, guesses = associate(scores, range(len(lost)))
        elders = {
            young[column]: lost[row]
            for row, column in pairs.items()
            if lost[row] in targets and row not in guesses and scores[row, column] > RULES.proof
        }
        for new, old in elders.items():
            old.absorb(new)
            self.forget(new)
        return elders

    def _fit(self, moment: Moment) -> None:
        bounds = moment.frame.bounds
        if bounds != self._bounds:
            for track in self._tracks:
                track.zoom(bounds.width / self._bounds.width, bounds.height / self._bounds.height)
            self._bounds = bounds


def _remembered(tracks: Sequence[Track], targets: Collection[Track], clock: float) -> list[Track]:
    """The bystanders who are worth keeping, the last seen first."""
    others = [each for each in tracks if each not in targets and each.unseen(clock) < RULES.memory]
    return sorted(others, key=lambda track: track.unseen(clock))[:MAX_TRACKS]


def _holds(track: Track, box: Box, moment: Moment, likeness: float) -> bool:
    """Whether a tracked box is about as like its track as a detection, which is then a double."""
    own = track.identity.likenesses(Colours.of_boxes(moment.frame, [box])).item()
    return RULES.weight * (likeness - own) < RULES.margin


def _kinship(old: Track, new: Track) -> float:
    """By where the new one first appeared, and by the best of all that it has shown since."""
    box, born_at, *_ = new.first
    if born_at <= old.unique_since:
        return 0.0
    likenesses = np.sort(old.identity.likenesses(new.identity.views))
    best = likenesses[len(likenesses) // 2 :]  # the others may show another side of it
    # Views of one thing are far from independent, so trust grows slowly with their count.
    expectation, trust = old.expectation(born_at), math.sqrt(math.sqrt(len(likenesses)))
    return score(
        expectation, np.array([box]), best.mean(keepdims=True), [new.class_id], trust
    ).item()
