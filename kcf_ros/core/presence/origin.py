"""Noticing that a track has slid onto the background."""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.features import shrink
from kcf_ros.core.presence.appearance import unit
from kcf_ros.core.presence.recovery import Trusted
from kcf_ros.core.presence.search import Tile

_CALM_INTERVAL, _ALERT_INTERVAL = 12, 4  # frames between checks
# How alike two views of its surroundings are if a box moves through them, and if it rests.
_MOVING, _RESTING = 0.6, 0.95
_PLACES, _PLACE_INTERVAL = 8, 2  # surroundings that are remembered, and checks between them
# A box is suspect by as much as it falls short of this: its identity with the first view, plus
# half of the share of its colour separation that is left.
_INNOCENT = 0.95
_SEEN = 0.83  # the correlation from which a box shows the same thing as an old tile
_FADED, _UNLIKE = 0.45, 0.35  # that share and that identity, if nothing of the target is left
_MAX_SUSPICION, _PARDON = 0.7, 0.7


class Origin:
    """A slow slide is learnt as it happens, so confidence never falls.

    The box then rests in its surroundings and is unlike the first view. So is a target that has
    turned and stopped, but what a slid box shows was seen beside the target before.
    """

    def __init__(self, trusted: Trusted) -> None:
        self.trusted = trusted
        self._wait = _ALERT_INTERVAL
        self._moves = 0
        self._places = deque([trusted.surroundings], _PLACES)
        self._suspicion = 0.0
        self._ring: np.ndarray | None = None

    def is_abandoned(self, frame: Frame, box: Box, separation: float, place: Tile) -> bool:
        """Call on each tracked frame. `place` is a recent tile around the target."""
        self._wait -= 1
        if self._wait > 0:
            return False
        before, self._ring = self._ring, _ring(frame, box)
        likeness = 0.0 if before is None else float(before @ self._ring)
        rest = min(max((likeness - _MOVING) / (_RESTING - _MOVING), 0), 1)
        self._suspicion *= _PARDON + (1 - _PARDON) * rest
        evidence = rest and rest * self._evidence(frame, box, separation)
        self._suspicion = max(self._suspicion + evidence, 0)
        self._wait = _ALERT_INTERVAL if evidence > 0 else _CALM_INTERVAL
        if not rest:
            self._moves += 1
            if not self._moves % _PLACE_INTERVAL:
                self._places.append(place)
        return self._suspicion > _MAX_SUSPICION

    def _evidence(self, frame: Frame, box: Box, separation: float) -> float:
        """Positive if the box seems to hold background, negative if the target."""
        model, judge, _ = self.trusted
        identity = judge.identity(judge.assess(frame, model.locate(frame, box)))
        left = separation / model.separation if separation < model.separation else 1.0
        shortfall = _INNOCENT - identity - left / 2
        if shortfall <= 0 or (left < _FADED and identity < _UNLIKE):
            return shortfall
        is_seen = any(place.match_beside(frame, box) > _SEEN for place in reversed(self._places))
        return shortfall if is_seen else 0.0


def _ring(frame: Frame, box: Box) -> np.ndarray:
    """The detail around a box, as a unit vector."""
    grey = cv2.cvtColor(frame.sample(box.resized(2.5, 2.5), 60, 60), cv2.COLOR_BGR2GRAY)
    detail: np.ndarray = shrink(grey, 2).astype(np.float32)
    detail -= cv2.blur(detail, (7, 7))
    detail[8:22, 8:22] = 0
    return unit(detail.ravel())
