"""Looking for a lost target, one tile a frame, from where it should be out to the whole frame."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.features import shrink
from kcf_ros.core.model.response import vertex
from kcf_ros.core.presence.appearance import CELL, CONTEXT, Appearance

_NEAR_SCALES = (1.0, 1.0, 0.8, 1.0, 1.25)
_FAR_SCALES = (1.0, 0.7, 1.4, 1.0, 0.5, 2.0)
_PEAKS = 4
_TAKEN = -1.0


class Tile(NamedTuple):
    """A part of a frame, resampled so that a target of `target`'s size fits the template."""

    region: Box
    patch: np.ndarray
    target: Box

    @classmethod
    def around(cls, frame: Frame, target: Box, appearance: Appearance, cells: int) -> Tile:
        """The tile nearest to a box that spends few of its cells outside the frame."""

        def span(
            centre: float, length: float, template: int, limit: int, most: int
        ) -> tuple[float, float, int]:
            cell = length * CONTEXT / template
            margin = cell * template * 0.3
            count = max(min(most, math.ceil((limit + 2 * margin) / cell / 4) * 4), template + 1)
            start = min(max(centre - count * cell / 2, -margin), limit + margin - count * cell)
            return start, count * cell, count

        centre_x, centre_y = target.centre
        y, height, rows = span(centre_y, target.height, appearance.rows, frame.height, cells)
        most = min(cells**2 // rows, 2 * cells)
        x, width, columns = span(centre_x, target.width, appearance.columns, frame.width, most)
        region = Box(x, y, width, height)
        return cls(region, frame.sample(region, columns * CELL, rows * CELL), target)

    def propose(self, appearance: Appearance) -> list[Box]:
        """The few places that look most like the target, best first."""
        scores = appearance.match(self.patch)
        cell_x = self.region.width * CELL / self.patch.shape[1]
        cell_y = self.region.height * CELL / self.patch.shape[0]
        half_rows, half_columns = appearance.rows // 2, appearance.columns // 2
        boxes, free, at = [], scores.copy(), scores.item
        for _ in range(_PEAKS):
            row, column = divmod(int(free.argmax()), scores.shape[1])
            if free[row, column] == _TAKEN:
                break
            down = (
                vertex(at(row - 1, column), at(row, column), at(row + 1, column))
                if 0 < row < len(scores) - 1
                else 0
            )
            across = (
                vertex(at(row, column - 1), at(row, column), at(row, column + 1))
                if 0 < column < scores.shape[1] - 1
                else 0
            )
            free[
                max(row - half_rows, 0) : row + half_rows + 1,
                max(column - half_columns, 0) : column + half_columns + 1,
            ] = _TAKEN
            centre_x = self.region.x + (column + across + appearance.columns / 2) * cell_x
            centre_y = self.region.y + (row + down + appearance.rows / 2) * cell_y
            boxes.append(Box.around(centre_x, centre_y, self.target.width, self.target.height))
        return boxes

    def match_beside(self, frame: Frame, box: Box) -> float:
        """The best correlation of a box's content with the part of this tile beside its target."""
        old = shrink(cv2.cvtColor(self.patch, cv2.COLOR_BGR2GRAY), 2)
        target, size = self.on_patch(self.target).zoomed(0.5, 0.5), self.on_patch(box)
        columns = min(max(round(size.width / 2), 4), old.shape[1])
        rows = min(max(round(size.height / 2), 4), old.shape[0])
        new = shrink(cv2.cvtColor(frame.sample(box, 2 * columns, 2 * rows), cv2.COLOR_BGR2GRAY), 2)
        scores = cv2.matchTemplate(old, new, cv2.TM_CCOEFF_NORMED)
        own = target.resized(1.2, 1.2).moved(-columns / 2, -rows / 2)
        cv2.rectangle(scores, tuple(map(round, own)), 0, cv2.FILLED)
        return float(scores.max()) if np.ptp(new) else 0.0  # OpenCV matches flat with anything

    def zoomed(self, factor_x: float, factor_y: float) -> Tile:
        return Tile(
            self.region.zoomed(factor_x, factor_y),
            self.patch,
            self.target.zoomed(factor_x, factor_y),
        )

    def on_patch(self, box: Box) -> Box:
        rows, columns = self.patch.shape[:2]
        box = box.moved(-self.region.x, -self.region.y)
        return box.zoomed(columns / self.region.width, rows / self.region.height)


def search_order(bounds: Box, expected: Box, appearance: Appearance, cells: int) -> Iterator[Box]:
    """Where to centre each frame's tile, and at which size: near and far by turns."""

    def far() -> Iterator[Box]:
        for scale in cycle(_FAR_SCALES):
            box = expected.resized(scale, scale)
            # Tiles overlap by one target, so that it lies whole in one of them.
            stride_x = box.width * CONTEXT * (cells / appearance.columns - 1)
            stride_y = box.height * CONTEXT * (cells / appearance.rows - 1)
            columns = min(math.ceil(bounds.width / stride_x), 64)
            rows = min(math.ceil(bounds.height / stride_y), 64)
            tiles = [
                Box.around(
                    (column + 0.5) * bounds.width / columns,
                    (row + 0.5) * bounds.height / rows,
                    box.width,
                    box.height,
                )
                for row in range(rows)
                for column in range(columns)
            ]
            yield from sorted(tiles, key=expected.distance)

    outwards = far()
    for turn, scale in enumerate(cycle(_NEAR_SCALES)):
        yield expected.resized(scale, scale)
        # The longer the loss, the less the old position says.
        for _ in range(0 if turn < 2 else 1 if turn < 30 else 3):
            yield next(outwards)
