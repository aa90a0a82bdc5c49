"""A replay's table: for each frame and target, what the node would have published."""

from __future__ import annotations

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from kcf_ros.core.geometry.locator import Fix, Locator
from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.core.geometry.pairing import MAX_WAITING
from kcf_ros.core.result import State, Target
from kcf_ros.footage.kinds import beginning_with
from kcf_ros.messages.pipeline import Answer
from kcf_ros.text import cell

_BOX_COLUMNS = ("stamp", "id", "class", "state", "x", "y", "w", "h", "confidence")
COLUMNS = (*_BOX_COLUMNS, "reason", "pan", "tilt", "position_x", "position_y", "position_z")
TABLE = beginning_with("a replay's table", ",".join(_BOX_COLUMNS))  # Every release's begins so.
_HELD_FRAMES = 2 * MAX_WAITING  # A relay may send each frame twice, and a repeat isn't paired.


@dataclasses.dataclass
class FrameRecord:
    """The outcome of one frame, without its pixels."""

    time: float  # seconds from the start of the bag
    period: float  # seconds
    header: Any
    targets: Sequence[Target]
    angles: dict[str, tuple[float, float]] = dataclasses.field(default_factory=dict)  # by id
    no_pose: dict[str, NoPose] = dataclasses.field(default_factory=dict)  # by id
    fix: Fix | None = None  # It is None until the frame has met its depth image.

    @property
    def stamp(self) -> str:
        return f"{self.header.stamp.sec}.{self.header.stamp.nanosec:09}"

    def rows(self) -> Iterator[list[str]]:
        positions, causes = (
            (self.fix.positions, self.fix.causes) if self.fix else ({}, self.no_pose)
        )
        for id, class_id, result, _ in self.targets:
            box = [math.nan] * 4 if result.state is State.LOST else result.box
            yield [
                self.stamp,
                cell(id),
                cell(class_id),
                result.state.name,
                *_numbers(box, 2),
                f"{result.confidence:.3f}",
                cell(result.reason or (causes[id].value if id in causes else "")),
                *_numbers(self.angles.get(id, [math.nan] * 2), 5),
                *_numbers(positions.get(id, [math.nan] * 3), 3),
            ]


class FrameQueue:
    """It holds each frame's record back for as long as its depth image may still come."""

    def __init__(self, write: Callable[[FrameRecord], None], *, has_depth: bool) -> None:
        self._write, self._has_depth = write, has_depth
        self._held: deque[FrameRecord] = deque()

    def add(self, time: float, period: float, answer: Answer, locator: Locator) -> FrameRecord:
        record, fix = FrameRecord(time, period, answer.header, answer.targets), answer.fix
        if fix and fix.has_depth:
            record.fix = fix
        if fix and (followed := fix.view.followed):
            if aim := locator.aim(followed, fix.view):
                record.angles[followed.id] = aim.angles
            if self._has_depth and answer.no_pose:
                record.no_pose[followed.id] = answer.no_pose
        self._held.append(record)
        self.flush(keep=_HELD_FRAMES if self._has_depth and not record.fix else 0)
        return record

    def add_late_fix(self, fix: Fix) -> None:
        for record in self._held:
            if record.header is fix.view.header:
                record.fix = fix

    def flush(self, keep: int = 0) -> None:
        while len(self._held) > keep:
            self._write(self._held.popleft())


def _numbers(values: Sequence[float] | np.ndarray, decimals: int) -> list[str]:
    return ["NaN" if math.isnan(value) else f"{value:.{decimals}f}" for value in values]
