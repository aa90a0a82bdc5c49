"""Earlier views of one target, and what the network says of a box against them.

A slow occluder is learnt as it arrives, so no running model can notice it. But what a box holds
now was somewhere a second ago: on the target, or beside it.
"""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.network import BOX_CELLS, Descriptors, Template, load_network
from kcf_ros.core.appearance.stripes import Identity
from kcf_ros.core.appearance.tile import Tile
from kcf_ros.core.appearance.view import View
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame

_INTERVAL = 0.55  # least seconds between two keyframes
# The keyframes, counted back from the newest, in whose surroundings a box is looked for. A count,
# unlike an age, keeps the clean ones through a long doubt.
_LAGS = 0, 1, 3
_LEAST_VISIBILITY = 1.0  # logit of the share that must show in a new keyframe
_FIRST_WEIGHT = 2.0  # of the first keyframe's edges over the others', since they can't have drifted
_BOX_ERROR = 0.07  # box sides by which the edges of a tracked box are usually off
_LOG_ODDS = -8.0, 4.0  # beyond which more says nothing more
_TURN_NOISE = 0.05  # radians; most measured turns that are smaller are swinging limbs
_SURROUNDINGS = 20, 32  # rows and columns of cells; things mostly stand side by side
_OFFSETS = np.maximum.outer(
    *(abs(np.arange(cells - BOX_CELLS + 1) - (cells - BOX_CELLS) / 2) for cells in _SURROUNDINGS)
)
_ON = np.flatnonzero(_OFFSETS <= 0.25 * BOX_CELLS)  # places on the remembered target
_BESIDE = np.flatnonzero(_OFFSETS > 0.7 * BOX_CELLS)  # and on something else


class Keyframe(NamedTuple):
    view: View
    keys: np.ndarray
    posteriors: np.ndarray
    surroundings: Tile

    @classmethod
    def of(cls, frame: Frame, box: Box, view: View) -> Keyframe:
        keys = load_network().keys(view.features)[0]
        return cls(view, keys, view.crop.posteriors(), Tile(frame, box, *_SURROUNDINGS))


class AppearanceFeatures(NamedTuple):
    """Log odds and logarithms. More of each speaks for the target."""

    presence: float  # by the keyframe that suits best
    visibility: float  # likewise
    old_visibility: float  # by those from before an occluder can have slid in
    sharpness: float  # of the edges
    old_match: float  # the search's score on the target in the oldest keyframe
    recent_match: float  # and in one about a second old
    least_margin: float  # by which the score on the target beats that beside it, at worst
    best_margin: float  # and at best
    best_stripes: float
    worst_stripes: float
    same_contrast: float


class Check(NamedTuple):
    """What the network makes of a box."""

    view: View
    features: AppearanceFeatures
    edges: list[float]  # by how much the left, top, right and bottom should move, in box sides
    turn: float  # radians, clockwise

    @property
    def reliability(self) -> float:
        """How far the edges beat a tracked box's own, as the gain of a Kalman filter."""
        return 1 / (1 + (math.exp(-self.features.sharpness) / _BOX_ERROR) ** 2)

    def corrected(self, box: Box, angle: float, gain: float, aspect_gain: float) -> Box:
        """The box with a share of the correction, and `aspect_gain` times that for its shape."""
        left, top, right, bottom = self.edges
        widen, heighten = (math.log(max(1 + part, 0.3)) for part in (right - left, bottom - top))
        zoom, stretch = gain * (widen + heighten) / 2, gain * aspect_gain * (widen - heighten) / 2
        across, down = (left + right) / 2 * box.width, (top + bottom) / 2 * box.height
        moved = box.moved_along(angle, gain * across, gain * down)
        return moved.resized(math.exp(zoom + stretch), math.exp(zoom - stretch))


class Keyframes:
    """The first view, which alone is certain, and the latest ones that left no doubt."""

    def __init__(self, frame: Frame, box: Box, now: float) -> None:
        self._first = Keyframe.of(frame, box, View.of(frame, box))
        self._later = deque([self._first] * (_LAGS[-1] + 1), _LAGS[-1] + 1)
        self._refresh(now)

    @property
    def newest(self) -> Keyframe:
        return self._later[-1]

    def templates(self) -> Template:
        """What to search for: the target as at first, as it lately was, and as it last was."""
        views = self._first.view, *(each.view for each in self._later)
        fields = zip(*(view.template for view in views), strict=True)
        # A score is linear in its template, so one mean stands for several.
        return Template(
            *(np.concatenate((first, sum(rest) / len(rest), last)) for first, *rest, last in fields)
        )

    def offer(self, frame: Frame, box: Box, check: Check, now: float) -> bool:
        """Keep a checked view if one is due and nothing covers it. True if it was kept."""
        if now - self._added_at < _INTERVAL or check.features.visibility < _LEAST_VISIBILITY:
            return False
        self._later.append(Keyframe.of(frame, box, check.view))
        self._refresh(now)
        return True

    def check(self, frame: Frame, box: Box) -> Check:
        network, view = load_network(), View.of(frame, box)
        said = network.compare(view.features, self._keys, view.crop.colour_maps(self._posteriors))
        presences = said.presence.clip(*_LOG_ODDS)
        visibilities = said.visibility.clip(*_LOG_ODDS).tolist()
        # Each keyframe's edges count by their precision, and by the chance that they mean anything.
        weights = np.exp(-2 * said.edge_error.clip(-5, 2)) / (1 + np.exp(-presences))
        weights[0] *= _FIRST_WEIGHT
        weights /= weights.sum()
        scores = network.match(self._descriptors, view.template).reshape(len(_LAGS), -1)
        on, beside = (scores.take(places, 1).max(axis=1).tolist() for places in (_ON, _BESIDE))
        first_stripes, *stripes = self._stripes.compare([view.stripes])[:, 0].tolist()
        features = AppearanceFeatures(
            presence=float(presences.max()),
            visibility=max(visibilities),
            old_visibility=max(visibilities[: self._old_count]),
            sharpness=-float(weights @ said.edge_error),
            old_match=on[-1],
            recent_match=on[1],
            least_margin=min(own - other for own, other in zip(on, beside, strict=True)),
            best_margin=max(on) - max(beside),
            best_stripes=max(first_stripes, *stripes),
            worst_stripes=min(stripes),
            same_contrast=-abs(view.contrast - self._later[-2].view.contrast),
        )
        # The crop is stretched, so the two shears weigh differently in a least-squares turn.
        (across, down), aspect = (weights @ said.shears).tolist(), box.width / box.height
        turn = (down * aspect - across / aspect) / (aspect**2 + aspect**-2)
        turn *= turn**2 / (turn**2 + _TURN_NOISE**2)
        # Edges and a turn count as far as there is a target to put them on.
        chance = 1 / (1 + math.exp(-features.presence))
        return Check(view, features, (chance * weights @ said.edges).tolist(), chance * turn)

    def _refresh(self, now: float) -> None:
        self._added_at = now
        lagged = [self._later[-1 - lag] for lag in _LAGS]
        tiles = [each.surroundings.descriptors for each in lagged]
        self._descriptors = Descriptors(*map(np.concatenate, zip(*tiles, strict=True)))
        self._stripes = Identity([each.view.stripes for each in (self._first, *lagged)])
        chosen = self._first, self._later[0], self.newest
        compared = {id(each): each for each in chosen}.values()
        self._old_count = len({id(each) for each in chosen[:2]})
        self._keys = np.array([each.keys for each in compared])
        self._posteriors = np.array([each.posteriors for each in compared])
