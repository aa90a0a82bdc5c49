"""Bearing and position of the targets, from `camera_info` and `depth`."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from kcf_ros.core.fusion.track import Target
from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.geometry.depth import target_depth
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.tracker import State
from kcf_ros.messages.calibration import to_camera
from kcf_ros.messages.stamps import seconds
from kcf_ros.parameters import NodeConfig
from kcf_ros.ros.images import to_array

_METRES = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0}


class _Depth(NamedTuple):
    stamp: float
    arrival: float
    values: np.ndarray
    metres: float


class Spatial:
    def __init__(self) -> None:
        self.camera: Camera | None = None
        self._depths: deque[_Depth] = deque(maxlen=3)

    def set_camera(self, info: CameraInfo, is_rectified: bool) -> None:
        self.camera = None  # a stale calibration would give wrong bearings
        self.camera = to_camera(info, is_rectified)

    def add_depth(self, message: Image) -> None:
        if message.encoding not in _METRES:
            raise ValueError(f"encoding {message.encoding!r:.40} must be 16UC1 (mm) or 32FC1 (m)")
        values, metres = to_array(message), _METRES[message.encoding]
        self._depths.appendleft(_Depth(seconds(message.header), time.monotonic(), values, metres))

    def ray(self, target: Target, bounds: Box) -> np.ndarray | None:
        if not self.camera or target.result.state is State.LOST:
            return None
        ray = self.camera.ray(*target.result.box.centre, bounds)
        return ray if np.isfinite(ray).all() and ray[2] > 1e-3 else None

    def positions(
        self, header: Header, bounds: Box, targets: Sequence[Target], config: NodeConfig
    ) -> dict[str, np.ndarray]:
        """Metres in the optical frame, by id, for the targets that have a valid depth."""
        stamp = seconds(header)
        depth = min(self._depths, key=lambda depth: abs(depth.stamp - stamp), default=None)
        if (
            depth is None
            or abs(depth.stamp - stamp) > config.depth_max_age
            or time.monotonic() - depth.arrival > config.stall_timeout  # stamps may all be zero
        ):
            return {}
        rows, columns = depth.values.shape
        positions = {}
        for target in targets:
            if (ray := self.ray(target, bounds)) is not None:
                box = target.result.box.zoomed(columns / bounds.width, rows / bounds.height)
                if distance := target_depth(depth.values, box):
                    positions[target.id] = ray * (distance * depth.metres / ray[2])
        return positions
