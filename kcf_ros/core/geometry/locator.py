"""Where the targets are in space, from frames and depth images that come in any order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.geometry.depth import Depth, target_depth
from kcf_ros.core.geometry.pairing import Pairing
from kcf_ros.core.geometry.range_gate import RangeGate
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State, Target


class View(NamedTuple):
    """What the tracker made of a frame."""

    header: Any  # the caller's, to label the result with
    stamp: float
    clock: float  # seconds of footage
    bounds: Box
    targets: Sequence[Target]
    followed: Target | None


class Fix(NamedTuple):
    view: View
    positions: dict[str, np.ndarray]  # metres in the optical frame, by id; only measured ones
    has_depth: bool = True  # if not, another fix of this view may follow


class Locator:
    def __init__(self, max_gap: float) -> None:
        self.camera: Camera | None = None
        self.pairing: Pairing[View, Depth] = Pairing(max_gap)
        self._gates: dict[str, RangeGate] = {}

    def ray(self, target: Target, bounds: Box) -> np.ndarray | None:
        return self.camera.ray(*target.result.box.centre, bounds) if self.camera else None

    def add_view(self, view: View) -> Fix:
        pair = self.pairing.add_frame(view.stamp, view)
        return self._fix(*pair) if pair else Fix(view, {}, has_depth=False)

    def add_depth(self, stamp: float, depth: Depth) -> Fix | None:
        pair = self.pairing.add_depth(stamp, depth)
        return self._fix(*pair) if pair else None

    def _fix(self, view: View, depth: Depth) -> Fix:
        self._gates = {
            target.id: self._gates.get(target.id) or RangeGate() for target in view.targets
        }
        positions = {target.id: self._position(target, view, depth) for target in view.targets}
        return Fix(view, {id: place for id, place in positions.items() if place is not None})

    def _position(self, target: Target, view: View, depth: Depth) -> np.ndarray | None:
        gate, box, bounds = self._gates[target.id], target.result.box, view.bounds
        if target.result.state is not State.TRACKING:
            gate.note_doubt()
            return None
        if (ray := self.ray(target, bounds)) is None:
            return None
        rows, columns = depth.values.shape
        value = target_depth(depth.values, box.zoomed(columns / bounds.width, rows / bounds.height))
        if value is None:
            return None
        metres = value * depth.unit
        is_plausible = gate.admits(metres, math.sqrt(box.area / bounds.area), view.clock)
        return ray * (metres / ray[2]) if is_plausible else None
