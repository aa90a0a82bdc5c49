"""Fit the association on labelled crowds, and on single targets that stand for a crowd of one.

Each round plays random variants of them with random detectors, and notes the features of each pair
that fusion weighs and whether it was one object. The labels steer the first round. In later ones a
crowd is played by a fit that left it out, so that the models learn from their own mistakes.
"""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import mode
from unittest import mock

from kcf_ros.entry import prepare_process

prepare_process()

import crowd_variants as variants
import numpy as np
from crowd_variants import Scene
from fit_confidence import load, regress, write_models

from kcf_ros import PRESETS, Box, Detection, FusionConfig, MultiTracker
from kcf_ros.core.fusion import association, reidentification, weights
from kcf_ros.core.fusion.assignment import assign
from kcf_ros.core.fusion.association import Answer
from kcf_ros.core.fusion.evidence import Evidence
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.imaging.boxes import overlaps
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.footage.crowd import Crowd, open_crowds
from kcf_ros.footage.sequence import open_dataset
from kcf_ros.footage.staging import Clip
from kcf_ros.offline.crowd import Schedule, play_crowd, score_crowds
from kcf_ros.offline.runs import Contender

Fit = dict[str, dict[str, float]]  # each model's weights, by the names in `weights`
Rows = dict[str, list[dict[str, np.ndarray]]]  # for each model, batches of named columns

_RATES = 1, 2, 3, 3, 3, 5, 5, 10, 30  # of the detector, a second
_DELAYS = 0.03, 0.1, 0.2, 0.35  # seconds
_PLAYS = 6  # of each crowd in a round; half of them have trackers, which cost far more
_MOST_ANSWERS, _MOST_TRACKED = 120, 150  # answers in a play, and frames in one with trackers
_CLIP_FRAMES = 120
_SAME_IOU = 0.4  # from which a detection is of a labelled person
_PARTLY_IOU = 0.25  # from which it isn't plainly of someone else
_CLASS_ERRORS = 0.1  # share of the detections with another class, in the plays that have classes
_SPOILT = 1.5  # seconds on another person, after which a track is past repair
_RIDGE = 4e-3
_STEERING = 5.0  # log odds of a label
_ALONE = ""  # the group of the single targets, which no fit leaves out


