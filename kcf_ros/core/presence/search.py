"""Re-detection: which tile to search next, and which of its places may be the target."""

from __future__ import annotations

import enum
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
_FAR_COST = 1.3  # log odds that a place loses for each unit of the logarithm of its farness
_FOLLOWED_IOU = 0.5  # from which a place is where a look-alike has moved
_PROMISING = 0.1  # chance from which a candidate is followed up
_HOPELESS = -1.8  # log odds below which a place is not worth examining
_SECOND_ODDS = 0.0  # log odds from which a place is examined beside another
_NEAR_SHARE = 0.83  # side of the tile at the expected place, over that of the others
_OTHER_ZOOMS = 0.65, 1.5  # of the tiles that try the expected place at another size
_SWEEP_ZOOMS = 1, 0.65, 1.5, 1, 0.45, 2.2  # of each sweep
_SPOT_ORDER = 0, 1, 0, 2, 0, 3  # the best comes up most often
_MOST_TILES = 64  # along a side of the frame


class _Elsewhere(enum.IntEnum):
    """The tiles that aren't at the expected place and size take turns in this order."""

    COLOURS = 0
    SWEEP = 1
    OTHER_SIZE = 2


class Search:
    """It looks at one tile on a frame, so that a lost frame has a fixed cost."""

    def __init__(self, keyframes: Keyframes, box: Box, distractors: list[Box]) -> None:
        self.estimate = box
        self.region: Box | None = None
        self._templates, self._turn = keyframes.templates(), 0
        self._colours = keyframes.newest.crop.histogram()
        self._is_promising = False  # whether `estimate` is a candidate
        self._sweep: Iterator[Box] | None = None
        # What was in view together with the target isn't the target, however like it it looks.
        self._distractors = distractors

    def zoom(self, factor_x: float, factor_y: float) -> None:
        """Go on in frames of another resolution."""
        self.estimate, self._sweep = self.estimate.zoomed(factor_x, factor_y), None
        self._distractors = [box.zoomed(factor_x, factor_y) for box in self._distractors]

    def propose(self, step: Step, is_near: bool) -> list[Box]:
        """Return at most two boxes: the promising candidate so far, and the next tile's best."""
        self._turn += 1
        expected = step.motion.expected(step.now)[self._turn // 2 % 2]
        expected = expected.centred_within(step.frame.bounds)
        kept = [self.estimate] * self._is_promising
        self.estimate = kept[0] if kept else expected
        if not step.loss.search_cells:
            return [self.estimate]
        places = self._find_places(step, self._next_tile(step, expected, is_near))
        least = max(_SECOND_ODDS, places[0][1] - RIVAL_MARGIN) if places else 0.0
        boxes = [box for box, odds in places if odds >= least]
        if not (boxes or kept):
            boxes = [box for box, odds in places[:1] if odds >= _HOPELESS]
        # The tile knows where the candidate has moved, and the candidate its own size.
        moved = [box for box, _ in places if kept and is_same(box, self.estimate)]
        if moved:
            kept = [Box.around(*moved[0].centre, *self.estimate[2:])]
        return [*kept, *(box for box in boxes if box not in moved)][:2]

    def note(self, best: Assessment) -> None:
        """Take in the best candidate of a frame."""
        self._is_promising = best.chance > _PROMISING and not self.is_distractor(best.box)
        if self._is_promising:
            self.estimate = best.box

    def is_distractor(self, box: Box) -> bool:
        return any(is_same(box, distractor) for distractor in self._distractors)

    def _find_places(self, step: Step, tile: Tile) -> list[tuple[Box, float]]:
        """Return a tile's best places with their log odds, distance included, best first."""
        self.region, places = tile.region, tile.propose(self._templates, _PROPOSALS)
        self._distractors = [
            _follow(distractor, [box for box, _ in places]) for distractor in self._distractors
        ]
        weighed = [
            (box, score - _FAR_COST * math.log1p(step.motion.farness(box, step.now)))
            for box, score in places
            if not self.is_distractor(box)
        ]
        return sorted(weighed, key=lambda place: -place[1])

    def _next_tile(self, step: Step, expected: Box, is_near: bool) -> Tile:
        """Every other tile is at the expected place. The rest try colours, sizes and a sweep."""
        frame, cells = step.frame, step.loss.search_cells
        near_cells = round(cells * _NEAR_SHARE)
        if is_near or self._turn % 2:
            return _tile_around(frame, expected, near_cells)
        lap, kind = divmod(self._turn // 2 - 1, len(_Elsewhere))
        if kind == _Elsewhere.COLOURS:
            spots = colour_spots(frame, self._colours, step.motion.box)
            spot = spots[_SPOT_ORDER[lap % len(_SPOT_ORDER)] % len(spots)]
            return _tile_around(frame, spot, near_cells)
        if kind == _Elsewhere.SWEEP:
            self._sweep = self._sweep or _sweep(frame.bounds, step.motion.box, cells)
            return _tile_around(frame, next(self._sweep), cells)
        zoom = _OTHER_ZOOMS[lap % len(_OTHER_ZOOMS)]
        return _tile_around(frame, expected.resized(zoom, zoom), near_cells)


def _follow(distractor: Box, boxes: list[Box]) -> Box:
    """It keeps its size, since the boxes are of whichever size was searched."""
    near = (Box.around(*box.centre, *distractor[2:]) for box in boxes)
    return next((box for box in near if box.iou(distractor) > _FOLLOWED_IOU), distractor)


def is_same(first: Box, second: Box) -> bool:
    return first.iou(second) > _SAME_IOU


def _sweep(bounds: Box, expected: Box, cells: int) -> Iterator[Box]:
    """Yield the middle box of each tile, outwards over the frame and without end."""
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
    """Return the tile nearest to a box that spends few of its cells outside the frame."""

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
