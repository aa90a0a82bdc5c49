"""Whether a depth image or a calibration is of the camera that takes the frames."""

from __future__ import annotations

import math
from typing import NamedTuple

_ASPECT_TOLERANCE = 0.02  # a share; scaled sizes are rounded, as 848x480 is from 16:9


def are_different_frames(one: str, other: str) -> bool:
    """An empty `frame_id` says nothing, and ROS 1's may start with a slash."""
    return bool(one and other) and one.lstrip("/") != other.lstrip("/")


class Sensor(NamedTuple):
    """It holds what a message tells of the camera that it is from."""

    frame_id: str
    width: float
    height: float

    def __str__(self) -> str:
        return f"{self.frame_id!r:.80} at {self.width:.0f}x{self.height:.0f}"

    def differs_from(self, other: Sensor) -> bool:
        """Tell whether the `frame_id` or the proportions differ, which is worth only a warning."""
        return any(self._mismatches(other))

    def is_foreign_to(self, other: Sensor) -> bool:
        """Tell whether both `frame_id` and proportions differ, which rules measurements out."""
        return all(self._mismatches(other))

    def _mismatches(self, other: Sensor) -> tuple[bool, bool]:
        is_same_shape = math.isclose(
            self.width * other.height, other.width * self.height, rel_tol=_ASPECT_TOLERANCE
        )
        return are_different_frames(self.frame_id, other.frame_id), not is_same_shape