class Play:
    """A play is one pass over a scene. It notes the pairs, and who each track really is."""

    def __init__(self, scene: Scene, rows: Rows, fit: Fit | None, random: Random) -> None:
        self._scene, self._rows, self._fit, self._random = scene, rows, fit, random
        self._schedule = Schedule(random.choice(_RATES), random.choice(_DELAYS), random.random())
        self._has_classes = random.random() < 0.2
        self._matched: defaultdict[Track, list[int]] = defaultdict(list)  # persons, in order
        self._persons: dict[Box, int] = {}  # of the present answer's boxes
        self._present, self._bounds = scene.people[:0], Frame(scene.image(0)).bounds

    def run(self, has_trackers: bool) -> None:
        scene, schedule = self._scene, self._schedule
        most = _MOST_TRACKED if has_trackers else round(_MOST_ANSWERS * scene.rate / schedule.rate)
        start = self._random.randrange(max(scene.length - most, 0) + 1)
        numbers = range(start, min(start + most, scene.length))
        due = schedule.arrivals(scene.length, scene.rate)
        if not has_trackers:  # Then neither the delay nor the frames between answers matter.
            due = {seen: [seen] for seen in itertools.chain(*due.values())}
        settings = {"max_targets": 6, "detector.start": has_trackers}
        tracker = MultiTracker(fusion=FusionConfig().override(settings))
        with (
            mock.patch.object(association, "match_odds", self._match),
            mock.patch.object(reidentification, "return_odds", self._return),
            mock.patch.object(Track, "see", self._noting(Track.see)),
            mock.patch.object(Track, "__init__", self._noting(Track.__init__)),
        ):
            for number in numbers:
                if has_trackers or number in due:
                    tracker.update(Frame(scene.image(number)), (number + 1) / scene.rate)
                for seen in filter(start.__le__, due.get(number, ())):
                    tracker.detect(self._answer(seen), (seen + 1) / scene.rate)

    def _answer(self, number: int) -> list[Detection]:
        scene, bounds = self._scene, self._bounds
        is_shown = (scene.people["frame"] == number) & (scene.people["visible"] > variants.HIDDEN)
        self._present = people = scene.people[is_shown]
        rows = scene.detections[scene.detections["frame"] == number]
        boxes = [Box(*box.tolist()).intersection(bounds) for box in rows["box"]]
        shared = overlaps(rows["box"][:, None], people["box"])
        pairs = assign((shared > _SAME_IOU) * shared * (1 + people["visible"]))
        self._persons = {boxes[row]: int(people["id"][column]) for row, column in pairs.items()}
        return [
            Detection(box, score, self._class_of(self._persons.get(box, 0)))
            for box, score in zip(boxes, rows["score"], strict=True)
            if min(box[2:]) >= 1
        ]

    def _class_of(self, person: int) -> str:
        return str((person + (self._random.random() < _CLASS_ERRORS)) % 2 * self._has_classes)

    def _noting(self, method):
        def noted(track, observation, *rest):
            self._matched[track].append(self._person_in(observation.detection.box))
            return method(track, observation, *rest)

        return noted

    def _person_in(self, box: Box) -> int:
        """Zero stands for nobody who is labelled."""
        return next((id for each, id in self._persons.items() if each.iou(box) > 0.99), 0)

    def _persons_of(self, tracks: Sequence[Track]) -> np.ndarray:
        """Return whom each track has mostly had, or zero if that is nobody, or is past."""
        persons = []
        for track in tracks:
            matched = [*filter(None, self._matched[track])]
            is_labelled = 2 * len(matched) > len(self._matched[track])
            latest = matched[-round(_SPOILT * min(self._schedule.rate, self._scene.rate)) :]
            persons.append(mode(matched) if is_labelled and mode(matched) in latest else 0)
        return np.array(persons)

    def _match(self, tracks: Sequence[Track], answer: Answer) -> np.ndarray:
        own = self._persons_of(tracks)[:, None]
        found = np.array([each.box for each in answer.observations])
        other = np.array([self._person_in(each.detection.box) for each in answer.observations])
        shared = (own == self._present["id"]) @ overlaps(self._present["box"][:, None], found)
        # Where a box also holds much of the track's own person, the labels can't say whose it is.
        # Nor can they for someone who is in plain view, but whose labels have ended.
        is_partly = (own != other) & (shared > np.where(other, _SAME_IOU, _PARTLY_IOU))
        is_partly |= (other == 0) & ~np.isin(own, self._present["id"])
        evidence = association.match_evidence(tracks, answer)
        return self._note("MATCH", evidence, own == other, (own > 0) & ~is_partly)

    def _return(self, old: Sequence[Track], young: Sequence[Track], *rest) -> np.ndarray:
        own, other = self._persons_of(old)[:, None], self._persons_of(young)
        evidence = reidentification.return_evidence(old, young, *rest)
        odds = self._note("RETURN", evidence, own == other, (own > 0) & (other > 0))
        # Labels that joined every pair at once would leave no pairs with several views.
        return odds if self._fit or self._random.random() < 0.3 else odds - 2 * _STEERING

    def _note(
        self, model: str, evidence: Evidence, is_same: np.ndarray, is_labelled: np.ndarray
    ) -> np.ndarray:
        """Keep the labelled pairs, and return the odds by which the play goes on."""
        kept = evidence.is_possible & is_labelled
        seconds = 1 / max(min(self._schedule.rate, self._scene.rate), 3)
        columns = {**evidence.features, "bias": 1.0, "is_right": is_same, "seconds": seconds}
        self._rows[model].append(
            {name: np.broadcast_to(values, kept.shape)[kept] for name, values in columns.items()}
        )
        if self._fit:
            return evidence.odds(self._fit[model])
        is_near = evidence.features.get("overlap_over_tracks", 0) > 0.5
        guess = np.where(np.where(is_labelled, is_same, is_near), 1, -1)
        return np.where(evidence.is_possible, _STEERING * guess, -np.inf)


def fit_rows(groups: Mapping[str, Rows], left_out: str | None = None) -> Fit:
    fit, names = {}, [name for name in groups if name != left_out]
    for model in ("MATCH", "RETURN"):
        batches = [each for name in names for each in groups[name][model]]
        *features, is_right, seconds = (
            np.concatenate([batch[name] for batch in batches]) for name in batches[0]
        )
        # A group counts by the root of its size, so that the densest crowd drowns no other.
        sizes = [sum(len(each["seconds"]) for each in groups[name][model]) for name in names]
        parts = np.split(seconds, np.cumsum(sizes)[:-1])
        seconds = np.concatenate([part / np.sqrt(part.sum()) for part in parts])
        rows = {"features": np.transpose(features), "is_right": is_right, "seconds": seconds}
        fit[model] = dict(zip(batches[0], regress(rows, _RIDGE).tolist(), strict=False))
    return fit


