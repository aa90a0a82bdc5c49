"""One spell of doubt: deciding which candidate, if any, is the target again."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Model
from kcf_ros.core.presence.confidence import Judge, Verdict
from kcf_ros.core.presence.search import Tile, search_order
from kcf_ros.core.settings.tracker import LossConfig

_SAME = 0.25  # IoU above which two boxes hold one object
_LOOK_ALIKE = 0.8  # a confidence that only the target or its double reaches
_TIE = 0.08  # two candidates closer than this in merit can't be told apart
# What a candidate's merit loses: far from the expected place, where the surroundings resemble the
# target, and at the start of a loss, when the occluder is the likeliest candidate.
_FAR_COST, _CLUTTER_COST, _EARLY_COST = 0.34, 0.36, 0.18
_EARLY_FRAMES = 28
# A long loss tries so many places that one would pass by chance, so the bar rises again.
_LATE_COST, _LATE_FRAMES = 0.1, 45
_CERTAIN = 0.75  # a merit that needs no probation
_PROBATION_FRAMES, _CHALLENGE_INTERVAL = 36, 3
_SPREAD, _SPREAD_GROWTH = 0.7, 0.1  # of the expected place, in target sides and sides a frame
_NEAR_CONFIRMATIONS, _FAR_CONFIRMATIONS = 2, 5
_RESIZE = 1.15
_LEAD_MARGIN = 0.15  # a candidate this close to passing is checked again on the next frame
_PLAUSIBLE = 0.2  # the merit from which a candidate is the best estimate, though not reported


class Trusted(NamedTuple):
    """What was known on a frame that left no doubt."""

    model: Model
    judge: Judge
    surroundings: Tile

    @classmethod
    def take(
        cls, model: Model, judge: Judge, frame: Frame, box: Box, config: LossConfig
    ) -> Trusted:
        tile = Tile.around(frame, box, judge.appearance, max(config.search_cells * 3 // 4, 24))
        return cls(model.snapshot(), judge.snapshot(), tile)

    def zoomed(self, factor_x: float, factor_y: float) -> Trusted:
        return self._replace(surroundings=self.surroundings.zoomed(factor_x, factor_y))


class Recovery:
    def __init__(self, trusted: Trusted, expected: Box, frames: int = 1) -> None:
        self.model, self.judge, tile = trusted
        self.expected = self.estimate = expected
        self.frames = frames
        self.region: Box | None = None
        self._order: Iterator[Box] | None = None
        self._leads: list[Box] = []  # candidates that are checked again on the next frame
        self._confirmations = 0
        self._held_merit = 0.0
        self._probation_frames = 0
        # What was in view together with the target isn't the target, however like it it looks.
        others = [box for box in tile.propose(self.judge.appearance) if box.iou(tile.target) < 0.1]
        scores = self.judge.resemblances(Frame(tile.patch), [*map(tile.on_patch, others)])
        self._clutter = max(scores, default=0.0)
        self._strangers = [
            box for box, score in zip(others, scores, strict=True) if score > _LOOK_ALIKE
        ][:2]

    def zoom(self, factor_x: float, factor_y: float) -> None:
        """Go on in frames of another resolution."""
        self.expected = self.estimate = self.expected.zoomed(factor_x, factor_y)
        self._strangers = [box.zoomed(factor_x, factor_y) for box in self._strangers]
        self._order, self._leads = None, []

    def search(self, frame: Frame, followed: Box, config: LossConfig) -> tuple[Verdict, bool]:
        """The best candidate in this frame, and whether it is the target beyond doubt."""
        best, self._held_merit, is_found = self._scan(frame, followed, config)
        return best, is_found

    @property
    def is_settled(self) -> bool:
        return self._held_merit > _CERTAIN or self._probation_frames >= _PROBATION_FRAMES

    def challenge(self, frame: Frame, held: Box, config: LossConfig) -> Verdict | None:
        """After a weak match the search goes on a while, in case the real target turns up."""
        self._probation_frames += 1
        if self._probation_frames % _CHALLENGE_INTERVAL:
            return None
        best, merit, is_found = self._scan(frame, held, config)
        is_held = best.location.box.iou(held) > _SAME
        if merit <= self._held_merit + (0 if is_held else _TIE) or not (is_held or is_found):
            return None
        self._held_merit = merit
        return None if is_held else best

    def _scan(self, frame: Frame, followed: Box, config: LossConfig) -> tuple[Verdict, float, bool]:
        self.frames += 1
        strangers = (self._verify(frame, box) for box in self._strangers)
        self._strangers = [
            seen.location.box for seen in strangers if seen.confidence >= config.min_confidence
        ]
        verdicts = (self._verify(frame, box) for box in self._candidates(frame, followed, config))
        ranked = [(self._merit(verdict), verdict) for verdict in verdicts]
        ranked.sort(key=lambda pair: -pair[0])
        merit, best = ranked[0]
        box = best.location.box
        rivals = [
            other.location.box
            for other_merit, other in ranked[1:]
            if other.location.box.iou(box) < _SAME
            and other_merit > 0
            and (
                other_merit > merit - _TIE
                or other.confidence > max(best.confidence - 0.1, _LOOK_ALIKE)
            )
        ]
        needed = config.resume_confidence + _EARLY_COST * max(1 - self.frames / _EARLY_FRAMES, 0)
        needed += _LATE_COST * min(max(self.frames / _LATE_FRAMES - 1, 0), 1)
        passes = merit >= needed and best.signs.psr >= config.min_psr
        if not passes or rivals:
            self._confirmations = 0
        elif self._leads and self._leads[0].distance(box) < box.side:
            self._confirmations += 1
        else:
            self._confirmations = 1
        self._leads = (
            [box, *rivals[:passes]] if merit > config.resume_confidence - _LEAD_MARGIN else []
        )
        self.estimate = (
            box if merit > _PLAUSIBLE or box.distance(followed) < 0.5 * box.side else followed
        )
        # Waiting gives the search time to come across a look-alike.
        wanted = _NEAR_CONFIRMATIONS if self._reach(box) > 0.3 else _FAR_CONFIRMATIONS
        return best, merit, self._confirmations >= wanted

    def _reach(self, box: Box) -> float:
        """From 1 where the target is expected, to 0 where it could hardly be by now."""
        spread = self.expected.side * (_SPREAD + _SPREAD_GROWTH * self.frames)
        return math.exp(-0.5 * (self.expected.distance(box) / spread) ** 2)

    def _merit(self, verdict: Verdict) -> float:
        box = verdict.location.box
        if self.is_stranger(box):
            return 0.0
        identity = self.judge.identity(verdict)
        # The better the match, the less its place matters: the camera may have turned.
        far = (1 - self._reach(box)) * (1 - 0.7 * min(max(identity - 0.6, 0) / 0.3, 1))
        return identity - _FAR_COST * far - _CLUTTER_COST * (self._clutter - 0.3)

    def _candidates(self, frame: Frame, followed: Box, config: LossConfig) -> list[Box]:
        """At most three boxes, so that a lost frame has a fixed cost."""
        appearance, proposals = self.judge.appearance, [followed, self.expected]
        if cells := config.search_cells:
            self._order = self._order or search_order(
                frame.bounds, self.expected, appearance, cells
            )
            if self._confirmations == 1 and self._leads:  # first see whether it has a double
                place = Box.around(*self.expected.centre, *self._leads[0][2:])
            else:
                place = next(self._order)
            tile = Tile.around(frame, place, appearance, cells)
            self.region = tile.region
            proposals += tile.propose(appearance)

        # A tile has only one scale, so the best lead's size is refined from frame to frame.
        factor = _RESIZE ** (-1) ** self.frames
        sizes = [size for lead in self._leads[:1] for size in (lead, lead.resized(factor, factor))]
        fresh: list[Box] = []
        for box in proposals:
            is_known = any(box.iou(lead) > 0.5 for lead in self._leads)
            if not (is_known or self.is_stranger(box) or any(box.iou(old) > 0.8 for old in fresh)):
                fresh.append(box)
        scores = self.judge.resemblances(frame, sizes + fresh)
        promise = {
            box: score + _FAR_COST * self._reach(box)
            for box, score in zip(sizes + fresh, scores, strict=True)
        }
        boxes = [max(sizes, key=promise.__getitem__), *self._leads[1:]] if sizes else []
        for box in sorted(fresh, key=promise.__getitem__, reverse=True):
            if len(boxes) < 2 + (len(self._leads) > 1 or self._confirmations > 0) and all(
                box.iou(other) < 0.5 for other in boxes
            ):
                boxes.append(box)
        return boxes or [followed]

    def _verify(self, frame: Frame, box: Box) -> Verdict:
        return self.judge.assess(frame, self.model.locate(frame, box))

    def is_stranger(self, box: Box) -> bool:
        return any(box.iou(stranger) > _SAME for stranger in self._strangers)
