"""Running protocols over sequences."""

from __future__ import annotations

import contextlib
import copy
import itertools
import platform
from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from kcf_ros.footage.sequence import Sequence
from kcf_ros.offline.peers import REFERENCE
from kcf_ros.offline.protocols import PROTOCOLS, Scores, score_time
from kcf_ros.offline.runs import Contender, Recording
from kcf_ros.offline.workers import parallel_map

FORMAT = 1
_BATCH_BYTES = 100e6

Runs = dict[tuple[str, str], list[Recording]]  # by protocol and contender


def benchmark(
    sequences: list[Sequence],
    contenders: list[Contender],
    protocols: list[str],
    *,
    is_timed: bool = True,
    max_frames: int | None = None,
) -> dict[str, Any]:
    """The report. Only the one-pass protocol is timed, and it then has the machine to itself."""
    timed = [name for name in protocols if name == "ope" and is_timed]
    results: list[Runs] = [{} for _ in sequences]
    for names in filter(None, (timed, [name for name in protocols if name not in timed])):
        work = partial(_run_sequence, contenders=contenders, protocols=names, max_frames=max_frames)
        with contextlib.ExitStack() as stack:
            answers: Iterator[Runs] = map(work, sequences)
            if names is not timed and len(sequences) > 1:
                answers = stack.enter_context(parallel_map(work, sequences))
            progress = tqdm(answers, ", ".join(names), len(sequences), leave=False, disable=None)
            for runs, answer in zip(results, progress, strict=True):
                runs.update(answer)

    def score(protocol: str, name: str, chosen: list[Runs]) -> Scores:
        runs: Any = [result[protocol, name] for result in chosen if result[protocol, name]]
        scores = PROTOCOLS[protocol].score(runs) if runs else {}
        if protocol in timed:
            scores.update(score_time(runs))
            if (protocol, REFERENCE) in chosen[0] and "mean_ms" in scores:
                scores["speed_ratio"] = _speed_ratio(name, chosen)
        return scores

    def entry(protocol: str, name: str) -> Scores:
        rows = {
            sequence.name: score(protocol, name, [runs])
            for sequence, runs in zip(sequences, results, strict=True)
        }
        return {**score(protocol, name, results), "sequences": rows}

    versions = {
        "python": platform.python_version(),
        "numpy": np.__version__,
        "opencv": cv2.__version__,
    }
    return {
        "format": FORMAT,
        "machine": {"architecture": platform.machine(), **versions},
        "protocols": {
            protocol: {contender.name: entry(protocol, contender.name) for contender in contenders}
            for protocol in protocols
        },
    }


def _speed_ratio(name: str, results: list[Runs]) -> float:
    """The geometric mean over sequences of OpenCV KCF's mean time over this contender's."""
    ratios = [
        reference.seconds[1:].sum() / run.seconds[1:].sum()
        for runs in results
        for reference, run in zip(runs["ope", REFERENCE], runs["ope", name], strict=True)
        if len(run.labels) > 1
    ]
    return float(np.exp(np.log(ratios).mean()))


def _run_sequence(
    sequence: Sequence, contenders: list[Contender], protocols: list[str], max_frames: int | None
) -> Runs:
    assert sequence.labels is not None
    labels = sequence.labels[:max_frames]
    if sequence.first_label()[0] >= len(labels):
        raise ValueError(f"{sequence.name}: the target is absent in the first {max_frames} frames")
    runs = {
        (protocol, contender.name): PROTOCOLS[protocol].plan(contender, sequence, labels)
        for protocol in protocols
        for contender in contenders
    }
    everyone = list(itertools.chain(*runs.values()))
    frames = enumerate(itertools.islice(sequence.frames(), max_frames))
    # In batches, so that memory stays flat and trackers don't evict each other on every frame.
    for first in frames:
        batch = [first, *itertools.islice(frames, int(_BATCH_BYTES // first[1].nbytes))]
        for run, (number, image) in itertools.product(everyone, batch):
            try:
                run.feed(number, image)
            except ValueError as error:
                raise ValueError(f"{sequence.name}, frame {number + 1}: {error}") from None
    return copy.deepcopy(runs)  # lets go of the trackers and their frames