def crowd_scenes(scene: Scene, random: Random) -> Iterator[Scene]:
    for index in range(_PLAYS):
        varied = scene.reordered(range(scene.length)[:: random.choice((1, -1))])
        if index % 3 == 1:
            varied = variants.with_passers(varied, random)
        for _ in range(3 * (index % 3 == 2)):
            varied = variants.with_strangers(varied, varied, random)
        yield varied


def lone_scenes(clips: Sequence[Clip], random: Random) -> Iterator[Scene]:
    scenes = [Scene.of_clip(clip, random) for clip in clips]
    for scene, donor in zip(scenes * 2, (scenes[1:] + scenes[:1]) * 2, strict=True):
        scene = variants.with_cut(scene, random) if random.random() < 0.5 else scene
        yield variants.with_strangers(scene, donor, random) if random.random() < 0.6 else scene


def gather(scenes: Mapping[str, Scene], clips: Sequence[Clip], rounds: int) -> dict[str, Rows]:
    groups: dict[str, Rows] = {name: defaultdict(list) for name in (*scenes, _ALONE)}
    for seed in range(rounds):
        random = Random(seed)
        fits = {name: fit_rows(groups, name or None) if seed else None for name in groups}
        for name, scene in scenes.items():
            for index, varied in enumerate(crowd_scenes(scene, random)):
                Play(varied, groups[name], fits[name], random).run(has_trackers=index % 2 == 0)
        for varied in lone_scenes(clips, random):
            Play(varied, groups[_ALONE], fits[_ALONE], random).run(random.random() < 0.15)
        print(f"round {seed + 1} of {rounds}", flush=True)
    return groups


def write(fit: Fit, path: Path) -> None:
    write_models(fit, path, "Written by tools/training/fit_association.py.")


def check(
    crowd: Crowd, images: Sequence[np.ndarray], schedule: Schedule, phases: int
) -> dict[str, float]:
    """Return the crowd scores, averaged over both directions and the detector's phases."""
    if schedule.rate >= crowd.footage.rate:  # Then every frame is detected, at any phase.
        phases = 1
    plays = itertools.product((crowd, variants.backwards(crowd, images)), range(phases))
    contender = Contender("kcf", PRESETS["kcf"])
    return score_crowds(
        [play_crowd(each, contender, schedule._replace(phase=n / phases)) for each, n in plays]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("crowds", type=Path, help="a folder of sequences in MOTChallenge's layout")
    add("datasets", nargs="*", type=Path, help="folders of sequences with one labelled target")
    add("--output", type=Path, default=Path(weights.__file__), help="default: the package's")
    add("--rounds", type=int, default=3)
    add("--check", action="store_true", help="only score each crowd by a fit that left it out")
    add("--phases", type=int, default=2, help="of the detector, for --check")
    arguments = parser.parse_args()
    crowds = open_crowds(arguments.crowds)
    if len(crowds) < 2:
        parser.error(f"{arguments.crowds} holds one crowd; at least two are needed")
    images = {crowd.name: [*crowd.footage.frames()] for crowd in crowds}
    scenes = {crowd.name: Scene.of_crowd(crowd, images[crowd.name]) for crowd in crowds}
    sequences = itertools.chain(*map(open_dataset, arguments.datasets))
    groups = gather(scenes, [load(each, _CLIP_FRAMES) for each in sequences], arguments.rounds)
    if not arguments.check:
        write(fit_rows(groups), arguments.output)
        return
    fits = {crowd.name: fit_rows(groups, crowd.name) for crowd in crowds}
    print("| detector | crowd | wrong | held | IDF1 |\n|---|---|---|---|---|")
    for schedule in (Schedule(), Schedule(10), Schedule(30, 0)):
        rows = {}
        for crowd in crowds:
            with mock.patch.multiple(weights, **fits[crowd.name]):
                rows[crowd.name] = check(crowd, images[crowd.name], schedule, arguments.phases)
        for name, scores in {**rows, "mean": score_crowds([*rows.values()])}.items():
            figures = "{wrong:.3f} | {held:.3f} | {idf1:.3f}".format(**scores)
            print(f"| {schedule.rate:g} Hz | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
