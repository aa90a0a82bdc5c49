"""Fit the confidence on labelled footage that the network was not trained on.

It starts from zero weights. Each round plays random events, and notes the features of each box that
was assessed and whether it was on the target. The labels steer the first round, and the weights so
far each later one, so that the models learn from their own mistakes.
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
from episodes import EPISODES
from scipy.optimize import minimize
from scipy.special import expit

from kcf_ros import Box, State, Tracker
from kcf_ros.core.appearance import network
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.presence import weights
from kcf_ros.core.presence.confidence import FEATURES, Assessment, Confidence
from kcf_ros.footage.sequence import Sequence, open_dataset
from kcf_ros.footage.staging import Clip, Shot
from kcf_ros.offline.workers import parallel_map

PRESETS = ("kcf", "kcf", "robust", "fast")
_RIDGE = 2e-3
_SPOILT = 1.0  # seconds on a wrong thing, after which the keyframes show it and mean nothing
ROW = np.dtype(
    [
        ("features", float, len(FEATURES)),
        ("is_search", bool),
        ("is_right", bool),
        ("seconds", float),
    ]
)


class Fit(NamedTuple):
    following: np.ndarray
    searching: np.ndarray


Watch = Callable[[str, Iterable[Shot]], Iterator[tuple]]


def is_right(box: Box, shot: Shot) -> bool | None:
    """Return None if the box is neither clearly on the target nor clearly off it."""
    overlap = box.iou(shot.label) if shot.shown > 0.35 else 0.0
    return True if overlap > 0.3 and shot.shown > 0.65 else False if overlap < 0.12 else None


def assessed(preset: str, shots: Iterable[Shot], is_steered: bool = False) -> Iterator[tuple]:
    """Yield a row for each box of one run that was assessed."""
    made: list[tuple[Assessment, bool]] = []
    assess, tracker, shots, wrong_for = Confidence.assess, Tracker(preset), iter(shots), 0.0

    def note(*arguments: object, is_search: bool = False) -> Assessment:
        assessment = assess(*arguments, is_search=is_search)
        if not is_search:
            made.clear()  # a fresh check replaces the assessment before it
        made.append((assessment, is_search))
        if not is_steered:
            return assessment
        # The labels steer with a delay, or there would be no wrong box to follow or to find.
        if is_right(assessment.box, shot) is False:
            return assessment._replace(odds=-5.0 if is_search or wrong_for > 0.6 else 1.0)
        return assessment._replace(odds=-5.0 if is_search and shot.stamp % 1 < 0.6 else 5.0)

    shot = next(shots)
    tracker.init(shot.image, shot.label, before := shot.stamp)
    with mock.patch.object(Confidence, "assess", note):
        for shot in shots:
            made.clear()
            result = tracker.update(shot.image, shot.stamp)
            if not made:
                continue
            seconds, before = shot.stamp - before, shot.stamp  # with the fast path's frames
            for each, is_search in made:
                if each.chance and (label := is_right(each.box, shot)) is not None:
                    yield each.features, is_search, label, seconds
            if result.state is State.TRACKING:
                wrong_for = wrong_for + seconds if is_right(result.box, shot) is False else 0.0
            if wrong_for > _SPOILT:
                return


def published(preset: str, shots: Iterable[Shot]) -> Iterator[tuple]:
    """Yield each published frame's confidence, and whether its box was on the target."""
    tracker, shots = Tracker(preset), iter(shots)
    first = next(shots)
    tracker.init(first.image, first.label, first.stamp)
    for shot in shots:
        result = tracker.update(shot.image, shot.stamp)
        if result.state is not State.LOST:
            yield result.confidence, shot.shown > 0.05 and result.box.iou(shot.label) > 0.1


def play(
    job: tuple[Sequence, Sequence, str], fit: Fit, watch: Watch, limit: int, weights_file: Path
) -> list[tuple]:
    """Play every kind of episode on one sequence."""
    *sequences, seed = job
    Confidence.following, Confidence.searching = fit
    network.WEIGHTS_FILE = weights_file
    random, clips = Random(seed), [load(each, limit) for each in sequences]
    return [
        row
        for episode in EPISODES
        for row in watch(random.choice(PRESETS), episode(random, *clips))
    ]


def gather(sequences: list[Sequence], seed: int, **options: object) -> list[tuple]:
    """Play one round over all sequences."""
    random = Random(seed)
    jobs = [
        (
            each,
            random.choice([other for other in sequences if other is not each]),
            f"{seed} {index}",
        )
        for index, each in enumerate(sequences)
    ]
    with parallel_map(partial(play, **options), jobs) as rows:
        return [*itertools.chain(*rows)]


