"""When a message's content was seen. Zero means that it doesn't say."""

from __future__ import annotations

from typing import Any


def seconds(header: Any) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def detections_stamp(message: Any) -> float:
    """Return the array's stamp, or else its first entry's, as some detectors stamp only those."""
    first = message.detections[0] if message.detections else message
    return seconds(message.header) or seconds(getattr(first, "header", message.header))
