"""The protocols that play staged scenes, and how they are scored."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.core.result import State
from kcf_ros.footage import staging
from kcf_ros.footage.staging import Clip, Shot
from kcf_ros.offline.metrics import WRONG_IOU, mean
from kcf_ros.offline.runs import Contender

_HIDDEN_SHARE = 0.05  # A target that shows less of itself is hidden.
_PLAIN_SHARE = 0.9  # One that shows more is in plain view.
_GRACE_SECONDS = 0.25  # A box on a hidden target is a phantom only after this long.
_END_SECONDS = 0.75  # The scores at the end cover this long.
_HELD_IOU = 0.25

# A scene is made from the target's clip and another.
Scene = Callable[[Clip, Clip], Iterator[Shot]]


class SceneRecord(NamedTuple):
    """It holds one tracker's answers to one scene, frame by frame."""

    stamps: np.ndarray
    shown: np.ndarray
    reported: np.ndarray
    overlaps: np.ndarray

    def scores(self) -> dict[str, float | None]:
        stamps, reported = self.stamps, self.reported > 0
        last_seen = np.maximum.accumulate(np.where(self.shown >= _HIDDEN_SHARE, stamps, 0))
        plain, end = self.shown > _PLAIN_SHARE, stamps > stamps[-1] - _END_SECONDS
        held = reported & (self.overlaps > _HELD_IOU)
        return {
            "phantom": mean(reported[stamps - last_seen > _GRACE_SECONDS]),
            "wrong": mean((reported & (self.overlaps < WRONG_IOU))[plain]),
            "held": mean(held[plain]),
            "held_at_end": mean(held[plain & end]),
            "iou_at_end": mean((reported * self.overlaps)[plain & end]),
        }


def play(shots: Iterable[Shot], contenders: list[Contender]) -> list[SceneRecord]:
    """All contenders see each frame in turn, so that it is rendered once."""
    trackers = [contender.create(admits_loss=True) for contender in contenders]
    rows: list[list[tuple[float, ...]]] = [[] for _ in trackers]
    for index, (stamp, image, label, shown) in enumerate(shots):
        for tracker, answers in zip(trackers, rows, strict=True):
            if index:
                result = tracker.update(image, stamp)
                answers.append(
                    (stamp, shown, result.state is not State.LOST, result.box.iou(label))
                )
            else:
                tracker.init(image, label, stamp)
    return [SceneRecord(*np.transpose(answers)) for answers in rows]


class Staged(NamedTuple):
    title: str
    scenes: dict[str, Scene]

    def score(self, sequences: list[list[SceneRecord]]) -> dict[str, Any]:
        """Sequences count equally in a variant, and variants in the whole."""
        variants = {
            name: _means([records[index].scores() for records in sequences])
            for index, name in enumerate(self.scenes)
        }
        scores = _means([*variants.values()])
        if len(variants) == 1:
            return scores
        phantoms = [each["phantom"] for each in variants.values() if "phantom" in each]
        worst = {"worst_phantom": max(phantoms)} if phantoms else {}
        return {**scores, **worst, "variants": variants}


def _means(rows: list[Any]) -> dict[str, Any]:
    columns = {
        key: [row[key] for row in rows if row.get(key) is not None] for row in rows for key in row
    }
    return {key: mean(values) for key, values in columns.items() if values}


def _alone(
    scene: Callable[..., Iterator[Shot]], clip: Clip, other: Clip, **values: float
) -> Iterator[Shot]:
    return scene(clip, **values)


STAGED = {
    "passer": Staged(
        "Something passes in front",
        {
            f"{slide} s slide, {stay} s stay, {rate} fps": partial(
                staging.passer, slide=slide, stay=stay, rate=rate
            )
            for slide, stay, rate in (
                (0.2, 0.3, 30),
                (0.6, 3, 30),
                (2, 1.5, 30),
                (0.6, 1, 10),
                (1, 1, 60),
            )
        },
    ),
    "away": Staged(
        "The view pans away and back",
        {
            f"{pan} s pan, {stay} s stay, {rate} fps": partial(
                staging.away, pan=pan, stay=stay, rate=rate
            )
            for pan, stay, rate in ((1, 1, 30), (0.5, 5, 30), (1, 3, 10))
        },
    ),
    "jerks": Staged(
        "The view jerks",
        {
            f"{swing} s swing, {rate} fps": partial(_alone, staging.jerks, swing=swing, rate=rate)
            for swing, rate in ((0.2, 30), (0.3, 10))
        },
    ),
    "roll": Staged("The view rolls", {"30 fps": partial(_alone, staging.roll, rate=30)}),
    "still": Staged(
        "A still picture with noise", {"30 fps": partial(_alone, staging.still, rate=30)}
    ),
}
