"""IDF1 (Ristani and others, 2016), as MOTChallenge scores it."""

from __future__ import annotations

from collections import Counter

import numpy as np

from kcf_ros.core.imaging.boxes import Box

_MATCH_IOU = 0.5

Answers = list[dict[str, Box]]  # Each frame has its boxes by id.


def identity_f1(answers: Answers, people: np.ndarray, distractors: np.ndarray) -> float:
    """Return the F1 of the boxes, under the best pairing of each id with one person for good."""
    from scipy.optimize import linear_sum_assignment  # It would slow every command's start.

    shared: Counter[tuple[str, int]] = Counter()
    reported = 0
    for number, boxes in enumerate(answers):
        present = people[people["frame"] == number]
        labels = [*present["box"], *distractors["box"][distractors["frame"] == number]]
        overlaps = np.array([[box.iou(Box(*label)) for label in labels] for box in boxes.values()])
        overlaps = overlaps.reshape(len(boxes), len(labels))
        overlaps[overlaps < _MATCH_IOU] = 0
        excused = {
            row
            for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
            if column >= len(present) and overlaps[row, column]
        }
        for row, id in enumerate(boxes):
            if row not in excused:
                reported += 1
                shared.update(
                    (id, person) for person in present["id"][overlaps[row, : len(present)] > 0]
                )
    ids, persons = {id for id, _ in shared}, {person for _, person in shared}
    counts = np.array([[shared[id, person] for person in persons] for id in ids], ndmin=2)
    right = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return float(2 * right / max(reported + len(people), 1))
