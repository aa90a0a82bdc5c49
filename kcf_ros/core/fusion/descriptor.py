"""What a track looks like: the colour stripes of its detections, summed over time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kcf_ros.core.appearance.stripes import Colours
from kcf_ros.core.fusion.history import StampedFrame
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.colours import colour_histograms

_COLUMNS, _ROWS = 16, 32  # that are sampled of a box; half as many columns lie on each side of it
_BACKGROUND = 10.0  # weight of a colour's share beside a box, against its share inside
_INDEPENDENCE = 0.3  # seconds after which a view is a new sample; an earlier one counts in part
_MEMORY = 40.0  # independent views over which the mean runs
_LEAST_CLEAR = 0.1  # what a wholly overlapped view counts for, as some things always are
_FIRST_TYPICAL = 1.6  # the likeness that is expected of a track's next view, until it is known
_TYPICAL_MEMORY = 5.0  # independent views over which that is averaged
_MOST_TYPICAL = 2.4  # A higher likeness only says that nothing has moved.


class Descriptor:
    """Views count by the time between them, so a fast detector proves no more than a slow one."""

    def __init__(self, colours: Colours, time: float, clear: float) -> None:
        """`clear` is the share of the box that nothing overlaps."""
        self.mean = self.recent = colours
        self.views = max(clear, _LEAST_CLEAR)  # how many independent, clear ones the mean holds
        self.typical = _FIRST_TYPICAL
        self._time = time

    def add(self, colours: Colours, time: float, clear: float, likeness: float) -> None:
        """Take in a view that has this likeness to the mean."""
        novelty = min(max(time - self._time, 0) / _INDEPENDENCE, 1)
        weight = novelty * max(clear, _LEAST_CLEAR)
        self.typical += (min(likeness, _MOST_TYPICAL) - self.typical) * weight / _TYPICAL_MEMORY
        self.recent, self._time = _blend(self.recent, colours, novelty), max(time, self._time)
        self._include(colours, weight)

    def absorb(self, younger: Descriptor) -> None:
        self.recent, self._time = younger.recent, younger._time
        self._include(younger.mean, younger.views)

    def _include(self, colours: Colours, weight: float) -> None:
        self.mean = _blend(self.mean, colours, weight / (self.views + weight))
        self.views = min(self.views + weight, _MEMORY)


def describe(stamped: StampedFrame, boxes: Sequence[Box]) -> list[Colours]:
    """The stripes of boxes in reference pixels, with little weight on the background's colours."""
    frame, side = stamped.frame, _COLUMNS // 2
    wide = np.array(
        [frame.sample(stamped.to_pixels(box).resized(2, 1), 2 * _COLUMNS, _ROWS) for box in boxes]
    )
    level = frame.light.level
    inside = colour_histograms(wide[:, :, side:-side], level)
    sides = colour_histograms(np.concatenate((wide[:, :, :side], wide[:, :, -side:])), level)
    # The background lies on both sides. A neighbour, or the frame's repeated border, lies on one.
    beside = np.minimum(sides[: len(boxes)], sides[len(boxes) :])
    own = inside * inside / (inside + _BACKGROUND * beside + 1e-9)
    own /= own.sum(axis=(2, 3), keepdims=True) * own.shape[1]
    return [Colours(each.ravel(), frame.light.is_grey) for each in np.sqrt(own, dtype=np.float32)]


def _blend(old: Colours, new: Colours, share: float) -> Colours:
    if share >= 1 or old.is_grey != new.is_grey:
        return new
    roots = old.roots + np.float32(share) * (new.roots - old.roots)
    return Colours(roots / np.sqrt(roots @ roots), new.is_grey)
