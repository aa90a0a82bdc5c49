"""What a track looks like: the colour stripes of its detections, summed over time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kcf_ros.core.appearance.stripes import Colours, Identity

_INDEPENDENCE = 0.3  # seconds after which a view is a new sample; an earlier one counts in part
_MEMORY = 15.0  # independent views over which the mean runs
_GALLERY_STEP = 1.5  # independent views between two that are kept
_LEAST_CLEAR = 0.1  # what a wholly overlapped view counts for, as some things always are
_FIRST_TYPICAL = 1.9  # the likeness that is expected of a track's next view, until it is known
_TYPICAL_MEMORY = 5.0  # independent views over which that is averaged
_MOST_TYPICAL = 2.4  # a higher likeness only says that nothing has moved


class Descriptor:
    """Views count by the time between them, so a fast detector proves no more than a slow one."""

    def __init__(self, colours: Colours, time: float, clear: float = 1.0) -> None:
        self.mean = self.recent = colours
        self.views = max(clear, _LEAST_CLEAR)  # how many independent, clear ones the mean holds
        self.gallery = Identity([colours])  # its most different clear views
        self.typical = _FIRST_TYPICAL
        self._unkept = 0.0  # views since the gallery last got one
        self._time = time

    def add(self, colours: Colours, time: float, clear: float, likeness: float) -> None:
        """`clear` is the share of the box that nothing overlaps, and `likeness` is to the mean."""
        novelty = min(max(time - self._time, 0) / _INDEPENDENCE, 1)
        weight = novelty * max(clear, _LEAST_CLEAR)
        self.typical += (min(likeness, _MOST_TYPICAL) - self.typical) * weight / _TYPICAL_MEMORY
        self.recent, self._time = _blend(self.recent, colours, novelty), max(time, self._time)
        self._include(colours, weight)
        self._unkept += weight
        if self._unkept >= _GALLERY_STEP:
            self.gallery, self._unkept = self.gallery.with_view(self.recent), 0.0

    def absorb(self, younger: Descriptor) -> None:
        self.recent, self._time = younger.recent, younger._time
        self._include(younger.mean, younger.views)
        self.gallery = self.gallery.with_view(younger.mean)

    def _include(self, colours: Colours, weight: float) -> None:
        self.mean = _blend(self.mean, colours, weight / (self.views + weight))
        self.views = min(self.views + weight, _MEMORY)


def likenesses(rows: Sequence[Colours], columns: Sequence[Colours]) -> np.ndarray:
    return Identity(rows).compare(columns)


def _blend(old: Colours, new: Colours, share: float) -> Colours:
    if share >= 1 or old.is_grey != new.is_grey:
        return new
    roots = old.roots + np.float32(share) * (new.roots - old.roots)
    return Colours(roots / np.sqrt(roots @ roots), new.is_grey)
