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
    BackwardRun,
    Contender,
    CoverRun,
    LateDetectorRun,
    Recording,
    ResetRun,
    Run,
)

Scores = dict[str, Any]

_RUN_FRAMES = 300  # `runs` plays at most so many frames in each direction.
_RECOVERED_IOU = 0.3  # A covered target is found again by a box that overlaps it more.
_COVER_GRACE_FRAMES = 5  # A box on the cover is a phantom only after so many.
_RECOVERY_FRAMES = 15  # The target must be found within so many after the cover.


class Protocol(NamedTuple):
    title: str
    plan: Callable[[Contender, Sequence, np.ndarray], list[Any]]
    score: Callable[[list[list[Any]]], Scores]
    # It gives what a sequence's row needs beside its scores, so that rows can give the summary.
    parts: Callable[[list[Any]], Scores] | None = None


def _one_pass(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    return [Run(contender.create(), labels, sequence.first_label()[0])]


def _long_term(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    return [Run(contender.create(admits_loss=True), labels, sequence.first_label()[0])]


def _both_ways(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    first, last = sequence.first_label()[0], int(np.flatnonzero(metrics.present(labels))[-1])
    return [
        Run(contender.create(admits_loss=True), labels, first, first + _RUN_FRAMES),
        BackwardRun(contender.create(admits_loss=True), labels, last, _RUN_FRAMES),
    ]


def _temporal(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    """Plan twenty evenly spaced starts, the last of which leaves twenty frames."""
    valid = np.flatnonzero(metrics.present(labels))
    valid = valid[valid <= max(len(labels) - 20, valid[0])]
    starts = np.unique(valid[np.linspace(0, len(valid) - 1, 20).astype(int)])
    return [Run(contender.create(), labels, int(start)) for start in starts]


def _spatial(contender: Contender, sequence: Sequence, labels: np.ndarray) -> list[Run]:
    """Plan four shifts of 10%, four corners pushed out by 10%, and four sizes."""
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


def _pooled(runs: list[Recording]) -> tuple[np.ndarray, np.ndarray]:
    """Return the boxes and the labels of all the runs' frames."""
    return np.concatenate([run.boxes for run in runs]), np.concatenate([run.labels for run in runs])


def _score_accuracy(sequences: list[list[Recording]]) -> Scores:
    """Frames are pooled within a sequence, and sequences count equally."""
    success, precision, overlap, error = [], [], [], []
    for runs in sequences:
        boxes, labels = _pooled(runs)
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


def _score_both_ways(sequences: list[list[Recording]]) -> Scores:
    missed, wrong = [], []
    for runs in sequences:
        boxes, labels = _pooled(runs)
        reported = np.concatenate([run.reported for run in runs])
        missed.append((~reported[metrics.present(labels)]).mean())
        wrong.append((reported & (metrics.overlaps(boxes, labels) < metrics.WRONG_IOU)).mean())
    scores = _score_accuracy(sequences)
    return {**scores, "missed": metrics.mean(missed), "wrong": metrics.mean(wrong)}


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


def time_parts(runs: list[Run]) -> Scores:
    reported = np.concatenate([run.reported[1:] for run in runs])
    return {"weights": {"tracked_ms": int(reported.sum()), "lost_ms": int((~reported).sum())}}


def _score_cover(sequences: list[list[CoverRun]]) -> Scores:
    runs, third = [run for runs in sequences for run in runs], COVER_FRAMES
    found = [
        run.reported & (metrics.overlaps(run.boxes, run.labels) > _RECOVERED_IOU) for run in runs
    ]
    covered = slice(third + _COVER_GRACE_FRAMES, 2 * third)
    after = slice(2 * third, 2 * third + _RECOVERY_FRAMES)
    return {
        "dropout": metrics.mean([~run.reported[:third] for run in runs]),
        "phantom": metrics.mean([run.reported[covered] for run in runs]),
        "recovery": metrics.mean([frames[after].any() for frames in found]),
        "episodes": len(runs),
    }


def _score_long_term(sequences: list[list[Run]]) -> Scores:
    absent = np.concatenate([run.reported[~metrics.present(run.labels)] for (run,) in sequences])
    return {
        "f_score": metrics.long_term_f_score([_track(run) for (run,) in sequences]),
        "reported_while_absent": metrics.mean(absent),
    }


def _track(run: Run) -> tuple[np.ndarray, np.ndarray, int]:
    overlap, visible = metrics.overlaps(run.boxes, run.labels), metrics.present(run.labels).sum()
    return overlap[run.reported], run.confidence[run.reported], int(visible)


def _long_term_parts(runs: list[Run]) -> Scores:
    (run,) = runs
    precision, recall = metrics.long_term_curves(*_track(run))
    return {
        "precision_by_confidence": precision.tolist(),
        "recall_by_confidence": recall.tolist(),
        "weights": {"reported_while_absent": int((~metrics.present(run.labels)).sum())},
    }


def _score_reset(sequences: list[list[ResetRun]]) -> Scores:
    scored = [run for (run,) in sequences if run.scored.any()]
    accuracies = [metrics.overlaps(run.boxes, run.labels)[run.scored].mean() for run in scored]
    lengths = [len(run.labels) for run in scored]
    return {
        "accuracy": float(np.average(accuracies, weights=lengths)) if scored else None,
        "failures": sum(run.failures for (run,) in sequences),
    }


def _reset_parts(runs: list[ResetRun]) -> Scores:
    return {"weights": {"accuracy": len(runs[0].labels)}}


PROTOCOLS = {
    "ope": Protocol("OTB one pass", _one_pass, _score_accuracy),
    "runs": Protocol("Runs forwards and backwards", _both_ways, _score_both_ways),
    "tre": Protocol("OTB temporal robustness", _temporal, _score_accuracy),
    "sre": Protocol("OTB spatial robustness", _spatial, _score_accuracy),
    "reset": Protocol("VOT reset", _reset, _score_reset, _reset_parts),
    "cover": Protocol("Cover test", _cover, _score_cover),
    "long-term": Protocol("VOT long-term", _long_term, _score_long_term, _long_term_parts),
    "late-detector": Protocol("Late detector", _late, _score_accuracy),
}
