"""Covering a frame with one tile at a time, from where the target should be outwards."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import cycle

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.cells import describe_colours, nearest_bins
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.response import top_peaks
from kcf_ros.core.presence.looks import Grid, Look
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.tile import Tile, Tiles

# Limits on the work of one frame.
_MOST_TILES = 64  # along a side
_MOST_PIXELS = 160 * 90


def sweep(bounds: Box, expected: Box, grid: Grid, cells: int) -> Iterator[Box]:
    """Where to centre each tile, and at which size, without end."""
    for power in cycle((0, -1, 1, 0, -2, 2)):
        zoom = RULES.zoom ** (power * 1.5)
        box = expected.resized(zoom, zoom)
        # Tiles overlap by one target, so that it lies whole in one of them.
        stride = grid.region(box, cells - grid.rows, cells - grid.columns)
        columns = min(math.ceil(bounds.width / stride.width), _MOST_TILES)
        rows = min(math.ceil(bounds.height / stride.height), _MOST_TILES)
        width, height = bounds.width / columns, bounds.height / rows
        tiles = [
            Box.around((column + 0.5) * width, (row + 0.5) * height, box.width, box.height)
            for row in range(rows)
            for column in range(columns)
        ]
        yield from sorted(tiles, key=expected.distance)


def tile_around(frame: Frame, grid: Grid, box: Box, cells: int) -> Tile:
    """The tile nearest to a box that spends few of its cells outside the frame."""

    def span(centre: float, length: float, count: int, limit: int, most: int) -> tuple[float, int]:
        cell, margin = length * RULES.context / count, length * (1 - RULES.least_shown) / 2
        # In fours, so that few sizes of transform are ever built.
        count = max(min(most, math.ceil((limit + 2 * margin) / cell / 4) * 4), count + 2) | 1
        half = count * cell / 2 - margin
        return min(max(centre, half), limit - half), count

    y, rows = span(box.centre[1], box.height, grid.rows, frame.height, cells)
    most = min(cells**2 // rows, 2 * cells)
    x, columns = span(box.centre[0], box.width, grid.columns, frame.width, most)
    return Tile(frame, grid, Box.around(x, y, box.width, box.height), rows, columns)


def propose(tile: Tile, grid: Grid, look: Look) -> list[Box]:
    """The few places of a tile that are most like a look, best first."""
    (shape,), (distance,) = Tiles(grid, [tile]).match(look)
    share = cv2.sepFilter2D(
        _own_share(tile.colours, look), -1, grid.across, grid.down, anchor=(0, 0)
    )
    scores = shape - distance + share[: len(shape), : shape.shape[1]]
    peaks = top_peaks(scores, RULES.proposals, grid.rows // 2, grid.columns // 2)
    return [tile.box_at(row, column, tile.middle) for row, column in peaks]


def spots(frame: Frame, look: Look, box: Box) -> list[Box]:
    """The few places of the whole frame that have most of a look's colours, best first."""
    step = max(box.side / RULES.proposals, math.sqrt(frame.bounds.area / _MOST_PIXELS))
    columns, rows = math.ceil(frame.width / step), math.ceil(frame.height / step)
    patch = frame.turned(0).sample(frame.bounds, columns, rows)
    share = _own_share(describe_colours(patch, frame.light.level).reshape(3, rows, columns), look)
    width, height = (math.ceil(length / step / 2) for length in box[2:])
    middle, around = (cv2.blur(share, (width * n | 1, height * n | 1)) for n in (1, 6))
    blobs = middle - around / 2  # a wide area of those colours is no target
    peaks = top_peaks(blobs, RULES.proposals, 4 * height, 4 * width)
    return [
        Box.around((x + 0.5) / columns * frame.width, (y + 0.5) / rows * frame.height, *box[2:])
        for y, x in peaks
    ]


def _own_share(colours: np.ndarray, look: Look) -> np.ndarray:
    """How far each colour is the target's alone, in any arrangement: it may have turned or bent."""
    bins, target = nearest_bins(colours), look.colours.histogram.sum(axis=0).ravel()
    everywhere = (np.bincount(bins.ravel(), minlength=len(target)) + 1) / bins.size
    return (target / (target + everywhere)).astype(np.float32).take(bins)
