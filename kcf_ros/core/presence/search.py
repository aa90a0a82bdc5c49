"""One spell of doubt: which boxes to put before the judge, and which are not the target."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator, Sequence

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.motion import Motion
from kcf_ros.core.presence.judge import Verdict
from kcf_ros.core.presence.memory import Keepsake, Memory
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.sweep import propose, spots, sweep, tile_around


class Search:
    """It names at most two boxes on a frame, so that a lost frame has a fixed cost."""

    def __init__(self, memory: Memory, motion: Motion, cause: str) -> None:
        self.cause = cause  # of the doubt, in a few words
        self.lead = motion.box  # the best estimate
        self.region: Box | None = None
        self.clutter = 0.0  # the merit that places other than the lead have lately reached
        self._is_lead_promising = False
        self._turn = 0
        self._memory, self._guises = memory, deque(memory.guises())
        self._orders: dict[int, Iterator[Box]] = {}  # a sweep for each guise
        self._merits: dict[Box, float] = {}  # of this frame's proposals
        # What was in view together with the target isn't the target, however like it it looks.
        self._doubles = memory.doubles(motion.box)

    @property
    def guise(self) -> Keepsake:
        """What is searched for at present."""
        return self._guises[0]

    def change_guise(self) -> None:
        self._guises.rotate()
        self._is_lead_promising = False

    def zoom(self, factor_x: float, factor_y: float) -> None:
        """Go on in frames of another resolution."""
        self.lead, self._orders = self.lead.zoomed(factor_x, factor_y), {}
        self._doubles = [box.zoomed(factor_x, factor_y) for box in self._doubles]

    def places(
        self, frame: Frame, motion: Motion, now: float, cells: int, is_near: bool
    ) -> list[Box]:
        """The lead, and the most promising place of the next tile, or of the nearest."""
        expected = motion.expected(now)
        if not self._is_lead_promising:
            self.lead = expected[self._turn % 2].centred_within(frame.bounds)
        self._turn += 1
        if not cells:
            return [self.lead]
        grid = self._memory.grid
        middle = (
            Box.around(*expected[0].centre, *self.lead[2:])
            if is_near
            else self._next_middle(frame, motion, now, cells)
        )
        tile = tile_around(frame, grid, middle, cells)
        self.region = tile.region
        boxes = propose(tile, grid, self.guise.look)
        self._doubles = [_follow(double, boxes) for double in self._doubles]
        boxes = [
            box
            for box in boxes
            if not self._is_double(box)
            and not (_is_same(box, self.lead) and box[2:] == self.lead[2:])
        ]
        merits = map(self._memory.merit, grid.looks(frame, boxes))
        self._merits = dict(zip(boxes, merits, strict=True))

        def promise(box: Box) -> float:
            return self._merits[box] - RULES.far_cost * math.log1p(motion.farness(box, now))

        # One that is no better than the clutter isn't worth the judge's time.
        best = max(boxes, key=promise, default=None)
        if best and self._merits[best] >= self.clutter:
            return [self.lead, best]
        # A lead has the size that was searched, which may only be near enough.
        resized = Box.around(*self.lead.centre, *motion.box[2:])
        return [self.lead] if self.lead[2:] == resized[2:] else [self.lead, resized]

    def review(self, verdicts: Sequence[Verdict], seconds: float) -> bool:
        """Take in the verdicts, best first. True if the best is no double and has no rival."""
        best, box = verdicts[0], verdicts[0].location.box
        if others := [merit for place, merit in self._merits.items() if not _is_same(place, box)]:
            rate = 1 / 2 if max(others) > self.clutter else min(seconds / RULES.habit, 1)
            self.clutter += (max(others) - self.clutter) * (rate if self.clutter else 1)
        is_double = self._is_double(box)
        self._is_lead_promising = best.chance > RULES.promising and not is_double
        if self._is_lead_promising:
            self.lead = box
        return not is_double and not any(
            other.odds > max(best.odds - 2 * RULES.unease, 0)
            and not _is_same(other.location.box, box)
            for other in verdicts[1:]
        )

    def _next_middle(self, frame: Frame, motion: Motion, now: float, cells: int) -> Box:
        """Where it is expected, where its colours are, and everywhere, by turns."""
        round_, kind = divmod(self._turn, 3)
        if not kind or now - motion.seen_at < RULES.check_interval:
            zoom = RULES.zoom ** ((round_ + 1) % 3 - 1)
            return motion.expected(now)[round_ % 2].resized(zoom, zoom)
        if kind == 1:
            places = spots(frame, self.guise.look, motion.box)
            zoom = RULES.zoom ** (0, 0, 2, 0, -2)[round_ % 5]
            return places[(0, 1, 0, 2, 0, 3)[round_ % 6] % len(places)].resized(zoom, zoom)
        everywhere = sweep(frame.bounds, motion.box, self._memory.grid, cells)
        return next(self._orders.setdefault(id(self.guise), everywhere))

    def _is_double(self, box: Box) -> bool:
        return any(_is_same(box, double) for double in self._doubles)


def _follow(double: Box, boxes: Sequence[Box]) -> Box:
    """It keeps its size, since the boxes are of whichever size was searched."""
    near = (Box.around(*box.centre, *double[2:]) for box in boxes)
    return next((box for box in near if box.iou(double) > 2 * RULES.same), double)


def _is_same(first: Box, second: Box) -> bool:
    return first.iou(second) > RULES.same
