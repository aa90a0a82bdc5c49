"""How far a camera must turn to face a point, and how fast that changes."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import Result

_STEP = 0.005  # The rates are differences over so many seconds.


class Aim(NamedTuple):
    """An aim is a pan and then a tilt, as in REP 103: positive to the left, and downwards."""

    angles: tuple[float, float]  # radians from the optical axis
    rates: tuple[float, float]  # radians a second


def aim_at(camera: Camera, result: Result, bounds: Box) -> Aim | None:
    """Return the aim at a box's centre, or None where the lens model has no inverse."""
    (x, y), (across, down) = result.box.centre, result.velocity
    ray, next_ray = (camera.ray(x + across * time, y + down * time, bounds) for time in (0, _STEP))
    if ray is None or next_ray is None:
        return None
    (pan, tilt), (next_pan, next_tilt) = _angles(ray), _angles(next_ray)
    return Aim((pan, tilt), ((next_pan - pan) / _STEP, (next_tilt - tilt) / _STEP))


def _angles(ray: np.ndarray) -> tuple[float, float]:
    right, down, ahead = ray.tolist()
    return math.atan2(-right, ahead), math.atan2(down, math.hypot(right, ahead))
