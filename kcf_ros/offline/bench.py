"""Running protocols over sequences."""

from __future__ import annotations

import contextlib
import copy
import itertools
import platform
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from kcf_ros.footage.crowd import Crowd
from kcf_ros.footage.scene import builtin_scene
from kcf_ros.footage.sequence import Sequence
from kcf_ros.footage.staging import Clip
from kcf_ros.offline.bootstrap import intervals
from kcf_ros.offline.crowd import CROWD, Schedule, play_crowd, score_crowds
from kcf_ros.offline.peers import REFERENCE
from kcf_ros.offline.protocols import PROTOCOLS, Protocol, Scores, score_time, time_parts
from kcf_ros.offline.runs import BackwardRun, Contender, Recording
from kcf_ros.offline.spool import Spool
from kcf_ros.offline.staged import STAGED, Staged, play
from kcf_ros.offline.workers import parallel_map

FORMAT = 1
_BATCH_BYTES = 100e6

# These are the protocols for single targets.
ALL_PROTOCOLS: dict[str, Protocol | Staged] = {**PROTOCOLS, **STAGED}
TITLES = {name: protocol.title for name, protocol in ALL_PROTOCOLS.items()} | {
    CROWD: "People among people"
}

Runs = dict[tuple[str, str], list[Any]]  # The key is the protocol and the tracker's name.
Frames = Iterator[tuple[int, np.ndarray]]  # Each frame comes with its number.


def benchmark(
    sequences: list[Sequence],
    contenders: list[Contender],
    protocols: list[str],
    *,
    is_timed: bool = True,
    max_frames: int | None = None,
) -> dict[str, Any]:
    """Return the report.

    Only the one-pass protocol is timed, and it then has the machine to itself.
    """
    timed = [name for name in protocols if name == "ope" and is_timed]
    results: list[Runs] = [{} for _ in sequences]
    # A staged scene borrows a second sequence. Neighbours by name often share their footage.
    half = len(sequences) // 2
    others = sequences[half:] + sequences[:half] if half else [builtin_scene()]
    pairs = list(zip(sequences, others, strict=True))
    for names in filter(None, (timed, [name for name in protocols if name not in timed])):
        work = partial(_run_sequence, contenders=contenders, protocols=names, max_frames=max_frames)
        with contextlib.ExitStack() as stack:
            answers: Iterator[Runs] = map(work, pairs)
            if names is not timed and len(sequences) > 1:
                answers = stack.enter_context(parallel_map(work, pairs))
            progress = tqdm(answers, ", ".join(names), len(sequences), leave=False, disable=None)
            for runs, answer in zip(results, progress, strict=True):
                runs.update(answer)

    def score(protocol: str, name: str, chosen: list[Runs]) -> Scores:
        runs: Any = [result[protocol, name] for result in chosen if result[protocol, name]]
        scores = ALL_PROTOCOLS[protocol].score(runs) if runs else {}
        if protocol in timed:
            scores.update(score_time(runs))
            if (protocol, REFERENCE) in chosen[0] and "mean_ms" in scores:
                scores["speed_ratio"] = _speed_ratio(name, chosen)
        return scores

    def row(protocol: str, name: str, result: Runs) -> Scores:
        scores, runs = score(protocol, name, [result]), result[protocol, name]
        if protocol in timed:
            scores.update(time_parts(runs))
        if protocol in PROTOCOLS and (parts := PROTOCOLS[protocol].parts):
            scores.update(parts(runs))
        return scores

    def entry(protocol: str, name: str) -> Scores:
        rows = {
            sequence.name: row(protocol, name, runs)
            for sequence, runs in zip(sequences, results, strict=True)
        }
        return {**score(protocol, name, results), "sequences": rows}

    return _report(
        {
            protocol: {contender.name: entry(protocol, contender.name) for contender in contenders}
            for protocol in protocols
        }
    )


