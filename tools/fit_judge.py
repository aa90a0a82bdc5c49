"""Fit the judge's weights on labelled footage, and write kcf_ros/core/presence/weights.py.

Each round plays random events with the weights so far, and notes the evidence for every box that
the judge saw and whether it was on the target. So the judge learns from its own mistakes.
"""

import argparse
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest import mock

from kcf_ros.entry import prepare_process

prepare_process()

import numpy as np
from judge_episodes import EPISODES
from scipy.optimize import minimize
from scipy.special import expit

from kcf_ros import Box, State, Tracker
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.presence import weights
from kcf_ros.core.presence.judge import EVIDENCE, HABITUAL, Judge, Verdict
from kcf_ros.core.presence.rules import RULES
from kcf_ros.footage.crowd import Crowd, open_crowds
from kcf_ros.footage.sequence import Sequence, open_dataset
from kcf_ros.footage.staging import Clip, Shot
from kcf_ros.offline.crowd import first_sightings
from kcf_ros.offline.workers import parallel_map

PRESETS = ("kcf", "kcf", "robust", "fast")
RIDGE = 3e-4
ROW = np.dtype(
    [
        ("evidence", float, len(EVIDENCE)),
        ("chance", float),
        ("is_right", bool),
        ("is_reported", bool),
        ("seconds", float),
    ]
)


class Fit(NamedTuple):
    weights: np.ndarray
    bias: float
    first_usual: np.ndarray


Source = Callable[[], Clip]


def watch(preset: str, shots: Iterable[Shot], is_teaching: bool) -> Iterator[tuple]:
    """A row for each verdict of one run whose box is clearly right or clearly wrong."""
    verdicts: list[Verdict] = []
    assess, tracker, before, wrong_for = Judge.assess, Tracker(preset), None, 0.0

    def note(*arguments: object) -> Verdict:
        verdicts.append(assess(*arguments))
        return verdicts[-1]

    with mock.patch.object(Judge, "assess", note):
        for stamp, image, label, shown in shots:
            if before is None:
                tracker.init(image, label, before := stamp)
                continue
            verdicts.clear()
            result = tracker.update(image, stamp)
            if not verdicts:
                continue
            seconds, before = stamp - before, stamp
            for verdict in verdicts:
                overlap = verdict.location.box.iou(label) if shown > 0.4 else 0.0
                is_right = overlap > 0.3 and shown > 0.65
                is_reported = result.state is State.TRACKING and verdict.chance == result.confidence
                if verdict.chance and verdict.look and (is_right or overlap < 0.12):
                    yield verdict.evidence, verdict.chance, is_right, is_reported, seconds
            if result.confidence >= RULES.sure:
                is_right = shown > 0.2 and result.box.iou(label) > 0.2
                wrong_for = 0.0 if is_right else wrong_for + seconds
            if is_teaching and wrong_for > 3 * RULES.keep_interval:
                return  # its memory now holds something else, so the evidence means nothing


def play(job: tuple[Source, Source, str], fit: Fit, is_teaching: bool) -> np.ndarray:
    source, other, seed = job
    Judge.weights, Judge.bias, Judge.first_usual = fit
    random, clips = Random(seed), (source(), other())
    runs = (
        watch(random.choice(PRESETS), episode(random, *clips), is_teaching) for episode in EPISODES
    )
    return np.array([*itertools.chain(*runs)], ROW)


def gather(sources: list[Source], fit: Fit, seed: int, is_teaching: bool = True) -> np.ndarray:
    """One round: every kind of episode on every source."""
    random, count = Random(seed), len(sources)
    jobs = [
        (source, sources[(index + random.randrange(2, count - 1)) % count], f"{seed} {index}")
        for index, source in enumerate(sources)
    ]
    with parallel_map(partial(play, fit=fit, is_teaching=is_teaching), jobs) as rows:
        return np.concatenate([*rows])


def regress(rows: np.ndarray) -> Fit:
    """Logistic regression in which each second of footage counts equally."""
    evidence, share = rows["evidence"], rows["seconds"] / rows["seconds"].sum()
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0) + 1e-6
    scaled, is_right = (evidence - mean) / spread, rows["is_right"]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, logits = values[:-1], scaled @ values[:-1] + values[-1]
        errors = share * (expit(logits) - is_right)
        cost = share @ np.logaddexp(0, np.where(is_right, -logits, logits))
        return cost + RIDGE / 2 * slopes @ slopes, np.r_[
            errors @ scaled + RIDGE * slopes, errors.sum()
        ]

    # No weight may be negative: with few sequences, it would be fitted to one of them.
    bounds = [(0, None)] * len(EVIDENCE) + [(None, None)]
    values = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    slopes = values[:-1] / spread
    usual = np.median(rows["evidence"][is_right & rows["is_reported"], : len(HABITUAL)], axis=0)
    return Fit(slopes, values[-1] - slopes @ mean, usual)


