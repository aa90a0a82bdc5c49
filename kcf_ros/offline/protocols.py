"""The benchmark protocols: which runs each makes of a sequence, and how it scores them.

A protocol's `score` takes the runs of any number of sequences, so that one function gives both
a sequence's row and the summary.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.footage.sequence import Sequence
from kcf_ros.offline import metrics
from kcf_ros.offline.runs import (
    COVER_FRAMES,
    Contender,
    CoverRun,
    LateDetectorRun,
    Recording,
    ResetRun,
    Run,
)

Scores = dict[str, Any]


class Protocol(NamedTuple):
    title: str
    plan: Callable[[Contender, Sequence, np.ndarray], list[Any]]
    score: Callable[[list[list[Any]]], Scores]


def _one_pass(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    return [Run(contender.create(), labels, sequence.first_label()[0])]


def _long_term(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    return [Run(contender.create(admits_loss=True), labels, sequence.first_label()[0])]


def _temporal(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    """Twenty evenly spaced starts, the last of which leaves twenty frames."""
    valid = np.flatnonzero(metrics.present(labels))
    valid = valid[valid <= max(len(labels) - 20, valid[0])]
    starts = np.unique(valid[np.linspace(0, len(valid) - 1, 20).astype(int)])
    return [Run(contender.create(), labels, int(start)) for start in starts]


def _spatial(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    """Four shifts of 10%, four corners pushed out by 10%, and four sizes."""
    start, box = sequence.first_label()
    right, down = 0.1 * box.width, 0.1 * box.height
    starts = [(box.moved(x * right, y * down), 1.0) for x, y in ((-1, 0), (1, 0), (0, -1), (0, 1))]
    starts += [
        (box.resized(1.1, 1.1).moved(x * right / 2, y * down / 2), 1.0)
        for x in (-1, 1)
        for y in (-1, 1)
    ]
    starts += [(box.resized(scale, scale), scale) for scale in (0.8, 0.9, 1.1, 1.2)]
    return [Run(contender.create(), labels, start, box=box, scale=scale) for box, scale in starts]


def _cover(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[CoverRun]:
    length = 3 * COVER_FRAMES
    return [
        CoverRun(contender.create(admits_loss=True), labels, start, start + length)
        for start in (0, 150, 300)
        if metrics.present(labels[start : start + length]).sum() == length
    ]


def _reset(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[ResetRun]:
    return [ResetRun(contender.create(), labels)]


def _late(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[LateDetectorRun]:
    return [LateDetectorRun(contender, labels, sequence.rate)] if contender.config else []


def _score_accuracy(sequences: list[list[Recording]]) -> Scores:
    """Frames are pooled within a sequence, and sequences count equally."""
    success, precision, overlap, error = [], [], [], []
    for runs in sequences:
        boxes = np.concatenate([run.boxes for run in runs])
        labels = np.concatenate([run.labels for run in runs])
        success.append(metrics.success_curve(boxes, labels))
        precision.append(metrics.precision_curve(boxes, labels))
        overlap.append(metrics.overlaps(boxes, labels)[metrics.present(labels)].mean())
        errors = metrics.centre_errors(boxes, labels)
        error += [np.nanmean(errors)] if np.isfinite(errors).any() else []
    return {
        "auc": metrics.mean(success),
        "precision_20px": float(np.mean(precision, axis=0)[20]),
        "mean_iou": metrics.mean(overlap),
        "centre_error_px": metrics.mean(error),
        "success_curve": np.mean(success, axis=0).tolist(),
        "precision_curve": np.mean(precision, axis=0).tolist(),
    }


def score_time(sequences: list[list[Run]]) -> Scores:
    runs = [run for runs in sequences for run in runs if len(run.seconds) > 1]
    if not runs:
        return {}
    times = np.concatenate([run.seconds[1:] for run in runs]) * 1e3
    reported = np.concatenate([run.reported[1:] for run in runs])
    return {
        "mean_ms": metrics.mean([run.seconds[1:].mean() * 1e3 for run in runs]),
        "p99_ms": float(np.percentile(times, 99)),
        "tracked_ms": metrics.mean(times[reported]),
        "lost_ms": metrics.mean(times[~reported]),
        "init_ms": metrics.mean([run.seconds[0] * 1e3 for run in runs]),
    }


def _score_cover(sequences: list[list[CoverRun]]) -> Scores:
    runs, third = [run for runs in sequences for run in runs], COVER_FRAMES
    found = [run.reported & (metrics.overlaps(run.boxes, run.labels) > 0.3) for run in runs]
    return {
        "dropout": metrics.mean([~run.reported[:third] for run in runs]),
        "phantom": metrics.mean([run.reported[third + 5 : 2 * third] for run in runs]),
        "recovery": metrics.mean([frames[2 * third : 2 * third + 15].any() for frames in found]),
        "episodes": len(runs),
    }


def _score_long_term(sequences: list[list[Run]]) -> Scores:
    tracks, absent = [], []
    for (run,) in sequences:
        present = metrics.present(run.labels)
        overlap = metrics.overlaps(run.boxes, run.labels)
        tracks.append((overlap[run.reported], run.confidence[run.reported], int(present.sum())))
        absent += run.reported[~present].tolist()
    return {
        "f_score": metrics.long_term_f_score(tracks),
        "reported_while_absent": metrics.mean(absent),
    }


def _score_reset(sequences: list[list[ResetRun]]) -> Scores:
    scored = [run for (run,) in sequences if run.scored.any()]
    accuracies = [metrics.overlaps(run.boxes, run.labels)[run.scored].mean() for run in scored]
    lengths = [len(run.labels) for run in scored]
    return {
        "accuracy": float(np.average(accuracies, weights=lengths)) if scored else None,
        "failures": sum(run.failures for (run,) in sequences),
    }


PROTOCOLS = {
    "ope": Protocol("OTB one pass", _one_pass, _score_accuracy),
    "tre": Protocol("OTB temporal robustness", _temporal, _score_accuracy),
    "sre": Protocol("OTB spatial robustness", _spatial, _score_accuracy),
    "reset": Protocol("VOT reset", _reset, _score_reset),
    "cover": Protocol("Cover test", _cover, _score_cover),
    "long-term": Protocol("VOT long-term", _long_term, _score_long_term),
    "late-detector": Protocol("Late detector", _late, _score_accuracy),
}
