"""What happened in a run, frame by frame, and the figures that sum it up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from kcf_ros.simulation.world import DETECTOR_DEATH, PERSON, STRANGER


class Step(NamedTuple):
    """A step records one image. Its places are in the room's frame."""

    time: float
    state: str  # the tracker's
    x: float
    y: float
    heading: float
    speed: float
    turn_speed: float
    # The tracker's pose of this image puts the target here. It is NaN without a pose.
    pose_x: float
    pose_y: float

    @property
    def distance(self) -> float:
        """Return the metres from the robot to the person."""
        return math.dist((self.x, self.y), PERSON.position(self.time))


def summary(steps: Sequence[Step]) -> str:
    posed = [step for step in steps if not math.isnan(step.pose_x)]
    if not posed:
        return "the tracker gave no pose"
    strays = sum(
        math.dist(step[-2:], STRANGER.position(step.time))
        < math.dist(step[-2:], PERSON.position(step.time))
        for step in posed
    )
    distances = [step.distance for step in steps if step.time <= DETECTOR_DEATH]
    lines = [
        f"{len(posed)} of {len(steps)} frames had a pose, {strays} of them the stranger's",
        f"the robot kept {min(distances):.2f} to {max(distances):.2f} m from the person",
    ]
    last_move = max((step.time for step in steps if step.speed or step.turn_speed), default=0)
    if DETECTOR_DEATH < last_move < steps[-1].time:
        lines.append(f"it stood still {last_move - DETECTOR_DEATH:.1f} s after the detector died")
    return "\n".join(lines)
