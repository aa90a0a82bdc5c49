"""What the target and its surroundings looked like on earlier frames that left no doubt.

A slow occluder is learnt as it arrives, so no running model can notice it. But what the box holds
now was somewhere a second ago: on the target, or beside it.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.descriptor import FLAT, Descriptor, Grid, Surroundings
from kcf_ros.core.appearance.stripes import Identity
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame, Light

_INTERVAL = 0.28  # least seconds between two entries
# The entries, counted back from the newest, with which a box is compared. A count, unlike an age,
# keeps the clean ones through a long doubt.
_LAGS = 1, 2, 4, 8
_ON = 0.25  # box sides within which a match is on the remembered target
_BESIDE = 0.6  # box sides beyond which it is on something else
_LEAST_DISTANCE = 0.03  # between two colours; sensor noise alone makes as much
_DISTRACTOR = 0.6  # correlation, less the colours' distance, from which a neighbour is a look-alike


class Entry(NamedTuple):
    descriptor: Descriptor
    surroundings: Surroundings


class _PendingEntry(NamedTuple):
    """It holds the pixels of an entry, which a frame with less to do will describe."""

    descriptor: Descriptor
    patch: np.ndarray
    light: Light


class MemoryFeatures(NamedTuple):
    """More of each speaks for the target."""

    best_shape: float  # on the target, over the lags and the first frame
    best_stripes: float  # over all views
    newest_stripes: float
    shape_not_beside: float  # minus the best match beside the target
    colours_not_beside: float


class Recall(NamedTuple):
    """A recall is the memory's comparison of a box with its entries."""

    descriptor: Descriptor
    features: MemoryFeatures

    @property
    def is_blank(self) -> bool:
        return self.descriptor.texture < FLAT


class Memory:
    def __init__(self, frame: Frame, box: Box, now: float) -> None:
        self._grid = grid = Grid(box)
        surroundings = grid.surroundings(grid.sample_around(frame, box), frame.light)
        self._first = Entry(grid.describe(frame, box), surroundings)
        self._recent = deque([self._first] * (_LAGS[-1] + 1))
        self._older = Identity([self._first.descriptor.stripes])
        distances = abs(grid.offsets).max(axis=1)
        self._on, self._beside = (
            np.flatnonzero(distances <= _ON),
            np.flatnonzero(distances > _BESIDE),
        )
        self._added_at = now
        self._pending: _PendingEntry | None = None
        self._refresh()

    def offer(self, frame: Frame, box: Box, recall: Recall, now: float) -> bool:
        """Keep a box if an entry is due. Return True if it was kept."""
        if now - self._added_at < _INTERVAL:
            return False
        self._add_pending()
        self._added_at, patch = now, self._grid.sample_around(frame, box)
        self._pending = _PendingEntry(recall.descriptor, patch, frame.light)
        return True

    def catch_up(self, now: float) -> None:
        """Describe what an earlier frame offered, so that no frame has both that and a check."""
        if now > self._added_at:
            self._add_pending()

    def recall(self, frame: Frame, box: Box) -> Recall:
        self._add_pending()
        descriptor = self._grid.describe(frame, box)
        shape, distance = self._grid.match(self._surroundings, descriptor)
        newest, *stripes = self._stripes.compare([descriptor.stripes])[:, 0].tolist()
        features = MemoryFeatures(
            best_shape=float(shape.take(self._on, 1).max()),
            best_stripes=max(stripes),
            newest_stripes=newest,
            shape_not_beside=-float(shape.take(self._beside, 1).max()),
            colours_not_beside=math.log(_LEAST_DISTANCE + distance.take(self._beside, 1).min()),
        )
        return Recall(descriptor, features)

    def distractors(self, box: Box, angle: float) -> list[Box]:
        """Return where a look-alike was last seen beside the target, which is now in this box."""
        self._add_pending()
        descriptor, surroundings = self._recent[-1]
        shape, distance = self._grid.match(Surroundings.stacked([surroundings]), descriptor)
        scores = (shape - distance).take(self._beside)
        if scores.max() < _DISTRACTOR:
            return []
        across, down = self._grid.offsets[self._beside[scores.argmax()]].tolist()
        return [box.moved_along(angle, across * box.width, down * box.height)]

    def _add_pending(self) -> None:
        if not self._pending:
            return
        (descriptor, patch, light), self._pending = self._pending, None
        self._recent.append(Entry(descriptor, self._grid.surroundings(patch, light)))
        if (oldest := self._recent.popleft()) is not self._first:
            self._older = self._older.with_view(oldest.descriptor.stripes)
        self._refresh()

    def _refresh(self) -> None:
        lagged = [self._recent[-1 - lag] for lag in _LAGS]
        views = [each.descriptor.stripes for each in (self._recent[-1], *lagged)]
        self._stripes = Identity([*views, *self._older.views])
        self._surroundings = Surroundings.stacked(
            [each.surroundings for each in (*lagged, self._first)]
        )
