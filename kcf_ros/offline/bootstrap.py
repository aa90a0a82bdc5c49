"""A report's summaries, made again from its sequences' rows as those are resampled."""

from __future__ import annotations

from typing import Any

import numpy as np

from kcf_ros.offline.metrics import best_f_score
from kcf_ros.offline.protocols import Scores

LEVEL = 0.95  # the share of resamples that an interval holds
MIN_SEQUENCES = 2  # One sequence has no spread, so its interval would claim certainty.
_RESAMPLES = 10_000
_SEED = 0
_POOLED = ("accuracy", "reported_while_absent", "tracked_ms", "lost_ms")  # over frames


def score_names(entry: Scores) -> list[str]:
    """The count of episodes is left out, since it says nothing about a tracker."""
    return [
        key for key, value in entry.items() if isinstance(value, int | float) and key != "episodes"
    ]


def resamples(size: int) -> np.ndarray:
    """Return how often each sequence is drawn, as (resamples, size).

    It depends on the size alone.
    """
    random = np.random.RandomState(_SEED)  # Unlike Generator's, its stream is frozen.
    return random.multinomial(size, np.full(size, 1 / size), _RESAMPLES).astype(float)


def summarise(rows: list[Scores], key: str, counts: np.ndarray) -> np.ndarray | None:
    """Return the summary for each row of `counts`, or None if the sequences can't give it."""
    scored = [index for index, row in enumerate(rows) if row.get(key) is not None]
    if not scored or key == "p99_ms":
        return None
    rows, counts = [rows[index] for index in scored], counts[:, scored]
    values = np.array([row[key] for row in rows], float)
    if key == "failures":
        return np.asarray(counts @ values)
    if key == "speed_ratio":
        return np.asarray(np.exp(_mean(np.log(values), counts)))
    if key == "f_score":
        return _f_score(rows, counts)
    if any("variants" in row for row in rows):
        return _over_variants(rows, key, counts)
    if key in _POOLED:
        weights = [row.get("weights", {}).get(key) for row in rows]
        return None if None in weights else _mean(values, counts * weights)
    return _mean(values, counts * [row.get("episodes", 1) for row in rows])


def interval(samples: np.ndarray) -> tuple[float, float] | None:
    """Return the percentile interval of the resamples that have a value."""
    samples = samples[np.isfinite(samples)]
    if not samples.size:
        return None
    low, high = np.quantile(samples, ((1 - LEVEL) / 2, (1 + LEVEL) / 2))
    return float(low), float(high)


def intervals(entry: Scores) -> dict[str, list[float]]:
    """Return the interval of each of one tracker's scores that has one."""
    found = {}
    for key in score_names(entry):
        rows = [row for _, row in sorted(entry["sequences"].items()) if row.get(key) is not None]
        if len(rows) >= MIN_SEQUENCES:
            samples = summarise(rows, key, resamples(len(rows)))
            if samples is not None and (bounds := interval(samples)):
                found[key] = list(bounds)
    return found


def _mean(values: Any, weights: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.asarray((weights / weights.sum(axis=1, keepdims=True)) @ values)


def _f_score(rows: list[Scores], counts: np.ndarray) -> np.ndarray | None:
    """All sequences share one threshold, so their own F-scores don't give it."""
    curves = [
        [row.get(f"{name}_by_confidence") for row in rows] for name in ("precision", "recall")
    ]
    if any(None in curve for curve in curves):
        return None
    return best_f_score(*(_mean(np.array(curve), counts) for curve in curves))


def _over_variants(rows: list[Scores], key: str, counts: np.ndarray) -> np.ndarray | None:
    """Sequences count equally in a variant, and variants in the whole."""
    is_worst = key == "worst_phantom"
    variants = [row.get("variants", {}) for row in rows]
    summaries = [
        summarise([each.get(name, {}) for each in variants], "phantom" if is_worst else key, counts)
        for name in sorted(set().union(*variants))
    ]
    means = np.ma.masked_invalid([each for each in summaries if each is not None])
    if not means.size:
        return None
    return np.asarray((means.max(axis=0) if is_worst else means.mean(axis=0)).filled(np.nan))
