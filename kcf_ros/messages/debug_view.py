"""The scale of the debug image, which drawing applies and a click has to undo."""

from __future__ import annotations

from kcf_ros.core.imaging.frame import Frame

_MIN_SIDE = 320  # pixels; a smaller frame is enlarged so that the text fits


def view_zoom(frame: Frame, max_side: int) -> float:
    """Return the pixels of the debug image for each pixel of the frame."""
    side = max(frame.width, frame.height)
    return min(max(side, _MIN_SIDE), max_side) / side
