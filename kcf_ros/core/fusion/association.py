"""Which detection belongs to which track. Pure functions: they change nothing."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from kcf_ros.core.fusion.rules import RULES
from kcf_ros.core.imaging.boxes import Box, overlaps


class Expectation(NamedTuple):
    """What a track expects of a frame."""

    boxes: tuple[Box, ...]  # by its motion and, if it has one that is sure, by its tracker
    reach: float  # pixels
    unseen: float  # seconds
    rival: float  # the likeness that others reached while it was in view
    class_id: str


def score(
    track: Expectation,
    boxes: np.ndarray,
    likenesses: np.ndarray,
    classes: Sequence[str],
    trust: float = 1,
) -> np.ndarray:
    """For each box, the logarithm of the odds that it is the track and not something new.

    `trust` is above 1 if each likeness rests on several views.
    """
    expected = track.boxes[-1]
    overlap = overlaps(np.array(track.boxes)[:, None], boxes).max(axis=0)
    across, down = (boxes[:, :2] + boxes[:, 2:] / 2 - expected.centre).T
    distance = np.hypot(across, down)
    is_other = [bool(track.class_id and each) and each != track.class_id for each in classes]
    excess = np.minimum(likenesses, RULES.top) - RULES.bar - RULES.rival * track.rival
    return (
        RULES.weight * (overlap * math.exp(-track.unseen) + trust * excess)
        - RULES.far * np.log1p(distance / track.reach)
        - RULES.stale * math.log1p(track.unseen)
        - RULES.margin * (np.abs(np.log(boxes[:, 3] / expected.height)) + is_other)
    )


def associate(scores: np.ndarray, careful: Collection[int]) -> tuple[dict[int, int], set[int]]:
    """Each row's column in the best assignment, and those `careful` rows whose column is a guess.

    It is a guess if the row would do nearly as well with another column, or the column with
    another row. A row with no positive score gets none.
    """
    pairs, total = _assign(scores)
    guesses = set()
    for row in pairs.keys() & careful:
        without = scores.copy()
        without[row, pairs[row]] = 0
        others, lesser = _assign(without)
        if total - lesser < RULES.margin and not others.items() <= pairs.items():
            guesses.add(row)
    return pairs, guesses


def _assign(scores: np.ndarray) -> tuple[dict[int, int], float]:
    # This import is slow and large, so it is left until a `MultiTracker` is made.
    from scipy.optimize import linear_sum_assignment

    best = zip(*linear_sum_assignment(np.maximum(scores, 0), maximize=True), strict=True)
    pairs = {int(row): int(column) for row, column in best if scores[row, column] > 0}
    return pairs, sum(scores[pair] for pair in pairs.items())
