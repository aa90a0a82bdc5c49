"""The differences between two reports, with a paired bootstrap over their shared sequences."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.offline import bootstrap
from kcf_ros.offline.protocols import Scores

_DECIMALS = 12  # Beyond them a difference is rounding error, which must not pass for a change.


class Difference(NamedTuple):
    """It compares one score of one tracker. Figures are None if they need other sequences."""

    tracker: str
    score: str
    sequences: int
    earlier: float | None = None
    now: float | None = None
    interval: tuple[float, float] | None = None


def check_comparable(
    earlier: dict[str, Any], protocols: list[str], trackers: list[str], sequences: list[str]
) -> None:
    """Refuse a report that will have nothing in common with the one that is to be made."""

    def shared(kind: str, wanted: list[str], parts: Iterable[Scores]) -> list[Any]:
        items = [item for part in parts for item in part.items()]
        if found := [value for name, value in items if name in wanted]:
            return found
        names = ", ".join(dict.fromkeys(name for name, _ in items)) or "none"
        raise ValueError(f"it shares no {kind} with this run; it has {names}")

    entries = shared("tracker", trackers, shared("protocol", protocols, [earlier["protocols"]]))
    shared("sequence", sequences, (entry["sequences"] for entry in entries))


def compare(report: dict[str, Any], earlier: dict[str, Any]) -> dict[str, list[Difference]]:
    """Compare each score of each tracker that both reports have, by protocol."""
    return {
        protocol: [
            _difference(name, key, before[name], entry)
            for name, entry in entries.items()
            if name in before
            for key in bootstrap.score_names(entry)
            if before[name].get(key) is not None
        ]
        for protocol, entries in report["protocols"].items()
        if (before := earlier["protocols"].get(protocol))
    }


def _difference(tracker: str, key: str, earlier: Scores, now: Scores) -> Difference:
    sides = earlier["sequences"], now["sequences"]
    scored = [{name for name, row in side.items() if row.get(key) is not None} for side in sides]
    # A score that only one side has on a sequence still counts there, as it does in the table.
    names = sorted(set.union(*scored) & sides[0].keys() & sides[1].keys())
    if not names:
        return Difference(tracker, key, 0)
    counts = np.vstack((np.ones(len(names)), bootstrap.resamples(len(names))))
    figures: list[float | None] = []
    samples = []
    for entry, own in zip((earlier, now), scored, strict=True):
        rows = [entry["sequences"][name] for name in names]
        summaries = bootstrap.summarise(rows, key, counts)
        if summaries is None:
            figures.append(entry[key] if own.issubset(names) else None)
        else:
            figures.append(float(summaries[0]))
            if len(own.intersection(names)) >= bootstrap.MIN_SEQUENCES:
                samples.append(summaries[1:])
    bounds = None
    if len(samples) == len(sides):
        bounds = bootstrap.interval(np.round(samples[1] - samples[0], _DECIMALS))
    return Difference(tracker, key, len(names), figures[0], figures[1], bounds)
