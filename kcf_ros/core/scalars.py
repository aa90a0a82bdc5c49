"""Callers' numbers and names, of any type, as Python's own. Public calls convert them once."""

from __future__ import annotations

import math
from typing import Any


def to_number(value: Any, name: str) -> float:
    """A float from any real number, NumPy scalar or array of one element."""
    plain = _unwrap(value)
    try:
        if isinstance(plain, (str, bytes)):
            raise TypeError
        return float(plain)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a number, got {value!r:.80}") from None


def to_stamp(value: Any) -> float:
    if not math.isfinite(stamp := to_number(value, "stamp")):
        raise ValueError(f"stamp {stamp} must be finite")
    return stamp


def to_label(value: Any, name: str) -> str:
    """A class or an id as text. Detectors give class numbers as floats too, so 0.0 is "0"."""
    plain = _unwrap(value)
    if isinstance(plain, str):
        return plain
    try:
        if not isinstance(plain, bool) and plain == int(plain):
            return str(int(plain))
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} must be text or a whole number, got {value!r:.80}")


def _unwrap(value: Any) -> Any:
    try:
        return value.item() if hasattr(value, "item") else value
    except ValueError:  # The array has several elements, which the caller refuses.
        return None
