"""Earlier views of one target, and what the network says of a box against them."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from kcf_ros.core.appearance.network import Template, load_network
from kcf_ros.core.appearance.view import View
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame

_INTERVAL = 0.8  # least seconds between two keyframes
_KEPT = 3  # besides the first
_LEAST_VISIBILITY = 1.0  # logit of the share that shows, below which a target is covered
_FIRST_WEIGHT = 2.0  # of the first keyframe's edges over the other's, since they can't have drifted
_BOX_ERROR = 0.17  # box sides by which the edges of a tracked box are usually off
_SLIGHT_CORRECTION = 0.14  # box sides, summed over the edges
_LOG_ODDS = -8.0, 4.0  # beyond which more says nothing more
_TURN_NOISE = 0.05  # radians; most measured turns that are smaller are swinging limbs


class NetworkFeatures(NamedTuple):
    """These are log odds and logarithms. More of each speaks for the target."""

    presence: float  # by the keyframe that suits best
    visibility: float  # likewise
    sharpness: float  # of the edges


class Check(NamedTuple):
    """A check is the network's comparison of a box with the keyframes."""

    time: float
    view: View
    features: NetworkFeatures
    edges: list[float]  # by how much the left, top, right and bottom should move, in box sides
    turn: float  # radians, clockwise

    @property
    def correction(self) -> float:
        """Return how far the edges should move in all, in box sides."""
        return sum(map(abs, self.edges))

    @property
    def is_slight(self) -> bool:
        return self.correction < _SLIGHT_CORRECTION

    @property
    def is_covered(self) -> bool:
        return self.features.visibility < _LEAST_VISIBILITY

    @property
    def reliability(self) -> float:
        """Return how far the edges beat a tracked box's own, as the gain of a Kalman filter."""
        return 1 / (1 + (math.exp(-self.features.sharpness) / _BOX_ERROR) ** 2)

    def corrected(self, box: Box, angle: float, gain: float, aspect_gain: float) -> Box:
        """Apply a share of the correction to a box, and `aspect_gain` times that to its shape."""
        left, top, right, bottom = self.edges
        widen, heighten = (math.log(max(1 + part, 0.3)) for part in (right - left, bottom - top))
        zoom, stretch = gain * (widen + heighten) / 2, gain * aspect_gain * (widen - heighten) / 2
        across, down = (left + right) / 2 * box.width, (top + bottom) / 2 * box.height
        moved = box.moved_along(angle, gain * across, gain * down)
        return moved.resized(math.exp(zoom + stretch), math.exp(zoom - stretch))


class Keyframes:
    """It keeps the first view, which alone is certain, and the latest that left no doubt."""

    def __init__(self, frame: Frame, box: Box, now: float) -> None:
        self._first = View.of(frame, box)
        self._later: deque[View] = deque(maxlen=_KEPT)
        self._keys, self._posteriors = _keys_of(self._first)
        self._added_at = now

    @property
    def newest(self) -> View:
        return self._later[-1] if self._later else self._first

    def templates(self) -> Template:
        """Return what to search for: the first view, the mean of the later ones, and the last."""
        views = self._first, *(self._later or [self._first]), self.newest
        fields = zip(*(view.template for view in views), strict=True)
        # A score is linear in its template, so one mean stands for several.
        return Template(
            *(np.concatenate((first, sum(rest) / len(rest), last)) for first, *rest, last in fields)
        )

    def offer(self, check: Check) -> None:
        """Keep a checked view if one is due and nothing covers it."""
        if check.time - self._added_at < _INTERVAL or check.is_covered:
            return
        self._later.append(check.view)
        self._added_at = check.time
        # An occluder may be sliding into the newest, so a box is compared with the one before.
        keys, posteriors = _keys_of(self._later[max(len(self._later) - 2, 0)])
        self._keys = np.concatenate((self._keys[:1], keys))
        self._posteriors = np.concatenate((self._posteriors[:1], posteriors))

    def check(self, frame: Frame, box: Box, now: float) -> Check:
        network, view = load_network(), View.of(frame, box)
        said = network.compare(view.features, self._keys, view.crop.colour_maps(self._posteriors))
        presences = said.presence.clip(*_LOG_ODDS)
        # Each keyframe's edges count by their precision, and by the chance that they mean anything.
        weights = np.exp(-2 * said.edge_error.clip(-5, 2)) / (1 + np.exp(-presences))
        weights[0] *= _FIRST_WEIGHT
        weights /= weights.sum()
        features = NetworkFeatures(
            presence=float(presences.max()),
            visibility=float(said.visibility.clip(*_LOG_ODDS).max()),
            sharpness=-float(weights @ said.edge_error),
        )
        # The crop is stretched, so the two shears weigh differently in a least-squares turn.
        (across, down), aspect = (weights @ said.shears).tolist(), box.width / box.height
        turn = (down * aspect - across / aspect) / (aspect**2 + aspect**-2)
        turn *= turn**2 / (turn**2 + _TURN_NOISE**2)
        # Edges and a turn count as far as there is a target to put them on.
        chance = 1 / (1 + math.exp(-features.presence))
        return Check(now, view, features, (chance * weights @ said.edges).tolist(), chance * turn)


def _keys_of(view: View) -> tuple[np.ndarray, np.ndarray]:
    """Return what a comparison needs of a keyframe: its keys, and its colours' posteriors."""
    return load_network().keys(view.features), view.crop.posteriors()[None]
