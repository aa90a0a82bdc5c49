"""Where the targets are in space, from frames and depth images that come in any order."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.core.fusion.pursuit import COVERED, Standing
from kcf_ros.core.geometry.aim import Aim, aim_at
from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.geometry.depth import Depth, target_depth
from kcf_ros.core.geometry.pairing import Pairing
from kcf_ros.core.geometry.range_gate import RangeGate
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State, Target

# The reasons of a LOST target whose tracker holds a box. Measuring that box renews a cover, or
# shows in the end that the earlier distance was wrong.
_WITHHELD = COVERED, Standing.AWAITING.value


class View(NamedTuple):
    """What the tracker made of a frame."""

    header: Any  # the caller's, to label the result with
    stamp: float
    clock: float  # seconds of footage
    bounds: Box
    targets: Sequence[Target]
    followed: Target | None

    def hiding(self, ids: Collection[str]) -> View:
        """With these targets LOST, as the tracker will have them from the next frame on."""
        return self._replace(
            targets=[
                target._replace(result=target.result.lost(COVERED)) if target.id in ids else target
                for target in self.targets
            ],
            followed=None if self.followed and self.followed.id in ids else self.followed,
        )


class Fix(NamedTuple):
    view: View
    positions: dict[str, np.ndarray]  # metres in the optical frame, by id; only measured ones
    has_depth: bool = True  # if not, another fix of this view may follow
    covered: Sequence[str] = ()  # the ids with something nearer in their box; LOST in `view`


class Locator:
    def __init__(self, max_gap: float) -> None:
        self.camera: Camera | None = None
        self.pairing: Pairing[View, Depth] = Pairing(max_gap)
        self._gates: dict[str, RangeGate] = {}

    def ray(self, target: Target, bounds: Box) -> np.ndarray | None:
        return self.camera.ray(*target.result.box.centre, bounds) if self.camera else None

    def aim(self, target: Target, bounds: Box) -> Aim | None:
        return aim_at(self.camera, target.result, bounds) if self.camera else None

    def add_view(self, view: View) -> Fix:
        pair = self.pairing.add_frame(view.stamp, view)
        return self._fix(*pair) if pair else Fix(view, {}, has_depth=False)

    def add_depth(self, stamp: float, depth: Depth) -> Fix | None:
        pair = self.pairing.add_depth(stamp, depth)
        return self._fix(*pair) if pair else None

    def forget(self, id: str) -> None:
        """The id now means something else, which may be at any distance."""
        if self._gates.pop(id, None):
            self.pairing.clear()  # a frame that waits for its depth has the old one

    def _fix(self, view: View, depth: Depth) -> Fix:
        self._gates = {
            target.id: self._gates.get(target.id) or RangeGate() for target in view.targets
        }
        positions, covered = {}, []
        for target in view.targets:
            gate, result = self._gates[target.id], target.result
            is_tracking = result.state is State.TRACKING
            is_held = is_tracking or result.reason in _WITHHELD
            if not is_held:
                gate.note_doubt()
            if not is_held and result.state is State.LOST:
                continue
            if (place := self._measure(target, view.bounds, depth)) is None:
                continue
            metres, size = float(place[2]), math.sqrt(result.box.area / view.bounds.area)
            # A doubtful box is published too, so it can be covered. But it sets no distance.
            if not (gate.admits if is_held else gate.is_plausible)(metres, size, view.clock):
                covered += [target.id] if gate.is_nearer(metres) else []
            elif is_tracking:
                positions[target.id] = place
        return Fix(view.hiding(covered), positions, covered=covered)

    def _measure(self, target: Target, bounds: Box, depth: Depth) -> np.ndarray | None:
        """The place of whatever is in a target's box."""
        if (ray := self.ray(target, bounds)) is None:
            return None
        rows, columns = depth.values.shape
        box = target.result.box.zoomed(columns / bounds.width, rows / bounds.height)
        value = target_depth(depth.values, box)
        return None if value is None else ray * (value * depth.unit / ray[2])
