"""What a tracker says of one frame."""

from __future__ import annotations

import dataclasses
import enum
import math
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.boxes import Box


class State(enum.Enum):
    TRACKING = "tracking"
    UNCERTAIN = "uncertain"
    LOST = "lost"


@dataclasses.dataclass(frozen=True)
class Result:
    box: Box  # the best estimate, also when lost
    state: State
    confidence: float  # the chance that the box is on the target
    psr: float
    response: np.ndarray = dataclasses.field(repr=False, compare=False)  # zero shift in the middle
    search_region: Box | None = None  # where this frame was searched, while in doubt
    reason: str = ""  # why the state is not TRACKING
    velocity: tuple[float, float] = (0.0, 0.0)  # of the centre when last seen, in pixels a second
    angle: float = 0.0  # radians that it has turned since the start, clockwise in the image

    def lost(self, reason: str) -> Result:
        return dataclasses.replace(self, state=State.LOST, confidence=0.0, reason=reason)

    def doubted(self, least_confidence: float, reason: str) -> Result:
        """Return it as UNCERTAIN, with less confidence than any frame that is TRACKING."""
        confidence = min(self.confidence, math.nextafter(least_confidence, 0))
        return dataclasses.replace(
            self, state=State.UNCERTAIN, confidence=confidence, reason=reason
        )


class Target(NamedTuple):
    """It holds the result of one of several targets on one frame."""

    id: str
    class_id: str
    result: Result
    trail: tuple[tuple[float, float], ...] = ()  # its latest centres
