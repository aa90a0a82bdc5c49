"""Axis-aligned boxes: zero-based floats, with pixel edges on integers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

# Far beyond any frame, and small enough that no product of coordinates overflows.
MAX_COORDINATE = 1e6


class Box(NamedTuple):
    """A box is given by its top left corner and its size, in pixels."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def around(cls, centre_x: float, centre_y: float, width: float, height: float) -> Box:
        return cls(centre_x - width / 2, centre_y - height / 2, width, height)

    @classmethod
    def checked(cls, values: Iterable[float | str]) -> Box:
        """Make a box from outside input, or raise a ValueError that shows the input."""
        try:
            if isinstance(values, (str, bytes)):
                raise TypeError
            box = cls(*(float(value) for value in values))
        except (TypeError, ValueError, OverflowError):
            raise ValueError(f"a box is four numbers x, y, w, h; got {values!r:.80}") from None
        if not all(abs(value) <= MAX_COORDINATE for value in box):
            raise ValueError(f"box {box} must be finite and within {MAX_COORDINATE:.0f} px")
        if min(box.width, box.height) < 1:
            raise ValueError(f"box {box} must be at least 1 px wide and high")
        return box

    def __str__(self) -> str:
        return f"({self.x:g}, {self.y:g}, {self.width:g}, {self.height:g})"

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def side(self) -> float:
        """Return the side of a square of the same area."""
        return math.sqrt(self.width * self.height)

    def grid(self, side: float) -> tuple[int, int]:
        """Return rows and columns of about `side` squared cells, like the box but never thin."""
        stretch = min(max(math.sqrt(self.width / self.height), 0.6), 1 / 0.6)
        return round(side / stretch), round(side * stretch)

    def moved(self, shift_x: float, shift_y: float) -> Box:
        return Box(self.x + shift_x, self.y + shift_y, self.width, self.height)

    def moved_along(self, angle: float, across: float, down: float) -> Box:
        """Move along axes that are turned by an angle."""
        cosine, sine = math.cos(angle), math.sin(angle)
        return self.moved(cosine * across - sine * down, sine * across + cosine * down)

    def resized(self, factor_x: float, factor_y: float) -> Box:
        """Grow or shrink about the centre."""
        return Box.around(*self.centre, self.width * factor_x, self.height * factor_y)

    def turned(self, angle: float) -> Box:
        """Return the upright box around this one's ellipse, turned: few things have corners."""
        if not angle:
            return self
        cosine, sine = math.cos(angle), math.sin(angle)
        width = math.hypot(self.width * cosine, self.height * sine)
        return Box.around(*self.centre, width, math.hypot(self.width * sine, self.height * cosine))

    def corners_turned(self, angle: float) -> Box:
        """Return the upright box around this one's corners when it has turned."""
        cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
        width, height = self[2:]
        return Box.around(
            *self.centre, width * cosine + height * sine, width * sine + height * cosine
        )

    def zoomed(self, factor_x: float, factor_y: float) -> Box:
        """Return the same box in an image that was resized by these factors."""
        x, y, width, height = self
        return Box(x * factor_x, y * factor_y, width * factor_x, height * factor_y)

    def centred_within(self, bounds: Box) -> Box:
        """Return the nearest box of this size whose centre is in the bounds."""
        x, y = self.centre
        inside_x = min(max(x, bounds.x), bounds.x + bounds.width)
        return self.moved(inside_x - x, min(max(y, bounds.y), bounds.y + bounds.height) - y)

    def intersection(self, other: Box) -> Box:
        """Return the shared part, of zero width or height if there is none."""
        left, top = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(left, top, max(right - left, 0.0), max(bottom - top, 0.0))

    def contains(self, other: Box) -> bool:
        return (
            self.x <= other.x <= self.x + self.width - other.width
            and self.y <= other.y <= self.y + self.height - other.height
        )

    def iou(self, other: Box) -> float:
        shared = self.intersection(other).area
        return shared / (self.area + other.area - shared) if shared > 0 else 0.0

    def distance(self, other: Box) -> float:
        """Return the distance between the centres."""
        return math.dist(self.centre, other.centre)


def shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the areas of intersection of two arrays of boxes that broadcast."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., :2] + first[..., 2:], second[..., :2] + second[..., 2:])
    sides = np.maximum(high - low, 0)
    return sides[..., 0] * sides[..., 1]


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the IoU of two arrays of boxes that broadcast."""
    shared = shared_areas(first, second)
    return shared / (first[..., 2] * first[..., 3] + second[..., 2] * second[..., 3] - shared)


def covered_shares(boxes: np.ndarray) -> np.ndarray:
    """Return the share of each row's box that each column's covers, or 0 for itself."""
    shares = shared_areas(boxes[:, None], boxes) / (boxes[:, 2] * boxes[:, 3])[:, None]
    np.fill_diagonal(shares, 0)
    return shares
