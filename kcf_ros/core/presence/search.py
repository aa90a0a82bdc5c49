"""Re-detection: which tile to search next, and which of its places may be the target."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from kcf_ros.core.appearance.keyframes import Keyframes
from kcf_ros.core.appearance.network import BOX_CELLS
from kcf_ros.core.appearance.spots import colour_spots
from kcf_ros.core.appearance.tile import Tile
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.presence.confidence import Assessment, Step

RIVAL_MARGIN = 2.0  # log odds within which a second place could as well be the target
_PROPOSALS = 4  # places of a tile
_SAME_IOU = 0.25  # from which two boxes hold one thing
_FAR_COST = 2.0  # log odds that a place loses for each unit of the logarithm of its farness
_FOLLOWED_IOU = 0.5  # from which a place is where a look-alike has moved
_PROMISING = 0.1  # chance from which a candidate is followed up
_HOPELESS = -3.0  # log odds below which a place is not worth examining
_NEAR_ZOOMS = 1, 1, 0.65, 1, 1.5  # of the tiles at the expected place, over the last size
_SWEEP_ZOOMS = 1, 0.65, 1.5, 1, 0.45, 2.2  # of each sweep
_SPOT_ORDER = 0, 1, 0, 2, 0, 3  # the best comes up most often
_MOST_TILES = 64  # along a side of the frame


class Search:
    """It looks at one tile on a frame, so that a lost frame has a fixed cost."""

    def __init__(self, keyframes: Keyframes, box: Box, doubles: list[Box]) -> None:
        self.estimate = box
        self.region: Box | None = None
        self._templates, self._turn = keyframes.templates(), 0
        self._colours = keyframes.newest.crop.histogram()
        self._is_promising = False  # whether `estimate` is a candidate
        self._sweep: Iterator[Box] | None = None
        # What was in view together with the target isn't the target, however like it it looks.
        self._doubles = doubles

    def zoom(self, factor_x: float, factor_y: float) -> None:
        """Go on in frames of another resolution."""
        self.estimate, self._sweep = self.estimate.zoomed(factor_x, factor_y), None
        self._doubles = [box.zoomed(factor_x, factor_y) for box in self._doubles]

    def propose(self, step: Step, is_near: bool) -> list[Box]:
        """At most two boxes: the promising candidate so far, and the best of the next tile."""
        self._turn += 1
        expected = step.motion.expected(step.now)[self._turn // 2 % 2]
        expected = expected.centred_within(step.frame.bounds)
        kept = [self.estimate] * self._is_promising
        self.estimate = kept[0] if kept else expected
        if not step.loss.search_cells:
            return [self.estimate]
        middle = expected if is_near else self._next_middle(step, expected)
        places = self._find_places(step, middle)
        least = max(_HOPELESS, places[0][1] - RIVAL_MARGIN) if places else 0.0
        boxes = [box for box, odds in places if odds >= least]
        # The tile knows where the candidate has moved, and the candidate its own size.
        moved = [box for box, _ in places if kept and is_same(box, self.estimate)]
        if moved:
            kept = [Box.around(*moved[0].centre, *self.estimate[2:])]
        return [*kept, *(box for box in boxes if box not in moved)][:2]

    def note(self, best: Assessment) -> None:
        """Take in the best candidate of a frame."""
        self._is_promising = best.chance > _PROMISING and not self.is_double(best.box)
        if self._is_promising:
            self.estimate = best.box

    def is_double(self, box: Box) -> bool:
        return any(is_same(box, double) for double in self._doubles)

    def _find_places(self, step: Step, middle: Box) -> list[tuple[Box, float]]:
        """Those of a tile with their log odds, distance included, best first."""
        tile = _tile_around(step.frame, middle, step.loss.search_cells)
        self.region, places = tile.region, tile.propose(self._templates, _PROPOSALS)
        self._doubles = [_follow(double, [box for box, _ in places]) for double in self._doubles]
        weighed = [
            (box, score - _FAR_COST * math.log1p(step.motion.farness(box, step.now)))
            for box, score in places
            if not self.is_double(box)
        ]
        return sorted(weighed, key=lambda place: -place[1])

    def _next_middle(self, step: Step, expected: Box) -> Box:
        """The expected place by turns with the target's colours and a sweep over the frame."""
        if self._turn % 2:
            zoom = _NEAR_ZOOMS[self._turn // 2 % len(_NEAR_ZOOMS)]
            return expected.resized(zoom, zoom)
        if self._turn % 4:
            spots = colour_spots(step.frame, self._colours, step.motion.box)
            return spots[_SPOT_ORDER[self._turn // 4 % len(_SPOT_ORDER)] % len(spots)]
        bounds, cells = step.frame.bounds, step.loss.search_cells
        self._sweep = self._sweep or _sweep(bounds, step.motion.box, cells)
        return next(self._sweep)


def _follow(double: Box, boxes: list[Box]) -> Box:
    """It keeps its size, since the boxes are of whichever size was searched."""
    near = (Box.around(*box.centre, *double[2:]) for box in boxes)
    return next((box for box in near if box.iou(double) > _FOLLOWED_IOU), double)


def is_same(first: Box, second: Box) -> bool:
    return first.iou(second) > _SAME_IOU


def _sweep(bounds: Box, expected: Box, cells: int) -> Iterator[Box]:
    """Where to centre each tile, and at which size: outwards over the frame, without end."""
    for zoom in itertools.cycle(_SWEEP_ZOOMS):
        box = expected.resized(zoom, zoom)
        stride = cells / BOX_CELLS - 1  # tiles overlap by one target, so that it lies whole in one
        columns = min(math.ceil(bounds.width / box.width / stride), _MOST_TILES)
        rows = min(math.ceil(bounds.height / box.height / stride), _MOST_TILES)
        width, height = bounds.width / columns, bounds.height / rows
        tiles = [
            Box.around((column + 0.5) * width, (row + 0.5) * height, *box[2:])
            for row, column in itertools.product(range(rows), range(columns))
        ]
        yield from sorted(tiles, key=expected.distance)


def _tile_around(frame: Frame, box: Box, cells: int) -> Tile:
    """The tile nearest to a box that spends few of its cells outside the frame."""

    def span(centre: float, length: float, limit: int, most: int) -> tuple[float, int]:
        cell, margin = length / BOX_CELLS, length / 2
        count = max(min(most, math.ceil((limit + 2 * margin) / cell)), BOX_CELLS + 2)
        half = count * cell / 2 - margin
        return min(max(centre, half), limit - half), count

    # Things move as many pixels sideways as up and down, whatever their shape.
    stretch = min(max((box.width / box.height) ** 0.35, 0.7), 1.3)
    y, rows = span(box.centre[1], box.height, frame.height, round(cells * stretch))
    x, columns = span(box.centre[0], box.width, frame.width, min(cells**2 // rows, 2 * cells))
    return Tile(frame, Box.around(x, y, *box[2:]), rows, columns)