def benchmark_crowds(
    crowds: list[Crowd],
    contenders: list[Contender],
    schedule: Schedule,
    max_frames: int | None = None,
) -> dict[str, Any]:
    """Return the report of the crowd protocol, in the same shape."""
    pairs = list(itertools.product(crowds, contenders))
    rows: dict[str, dict[str, Scores]] = {contender.name: {} for contender in contenders}
    work = partial(_run_crowd, schedule=schedule, max_frames=max_frames)
    with parallel_map(work, pairs) as answers:
        progress = tqdm(answers, CROWD, len(pairs), leave=False, disable=None)
        for (crowd, contender), scores in zip(pairs, progress, strict=True):
            rows[contender.name][crowd.name] = scores
    entries = {
        name: {**score_crowds([*own.values()]), "sequences": own} for name, own in rows.items()
    }
    return _report({CROWD: entries})


def _run_crowd(pair: tuple[Crowd, Contender], schedule: Schedule, max_frames: int | None) -> Scores:
    return play_crowd(*pair, schedule, max_frames)


def _report(protocols: dict[str, dict[str, Scores]]) -> dict[str, Any]:
    for entries in protocols.values():
        for entry in entries.values():
            if found := intervals(entry):
                entry["intervals"] = found
    versions = {
        "python": platform.python_version(),
        "numpy": np.__version__,
        "opencv": cv2.__version__,
    }
    return {
        "format": FORMAT,
        "machine": {"architecture": platform.machine(), **versions},
        "protocols": protocols,
    }


def _speed_ratio(name: str, results: list[Runs]) -> float:
    """Return the geometric mean over sequences of OpenCV KCF's mean time over this contender's."""
    ratios = [
        reference.seconds[1:].sum() / run.seconds[1:].sum()
        for runs in results
        for reference, run in zip(runs["ope", REFERENCE], runs["ope", name], strict=True)
        if len(run.labels) > 1
    ]
    return float(np.exp(np.log(ratios).mean()))


def _run_sequence(
    pair: tuple[Sequence, Sequence],
    contenders: list[Contender],
    protocols: list[str],
    max_frames: int | None,
) -> Runs:
    sequence, other = pair
    if max_frames and sequence.first_label()[0] >= max_frames:
        raise ValueError(f"{sequence.name}: the target is absent in the first {max_frames} frames")
    runs: Runs = {}
    if plain := [name for name in protocols if name in PROTOCOLS]:
        runs |= _run_plain(sequence, contenders, plain, max_frames)
    if staged := [name for name in protocols if name in STAGED]:
        clips = Clip.of(sequence, max_frames), Clip.of(other)
        for name in staged:
            takes = [play(scene(*clips), contenders) for scene in STAGED[name].scenes.values()]
            for contender, *own in zip(contenders, *takes, strict=True):
                runs[name, contender.name] = own
    return runs


def _run_plain(
    sequence: Sequence, contenders: list[Contender], protocols: list[str], max_frames: int | None
) -> Runs:
    assert sequence.labels is not None
    labels = sequence.labels[:max_frames]
    runs = {
        (protocol, contender.name): PROTOCOLS[protocol].plan(contender, sequence, labels)
        for protocol in protocols
        for contender in contenders
    }
    everyone = list(itertools.chain(*runs.values()))
    backward = [run for run in everyone if isinstance(run, BackwardRun)]
    forward = [run for run in everyone if not isinstance(run, BackwardRun)]
    frames = enumerate(itertools.islice(sequence.frames(), max_frames))
    if backward:
        with contextlib.closing(Spool()) as spool:
            _feed(forward, _spooled(frames, backward, spool), sequence)
            _feed(backward, spool.backwards(), sequence)
    else:
        _feed(forward, frames, sequence)
    return copy.deepcopy(runs)  # The copy lets go of the trackers and their frames.


def _spooled(frames: Frames, runs: list[BackwardRun], spool: Spool) -> Frames:
    """Yield the same frames, and put those that the runs will need on the spool."""
    for number, image in frames:
        if any(run.needs(number) for run in runs):
            spool.push(number, image)
        yield number, image


def _feed(runs: Collection[Recording], frames: Frames, sequence: Sequence) -> None:
    # Batches keep memory flat, and keep trackers from evicting each other on every frame.
    for first in frames:
        batch = [first, *itertools.islice(frames, int(_BATCH_BYTES // first[1].nbytes))]
        for run, (number, image) in itertools.product(runs, batch):
            try:
                run.feed(number, image, sequence.rate)
            except ValueError as error:
                raise ValueError(f"{sequence.name}, frame {number + 1}: {error}") from None
