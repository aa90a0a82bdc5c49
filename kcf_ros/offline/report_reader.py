"""Reading an earlier report, and refusing any other file with the cause."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

from kcf_ros.offline.bench import FORMAT
from kcf_ros.offline.metrics import CONFIDENCE_THRESHOLDS
from kcf_ros.offline.report import COLUMNS

_MAX_BYTES = 200_000_000  # A video that is named by mistake must not be read whole.


def read_report(path: Path) -> dict[str, Any]:
    """All that a comparison uses is checked. Other keys are let be: a later release may add any."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"it can't be read: {error.strerror}") from None
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is too large for a report, at over {_MAX_BYTES / 1e6:g} MB")
    if not data.strip():
        raise ValueError("it is empty")
    try:
        report = json.loads(data, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON, or is cut short: {error}") from None
    if not isinstance(report, dict) or not isinstance(report.get("format"), float):
        raise ValueError("it is not a report of `kcf bench --json`: it has no format number")
    if report["format"] != FORMAT:
        raise ValueError(f"it has format {report['format']:g}, and this release reads {FORMAT}")
    for name, value in _members(report.get("options", {}), "options"):
        _check_score(value, f"options/{name}")
    for protocol, entries in _members(report.get("protocols"), "protocols"):
        for tracker, entry in _members(entries, protocol):
            place = f"{protocol}/{tracker}"
            _check_row(entry, place)
            for name, row in _members(entry.get("sequences"), f"{place}/sequences"):
                _check_row(row, f"{place}/sequences/{name}")
    return report


def _members(value: Any, place: str) -> list[tuple[str, Any]]:
    if not isinstance(value, dict):
        raise ValueError(f"{place} is missing, or is not a JSON object")
    return list(value.items())


def _check_row(row: Any, place: str) -> None:
    for key, value in _members(row, place):
        where = f"{place}/{key}"
        if key in ("episodes", "speed_ratio"):  # One is a weight, and the other's log is taken.
            if not (_is_amount(value) and value):
                raise ValueError(f"{where} must be a positive number, got {value!r:.40}")
        elif key in COLUMNS:
            _check_score(value, where)
        elif key == "weights":
            for name, weight in _members(value, where):
                _check_score(weight, f"{where}/{name}")
        elif key == "variants":
            for name, variant in _members(value, where):
                _check_row(variant, f"{where}/{name}")
        elif key.endswith("_by_confidence"):
            size = len(CONFIDENCE_THRESHOLDS)
            if not (isinstance(value, list) and len(value) == size and all(map(_is_amount, value))):
                raise ValueError(f"{where} must be a list of {size} numbers")


def _check_score(value: Any, place: str) -> None:
    if value is not None and not _is_amount(value):
        raise ValueError(f"{place} must be a number of at least 0, got {value!r:.40}")


def _is_amount(value: Any) -> bool:
    return isinstance(value, float) and 0 <= value < math.inf
