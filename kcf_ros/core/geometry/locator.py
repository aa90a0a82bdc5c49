"""Where the targets are in space, from frames and depth images that come in any order."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.core.geometry.aim import Aim, aim_at
from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.geometry.depth import Depth, target_depth
from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.core.geometry.pairing import Pairing
from kcf_ros.core.geometry.range_gate import Range, RangeGate
from kcf_ros.core.geometry.sensor import Sensor
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State, Target


class View(NamedTuple):
    """A view holds what the tracker made of a frame."""

    header: Any  # The caller labels the result with it.
    stamp: float
    bounds: Box
    targets: Sequence[Target]
    followed: Target | None
    withheld: Collection[str] = ()  # These ids are LOST although their tracker holds a box.
    frame_id: str = ""

    @property
    def sensor(self) -> Sensor:
        return Sensor(self.frame_id, self.bounds.width, self.bounds.height)

    def hiding(self, ids: Collection[str]) -> View:
        """Return the view with these targets LOST, as they will be from the next frame on."""
        return self._replace(
            targets=[
                target._replace(result=target.result.lost(NoPose.NEARER.value))
                if target.id in ids
                else target
                for target in self.targets
            ],
            followed=None if self.followed and self.followed.id in ids else self.followed,
        )


class Fix(NamedTuple):
    view: View
    positions: dict[str, np.ndarray]  # metres in the optical frame, by id; only measured ones
    causes: dict[str, NoPose]  # It says, by id, why a box that was measured has no position.
    has_depth: bool = True  # If not, another fix of this view may follow.
    # These ids have something nearer in their box, and are LOST in `view`.
    covered: Sequence[str] = ()
    uncovered: Sequence[str] = ()  # These ids no longer have that.

    @property
    def ranges(self) -> dict[str, float]:
        """Return the metres from the camera to each position, by id."""
        return {id: math.hypot(*position) for id, position in self.positions.items()}


class Locator:
    def __init__(self, max_gap: float) -> None:
        self.camera: Camera | None = None
        self.pairing: Pairing[View, Depth] = Pairing(max_gap)
        self.covered: set[str] = set()  # An id stays here until a depth image shows otherwise.
        self._gates: dict[str, RangeGate] = {}

    def check_camera(self, view: View) -> NoPose | None:
        """Return why no point of this frame has a ray, if none has."""
        if not self.camera:
            return NoPose.NO_CALIBRATION
        return NoPose.FOREIGN_CALIBRATION if self.camera.sensor.is_foreign_to(view.sensor) else None

    def ray(self, target: Target, view: View) -> np.ndarray | None:
        if not self.camera or self.check_camera(view):
            return None
        return self.camera.ray(*target.result.box.centre, view.bounds)

    def aim(self, target: Target, view: View) -> Aim | None:
        if not self.camera or self.check_camera(view):
            return None
        return aim_at(self.camera, target.result, view.bounds)

    def add_view(self, view: View) -> Fix:
        pair = self.pairing.add_frame(view.stamp, view)
        return self._fix(*pair) if pair else Fix(view, {}, {}, has_depth=False)

    def add_depth(self, stamp: float, depth: Depth) -> Fix | None:
        pair = self.pairing.add_depth(stamp, depth)
        return self._fix(*pair) if pair else None

    def forget(self, id: str) -> None:
        """The id now means something else, which may be at any distance."""
        self.covered.discard(id)
        self._gates.pop(id, None)
        # A frame that waits for its depth image would give the new target the old one's distance.
        self.pairing.discard_frames(lambda view: any(each.id == id for each in view.targets))

    def _fix(self, view: View, depth: Depth) -> Fix:
        self._gates = {
            target.id: self._gates.get(target.id) or RangeGate() for target in view.targets
        }
        self.covered.intersection_update(self._gates)
        positions, causes, covered, uncovered = {}, {}, [], []
        for target in view.targets:
            id, result = target.id, target.result
            is_tracking = result.state is State.TRACKING
            is_sure = is_tracking or id in view.withheld
            # A doubtful box is published too, so it can be covered.
            if not is_sure and result.state is State.LOST:
                continue
            if isinstance(place := self._measure(target, view, depth), NoPose):
                causes[id] = place
                continue
            size = math.sqrt(result.box.area / view.bounds.area)
            found = self._gates[id].check(float(place[2]), size, view.stamp, is_sure=is_sure)
            if found is Range.NEARER:
                causes[id] = NoPose.NEARER
                covered.append(id)
                continue
            if id in self.covered:
                uncovered.append(id)
            if found is Range.FARTHER:
                causes[id] = NoPose.FARTHER
            elif is_tracking:
                positions[id] = place
        self.covered = self.covered.union(covered).difference(uncovered)
        return Fix(view.hiding(covered), positions, causes, covered=covered, uncovered=uncovered)

    def _measure(self, target: Target, view: View, depth: Depth) -> np.ndarray | NoPose:
        """Return the place of whatever is in a target's box."""
        if (ray := self.ray(target, view)) is None:
            return self.check_camera(view) or NoPose.OUTSIDE_CALIBRATION
        if depth.sensor.is_foreign_to(view.sensor):
            return NoPose.FOREIGN_DEPTH
        rows, columns = depth.values.shape
        box = target.result.box.zoomed(columns / view.bounds.width, rows / view.bounds.height)
        value = target_depth(depth.values, box)
        return NoPose.NO_READING if value is None else ray * (value * depth.unit / ray[2])
