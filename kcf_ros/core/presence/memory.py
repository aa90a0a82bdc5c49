"""What the target and its surroundings looked like on earlier frames that left no doubt.

A slow occluder is learnt as it arrives, so no running model can notice it. But what the box holds
now was somewhere a second ago: on the target, or beside it.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.cells import SHAPE_CHANNELS
from kcf_ros.core.imaging.fourier import centred
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Model
from kcf_ros.core.presence.identity import Identity
from kcf_ros.core.presence.looks import Grid, Look
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.tile import Tile, Tiles


class Keepsake(NamedTuple):
    look: Look
    tile: Tile
    model: Model
    size: tuple[float, float]  # as shares of the frame's
    angle: float


class Recall(NamedTuple):
    """A look against the memory. More of each speaks for the target."""

    best_shape: float  # on the target, over the lags and the first frame
    worst_shape: float  # over the lags
    best_colours: float  # over all views
    worst_colours: float  # over the lags
    newest_colours: float
    shape_not_beside: float  # minus the best match beside the target
    colours_not_beside: float
    same_texture: float
    same_variety: float  # of the colours; a box that has slid onto a wall has less


class Memory:
    def __init__(self, frame: Frame, box: Box, model: Model, now: float) -> None:
        self.grid = grid = Grid(box)
        self.kept_at = now
        self._first = self._take(frame, box, grid.look(frame, box), model)
        self._recent = deque([self._first] * (RULES.lags[-1] + 1))
        self._older = Identity([self._first.look.colours])
        rows, columns = self._first.tile.places
        down, across = abs(centred(rows)) / grid.rows, abs(centred(columns)) / grid.columns
        reach = np.maximum.outer(down, across) * RULES.context
        self._on, self._off = np.flatnonzero(reach <= RULES.on), np.flatnonzero(reach > RULES.off)
        self._recall()

    @property
    def trusted(self) -> Keepsake:
        """The newest that a slide which has only just shown itself is unlikely to have spoilt."""
        return self._recalled[0]

    def guises(self) -> list[Keepsake]:
        """What to search for: the target as it lately was, and as at first, before any drift."""
        lately = self.grid.average([old.look for old in self._recalled[:-1]])
        return [self.trusted._replace(look=lately), self._first]

    def keep(self, frame: Frame, box: Box, look: Look, model: Model, now: float) -> None:
        """Lags count keepsakes, so that a long doubt doesn't push the clean ones out."""
        self._recent.append(self._take(frame, box, look, model))
        self.kept_at = now
        if (oldest := self._recent.popleft()) is not self._first:
            self._older = self._older.with_view(oldest.look.colours)
        self._recall()

    def recognise(self, identity: Identity) -> None:
        """Views that a detector has vouched for replace the older ones, which may have drifted."""
        self._older = identity
        self._recall()

    def merit(self, look: Look) -> float:
        """A quick score of a look, up to 1, by which a search ranks places."""
        colours = self._views.likenesses([look.colours]).item() / -math.log(RULES.floor)
        return (max((self._shapes @ look.shape).tolist()) + colours) / 2

    def look_back(self, look: Look) -> Recall:
        shape, distance = (maps.reshape(len(maps), -1) for maps in self._tiles.match(look))
        on_target = shape.take(self._on, 1).max(axis=1).tolist()
        newest, *colours = self._views.compare([look.colours])[:, 0].tolist()
        usual, lags = self.trusted.look, len(RULES.lags)
        return Recall(
            best_shape=max(on_target),
            worst_shape=min(on_target[:lags]),
            best_colours=max(colours),
            worst_colours=min(colours[:lags]),
            newest_colours=newest,
            shape_not_beside=-float(shape.take(self._off, 1).max()),
            colours_not_beside=math.log(RULES.floor + distance.take(self._off, 1).min()),
            same_texture=-abs(math.log((look.texture + RULES.flat) / (usual.texture + RULES.flat))),
            same_variety=min(math.log(_variety(look) / _variety(usual)), 0),
        )

    def doubles(self, box: Box) -> list[Box]:
        """Where something just like the target was last seen beside it, if it is in this box."""
        look, tile, *_ = self._recent[-1]
        shape, distance = Tiles(self.grid, [tile]).match(look)
        scores = (shape - distance).take(self._off)
        if scores.max() < RULES.double:
            return []
        return [tile.box_at(*divmod(self._off.item(scores.argmax()), tile.places[1]), box)]

    def _take(self, frame: Frame, box: Box, look: Look, model: Model) -> Keepsake:
        grid, (widths, heights) = self.grid, RULES.tile
        tile = Tile(frame, grid, box, heights * grid.rows, widths * grid.columns)
        return Keepsake(
            look,
            tile,
            model.snapshot(),
            (box.width / frame.width, box.height / frame.height),
            frame.angle,
        )

    def _recall(self) -> None:
        self._recalled = [self._recent[-1 - lag] for lag in RULES.lags]
        looks = [old.look for old in (self._recent[-1], *self._recalled)]
        self._shapes = np.array([look.shape for look in looks])
        self._views = Identity([*(look.colours for look in looks), *self._older.views])
        self._recalled.append(self._first)
        self._tiles = Tiles(self.grid, [old.tile for old in self._recalled])


def _variety(look: Look) -> float:
    colours = look.cells[SHAPE_CHANNELS:].reshape(3, -1)
    colours = colours - colours.sum(axis=1, keepdims=True) / colours.shape[1]
    return RULES.floor + math.sqrt(float(np.vdot(colours, colours)) / colours.shape[1])
