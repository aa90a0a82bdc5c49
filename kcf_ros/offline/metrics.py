"""Scores of boxes against labels, as OTB and VOT define them. Both are (frames, 4) arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from kcf_ros.core.imaging.boxes import overlaps as box_overlaps

WRONG_IOU = 0.1  # A box that overlaps the label by less is on something else.
OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
ERROR_THRESHOLDS = np.arange(51)
CONFIDENCE_THRESHOLDS = np.linspace(0, 1, 101)


def mean(values: Any) -> float | None:
    return float(np.mean(values)) if len(values) else None


def present(labels: np.ndarray) -> np.ndarray:
    return ~np.isnan(labels[:, 0])


def overlaps(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return intersection over union; 0 where either box is missing."""
    return np.minimum(np.nan_to_num(box_overlaps(boxes, labels)), 1)


def centre_errors(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    offsets = boxes[:, :2] + boxes[:, 2:] / 2 - labels[:, :2] - labels[:, 2:] / 2
    return np.linalg.norm(offsets, axis=1)


def success_curve(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the success curve, whose mean is the AUC.

    The test is strict, so a perfect tracker scores 20/21.
    """
    return (overlaps(boxes, labels)[present(labels), None] > OVERLAP_THRESHOLDS).mean(axis=0)


def precision_curve(boxes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return (centre_errors(boxes, labels)[present(labels), None] <= ERROR_THRESHOLDS).mean(axis=0)


def long_term_f_score(tracks: Sequence[tuple[np.ndarray, np.ndarray, int]]) -> float:
    """Return VOT's long-term F-score, at the best confidence threshold for all sequences.

    Each track is the overlap and the confidence of the reported frames, and the number of frames
    in which the target is visible.
    """
    curves = np.mean([long_term_curves(*track) for track in tracks], axis=0)
    return float(best_f_score(*curves))


def long_term_curves(
    overlap: np.ndarray, confidence: np.ndarray, visible: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return one track's precision and recall at each confidence threshold."""
    kept = confidence >= CONFIDENCE_THRESHOLDS[:, None]
    count, total = kept.sum(axis=1), kept @ overlap
    return np.where(count > 0, total / np.maximum(count, 1), 1), total / visible


def best_f_score(precision: np.ndarray, recall: np.ndarray) -> np.ndarray:
    """The thresholds lie along the last axis."""
    return np.asarray((2 * precision * recall / np.maximum(precision + recall, 1e-12)).max(axis=-1))
