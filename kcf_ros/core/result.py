"""What a tracker says of one frame."""

from __future__ import annotations

import dataclasses
import enum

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
