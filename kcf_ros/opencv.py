"""The tracker behind the calls of OpenCV's trackers."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from kcf_ros.core.result import State
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.core.tracker import Tracker


class OpenCvTracker:
    """It stands in for a `cv2.Tracker`. Frames count as 30 a second."""

    def __init__(self, preset: str | TrackerConfig) -> None:
        self._tracker = Tracker(preset)

    # `boundingBox` is OpenCV's keyword.
    def init(self, image: np.ndarray, boundingBox: Iterable[float]) -> None:
        self._tracker.init(image, boundingBox)

    def update(self, image: np.ndarray) -> tuple[bool, tuple[int, int, int, int]]:
        """Return False and a box of zeros while lost, as OpenCV does.

        Keep calling, and it searches.
        """
        result = self._tracker.update(image)
        if result.state is State.LOST:
            return False, (0, 0, 0, 0)
        x, y, width, height = map(round, result.box)
        return True, (x, y, max(width, 1), max(height, 1))


def create(preset: str | TrackerConfig = "kcf") -> OpenCvTracker:
    """Create a tracker, in place of `cv2.TrackerCSRT_create()` and its like."""
    return OpenCvTracker(preset)
