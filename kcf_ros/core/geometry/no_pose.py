"""Why the followed target has no pose."""

from __future__ import annotations

import enum


class NoPose(enum.Enum):
    """The values are the words that a user reads."""

    INACTIVE = "the node is not active"
    NO_FRAMES = "no fresh frames"
    NO_TARGET = "no target"
    NEW_TARGET = "changing to another target"
    NO_DETECTOR = "the required detector is silent"
    NOT_TRACKING = "the target is uncertain or lost"
    NO_CALIBRATION = "no calibration"
    FOREIGN_CALIBRATION = "the calibration is of another camera"
    OUTSIDE_CALIBRATION = "the target is outside the lens model"
    NO_DEPTH = "no depth image has come"
    DEPTH_STOPPED = "depth has stopped"
    DEPTH_UNPAIRED = "no depth image for this frame"
    FOREIGN_DEPTH = "depth is not aligned with the frames"
    NO_READING = "no depth on the target: too near, too far or too thin"
    NEARER = "something nearer is in front"
    FARTHER = "the depth in the box is too far to be the target's"