def train(sources: list[Source], rounds: int) -> Fit:
    fit, rows = Fit(Judge.weights, Judge.bias, Judge.first_usual), []
    for seed in range(rounds):
        rows.append(gather(sources, fit, seed))
        fit = regress(np.concatenate(rows))
    return fit


def write(fit: Fit) -> None:
    def table(names: tuple[str, ...], values: np.ndarray) -> str:
        pairs = zip(names, values.round(3).tolist(), strict=True)
        return "{\n" + "".join(f'    "{name}": {value},\n' for name, value in pairs if value) + "}"

    Path(weights.__file__).write_text(
        '"""The judge\'s weights, written by tools/fit_judge.py. Those left out are zero."""\n\n'
        f"BIAS = {fit.bias:.3f}\nWEIGHTS = {table(EVIDENCE, fit.weights)}\n"
        "# What is usual before a track has a history of its own.\n"
        f"FIRST_USUAL = {table(HABITUAL, fit.first_usual)}\n"
    )


def calibration(sources: list[Source], rounds: int) -> str:
    """Fit on every other source and play the rest, both ways round."""
    halves = sources[::2], sources[1::2]
    fits = [train(half, rounds) for half in halves]
    rows = np.concatenate(
        [gather(half, fit, rounds, False) for half, fit in zip(halves[::-1], fits, strict=True)]
    )
    lines = ["| confidence | seconds | mean confidence | on the target |", "|---|---|---|---|"]
    for low, high in itertools.pairwise((0, 0.2, 0.5, 0.8, 0.9, 0.97, 0.99, 1)):
        part = rows[(rows["chance"] > low) & (rows["chance"] <= high)]
        said, was = (
            np.average(part[name], weights=part["seconds"]) for name in ("chance", "is_right")
        )
        lines.append(f"| {low} to {high} | {part['seconds'].sum():.0f} | {said:.3f} | {was:.3f} |")
    return "\n".join(lines)


def load(sequence: Sequence, limit: int) -> Clip:
    frames = [*map(Frame, itertools.islice(sequence.frames(), limit))]
    frames = [frame.sample(frame.bounds, frame.width, frame.height) for frame in frames]
    return Clip(frames, sequence.labels[:limit], sequence.rate)


def load_person(crowd: Crowd, id: int) -> Clip:
    """One person's part of a crowd. They count as absent while they are mostly hidden."""
    frames = [*crowd.footage.frames()]
    own = crowd.people[(crowd.people["id"] == id) & (crowd.people["visible"] > 0.3)]
    labels = np.full((len(frames), 4), np.nan)
    bounds = Box(0, 0, *frames[0].shape[1::-1])
    labels[own["frame"]] = [Box(*box).intersection(bounds) for box in own["box"]]
    labels[~(labels[:, 2:].min(axis=1) > 4)] = np.nan
    return Clip(frames, labels, crowd.footage.rate)


def people(crowds: Iterable[Crowd]) -> list[Source]:
    return [
        partial(load_person, crowd, pick["id"])
        for crowd in crowds
        for pick in first_sightings(crowd.people)[:3]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Path, help="folders of labelled sequences")
    parser.add_argument("--crowds", type=Path, help="a folder in MOTChallenge's layout")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--frames", type=int, default=1400, help="the most of each sequence")
    parser.add_argument("--check", action="store_true", help="only print the calibration")
    arguments = parser.parse_args()
    sequences = itertools.chain(*map(open_dataset, arguments.datasets))
    sources = [partial(load, sequence, arguments.frames) for sequence in sequences]
    sources += people(open_crowds(arguments.crowds)) if arguments.crowds else []
    if len(sources) < 8:
        parser.error(f"the datasets hold {len(sources)} sequences; at least 8 are needed")
    if arguments.check:
        print(calibration(sources, arguments.rounds))
    else:
        write(train(sources, arguments.rounds))


if __name__ == "__main__":
    main()
