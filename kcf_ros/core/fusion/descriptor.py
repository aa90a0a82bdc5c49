"""A track's appearance: the colour stripes of its detections, averaged over time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kcf_ros.core.appearance.stripes import Colours
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.colours import colour_histograms

_COLUMNS, _ROWS = 16, 32  # A box is sampled so, with half as many columns again on each side.
_BACKGROUND_WEIGHT = 10.0  # A colour's share beside a box counts so much against its share inside.
_INDEPENDENT_SECONDS = 0.3  # A view that comes sooner after the last one counts only in part.
_MEAN_VIEWS = 40.0  # The mean runs over so many independent views.
_MIN_VIEW_WEIGHT = 0.1  # A wholly overlapped view counts too, as some objects are never clear.
_FIRST_TYPICAL = 1.6  # A new track expects this similarity of its next view.
_TYPICAL_VIEWS = 5.0  # The typical similarity is averaged over so many independent views.
_MAX_TYPICAL = 2.4  # A higher similarity only says that nothing has moved.


class Descriptor:
    """Views count by the time between them, so a fast detector proves no more than a slow one."""

    def __init__(self, colours: Colours, time: float, clear: float) -> None:
        """`clear` is the share of the box that nothing overlaps."""
        self.mean = self.recent = colours
        self.views = max(clear, _MIN_VIEW_WEIGHT)  # It counts the independent, clear ones.
        self.typical = _FIRST_TYPICAL
        self._time = time

    def add(self, colours: Colours, time: float, clear: float, similarity: float) -> None:
        """Take in a view that has this similarity to the mean."""
        novelty = min(max(time - self._time, 0) / _INDEPENDENT_SECONDS, 1)
        weight = novelty * max(clear, _MIN_VIEW_WEIGHT)
        self.typical += (min(similarity, _MAX_TYPICAL) - self.typical) * weight / _TYPICAL_VIEWS
        self.recent, self._time = _blend(self.recent, colours, novelty), max(time, self._time)
        self._include(colours, weight)

    def merge(self, younger: Descriptor) -> None:
        self.recent, self._time = younger.recent, younger._time
        self._include(younger.mean, younger.views)

    def _include(self, colours: Colours, weight: float) -> None:
        self.mean = _blend(self.mean, colours, weight / (self.views + weight))
        self.views = min(self.views + weight, _MEAN_VIEWS)


def describe(stamped: StampedFrame, boxes: Sequence[Box]) -> list[Colours]:
    """Return the stripes of boxes in reference pixels, with little weight on the background."""
    frame, side = stamped.frame, _COLUMNS // 2
    wide = np.array(
        [frame.sample(stamped.to_pixels(box).resized(2, 1), 2 * _COLUMNS, _ROWS) for box in boxes]
    )
    level = frame.light.level
    inside = colour_histograms(wide[:, :, side:-side], level)
    sides = colour_histograms(np.concatenate((wide[:, :, :side], wide[:, :, -side:])), level)
    # The background lies on both sides. A neighbour, or the frame's repeated border, lies on one.
    beside = np.minimum(sides[: len(boxes)], sides[len(boxes) :])
    own = inside * inside / (inside + _BACKGROUND_WEIGHT * beside + 1e-9)
    own /= own.sum(axis=(2, 3), keepdims=True) * own.shape[1]
    return [Colours(each.ravel(), frame.light.is_grey) for each in np.sqrt(own, dtype=np.float32)]


def _blend(old: Colours, new: Colours, share: float) -> Colours:
    if share >= 1 or old.is_grey != new.is_grey:
        return new
    roots = old.roots + np.float32(share) * (new.roots - old.roots)
    return Colours(roots / np.sqrt(roots @ roots), new.is_grey)
