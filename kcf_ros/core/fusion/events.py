"""Changes of a target's state, and their causes."""

from __future__ import annotations

import enum
from typing import NamedTuple


class Event(NamedTuple):
    """An event tells of a change in a target's state, in words for people."""

    stamp: float  # of the newest frame
    id: str
    kind: str  # picked, started, lost, recovered, corrected or dropped
    cause: str


class Cause(enum.Enum):
    """It says why a target isn't TRACKING. The values are the reasons that a user reads."""

    CONTESTED = "it can't be told from a bystander"
    HIDDEN = "the detector lost it behind something, or at the border"
    MISTAKEN = "the box looks more like a bystander"
    UNCONFIRMED = "the detector doesn't see it in the box"
    SILENT = "the detector is required, and has been silent"
    COVERED = "something nearer is in front"


class Drop(enum.Enum):
    """It says why a track is no longer a target. The values are the causes that a user reads."""

    RESET = "reset"
    FEWER = "max_targets was lowered"
    PICKED_AGAIN = "it was picked again"
    FOR_PICK = "a pick took its place"
    FOR_DETECTION = "a detection took its place"
    REIDENTIFIED = "it turned out to be an older target"
    DUPLICATE = "it sits on an older target"
    LOST = "lost for longer than lost_timeout"
    UNCONFIRMED = "not detected for detector.confirm_timeout"
    FAULT = "an unexpected error"
