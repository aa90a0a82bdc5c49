"""The crowd protocol: everyone at once, and each of a few people alone, with a late detector."""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.fusion.multi_tracker import MultiTracker
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import State
from kcf_ros.footage.crowd import Crowd
from kcf_ros.offline.crowd_peers import CrowdPeer
from kcf_ros.offline.identity import Answers, identity_f1
from kcf_ros.offline.metrics import WRONG_IOU, mean
from kcf_ros.offline.runs import Contender

CROWD = "crowd"
_MAX_TARGETS = 40  # The tracker that follows everyone may have so many.
_PICKED_PEOPLE = 12  # So many are also picked, each by a tracker of its own.
_HELD_IOU = 0.3  # A box holds its person above this.
_HELD_SHARE = 0.5  # A person who is more visible than this should be held.
_PICKABLE_SHARE = 0.7  # A person is picked once they are more visible than this.


class Schedule(NamedTuple):
    """A schedule says on which frames the detector runs, and how late it answers."""

    rate: float = 3.0  # a second
    delay: float = 0.2  # seconds
    phase: float = 0.0  # share of its period

    def arrivals(self, count: int, frame_rate: float) -> dict[int, list[int]]:
        """Return for each frame the earlier ones whose detections come just before it."""
        ticks = np.arange(self.phase, count * self.rate / frame_rate) * frame_rate / self.rate
        due = defaultdict(list)
        for seen in np.unique(ticks.round().astype(int)).tolist():
            due[seen + max(math.ceil(self.delay * frame_rate - 1e-6), 1)].append(seen)
        return due


SCHEDULE = Schedule()


def play_crowd(
    crowd: Crowd, contender: Contender, schedule: Schedule = SCHEDULE, limit: int | None = None
) -> dict[str, Any]:
    """Score one sequence. Each frame counts as it was answered, with no hindsight."""
    people = crowd.people[crowd.people["frame"] < (limit or math.inf)]
    if not people.size:
        raise ValueError(f"{crowd.name}: nobody is labelled in the first {limit} frames")
    picks = first_sightings(people)
    images = itertools.islice(crowd.footage.frames(), limit)
    if contender.config:
        everyone, *alone = _play_ours(crowd, contender, schedule, images, picks)
    else:
        everyone = _play_peer(crowd, contender.name, images)
        alone = [_one_of(everyone, pick, people) for pick in picks]
    following = [_score_following(*pair, people) for pair in zip(alone, picks, strict=True)]
    return {
        "idf1": identity_f1(everyone, people, crowd.distractors),
        "held": mean([held for held, _ in following]),
        "wrong": mean([wrong for _, wrong in following]),
    }


def score_crowds(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {key: mean([row[key] for row in rows if row[key] is not None]) for key in rows[0]}


def first_sightings(people: np.ndarray) -> list[np.void]:
    """Return the first mostly visible label of each of those who stay longest."""
    visible = np.sort(people[people["visible"] > _PICKABLE_SHARE], order=["frame", "id"])
    stays = Counter(people["id"][np.isin(people["id"], visible["id"])].tolist())
    return [visible[visible["id"] == id][0] for id, _ in stays.most_common(_PICKED_PEOPLE)]


def _detections(crowd: Crowd, number: int) -> list[Detection]:
    rows = crowd.detections[crowd.detections["frame"] == number]
    rows = rows[rows["box"][:, 2:].min(axis=1) >= 1]
    return [Detection(row["box"], float(row["score"]), "person") for row in rows]


def _play_ours(
    crowd: Crowd,
    contender: Contender,
    schedule: Schedule,
    images: Iterable[np.ndarray],
    picks: list[np.void],
) -> list[Answers]:
    """Return the answers of a tracker for everyone, and then of one for each pick."""
    rate, fusion = crowd.footage.rate, contender.fusion
    for_everyone = fusion.override({"max_targets": _MAX_TARGETS, "detector.start": True})
    configs = [for_everyone, *[fusion] * len(picks)]
    trackers = [MultiTracker(contender.config, config) for config in configs]
    starts = [0, *(int(pick["frame"]) for pick in picks)]
    for tracker, pick in zip(trackers[1:], picks, strict=True):
        tracker.pick(pick["box"])
    due = schedule.arrivals(crowd.footage.length or crowd.detections["frame"].max() + 1, rate)
    answers: list[Answers] = [[] for _ in trackers]
    for number, image in enumerate(images):
        frame, late = Frame(image), {seen: _detections(crowd, seen) for seen in due[number]}
        for tracker, start, boxes in zip(trackers, starts, answers, strict=True):
            for seen in filter(start.__le__, late):
                tracker.detect(late[seen], (seen + 1) / rate)
            targets = tracker.update(frame, (number + 1) / rate) if number >= start else []
            boxes.append(
                {
                    each.id: each.result.box
                    for each in targets
                    if each.result.state is not State.LOST
                }
            )
    return answers


def _play_peer(crowd: Crowd, name: str, images: Iterable[np.ndarray]) -> Answers:
    """A peer has no tracker of its own for the frames between, so it gets every frame's at once."""
    peer = CrowdPeer(name, crowd.footage.rate)
    return [peer.update(image, _detections(crowd, number)) for number, image in enumerate(images)]


def _labels_of(pick: np.void, people: np.ndarray) -> dict[int, np.void]:
    """Return the picked person's labels by frame, from the pick on."""
    own = people[(people["id"] == pick["id"]) & (people["frame"] >= pick["frame"])]
    return {int(row["frame"]): row for row in np.sort(own, order="frame")}


def _one_of(everyone: Answers, pick: np.void, people: np.ndarray) -> Answers:
    """Keep only the track that first lies on the person while they could be picked."""
    sightings = (
        {id: box.iou(Box(*label["box"])) for id, box in everyone[number].items()}
        for number, label in _labels_of(pick, people).items()
        if label["visible"] > _PICKABLE_SHARE  # Otherwise it may be of someone in front.
    )
    found = (
        max(overlaps, key=overlaps.__getitem__)
        for overlaps in sightings
        if max(overlaps.values(), default=0) > _HELD_IOU
    )
    chosen = next(found, None)
    return [{id: box for id, box in boxes.items() if id == chosen} for boxes in everyone]


def _score_following(answers: Answers, pick: np.void, people: np.ndarray) -> tuple[float, float]:
    labels = _labels_of(pick, people)
    held, wrong = [], []
    for number in range(pick["frame"], len(answers)):
        label, boxes = labels.get(number), answers[number].values()
        overlaps = [0.0 if label is None else box.iou(Box(*label["box"])) for box in boxes]
        wrong.append(min(overlaps, default=1) < WRONG_IOU)
        if label is not None and label["visible"] > _HELD_SHARE:
            held.append(max(overlaps, default=0) > _HELD_IOU)
    return float(np.mean(held)), float(np.mean(wrong))