def regress(rows: np.ndarray, ridge: float = _RIDGE) -> np.ndarray:
    """Fit a logistic regression in which each second of footage counts equally."""
    features, labels = rows["features"][:, :-1], rows["is_right"]
    share = rows["seconds"] / rows["seconds"].sum()
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
    scaled = (features - mean) / spread

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, logits = values[:-1], scaled @ values[:-1] + values[-1]
        errors = share * (expit(logits) - labels)
        cost = share @ np.logaddexp(0, np.where(labels, -logits, logits))
        gradient = np.r_[errors @ scaled + ridge * slopes, errors.sum()]
        return cost + ridge / 2 * slopes @ slopes, gradient

    # No weight may be negative: with few sequences, it would be fitted to one of them.
    bounds = [(0, None)] * features.shape[1] + [(None, None)]
    values = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    slopes = values[:-1] / spread
    return np.r_[slopes, values[-1] - slopes @ mean].round(3)


def fit_rows(rows: np.ndarray) -> Fit:
    return Fit(regress(rows[~rows["is_search"]]), regress(rows[rows["is_search"]]))


def train(sequences: list[Sequence], rounds: int, **options: object) -> Fit:
    fit, rows = Fit(*np.zeros((2, len(FEATURES)))), []
    for seed in range(rounds):
        watch = partial(assessed, is_steered=not seed)
        rows += gather(sequences, seed, fit=fit, watch=watch, **options)
        fit = fit_rows(np.array(rows, ROW))
        print(f"round {seed + 1} of {rounds}: {len(rows)} boxes", flush=True)
    return fit


def write_models(models: dict[str, dict[str, float]], path: Path, docstring: str) -> None:
    """Write a Python module with one dictionary of weights for each model."""
    lines = [f'"""{docstring}"""', ""]
    for model, values in models.items():
        pairs = (f'    "{name}": {value},' for name, value in values.items())
        lines += [f"{model} = {{", *pairs, "}"]
    path.write_text("\n".join(lines) + "\n")


def write(fit: Fit, path: Path) -> None:
    models = {
        model.upper(): {
            name: value for name, value in zip(FEATURES, values.tolist(), strict=True) if value
        }
        for model, values in fit._asdict().items()
    }
    write_models(
        models,
        path,
        "Written by tools/training/fit_confidence.py. A weight that is left out is zero.",
    )


def calibration(sequences: list[Sequence], **options: object) -> str:
    """Tabulate the calibration of the weights in force, on events that no fit plays."""
    fit = Fit(Confidence.following, Confidence.searching)
    chances, labels = np.transpose(gather(sequences, -1000, fit=fit, watch=published, **options))
    lines = ["| confidence | frames | mean confidence | on the target |", "|---|---|---|---|"]
    for low, high in itertools.pairwise((0, 0.5, 0.8, 0.9, 0.97, 0.99, 1)):
        if (part := (chances >= low) & (chances < high)).any():
            means = f"{chances[part].mean():.3f} | {labels[part].mean():.3f}"
            lines.append(f"| {low} to {high} | {part.sum()} | {means} |")
    return "\n".join(lines)


def load(sequence: Sequence, limit: int) -> Clip:
    """Load frames in 8-bit colour, since the events paste one into another."""
    images = [
        image
        if image.ndim == 3 and image.dtype == np.uint8
        else (frame := Frame(image)).sample(frame.bounds, frame.width, frame.height)
        for image in itertools.islice(sequence.frames(), limit)
    ]
    return Clip(images, sequence.labels[:limit], sequence.rate)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("datasets", nargs="+", type=Path, help="folders of labelled sequences")
    add(
        "--network",
        type=Path,
        default=network.WEIGHTS_FILE,
        help="weights that were trained without them",
    )
    add("--output", type=Path, default=Path(weights.__file__), help="default: the package's")
    add("--rounds", type=int, default=3)
    add("--frames", type=int, default=600, help="the most of each sequence")
    add("--check", action="store_true", help="only print the calibration")
    arguments = parser.parse_args()
    sequences = [*itertools.chain(*map(open_dataset, arguments.datasets))]
    if len(sequences) < 8:
        parser.error(f"the datasets hold {len(sequences)} sequences; at least 8 are needed")
    options = {"limit": arguments.frames, "weights_file": arguments.network}
    if arguments.check:
        print(calibration(sequences, **options))
    else:
        write(train(sequences, arguments.rounds, **options), arguments.output)


if __name__ == "__main__":
    main()
