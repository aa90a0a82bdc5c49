"""A camera model from a `CameraInfo`."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.imaging.boxes import Box

_RECTIFIED = {"rect", "rectified", "undistorted"}


def is_rectified_topic(topic: str) -> bool:
    return not _RECTIFIED.isdisjoint(re.findall("[a-z]+", topic.lower()))


def is_calibrated(info: Any, is_rectified: bool) -> bool:
    """Tell whether there is a calibration. A driver that has none sends zeros."""
    return bool(info.k[0] or (is_rectified and info.p[0]))


def to_camera(info: Any, is_rectified: bool) -> Camera:
    matrix, distortion, rotation = np.reshape(info.k, (3, 3)), np.array(info.d, float), np.eye(3)
    if is_rectified:
        distortion = np.zeros(0)
        if info.p[0]:
            matrix = np.reshape(info.p, (3, 4))[:, :3].copy()
            rotation = np.reshape(info.r, (3, 3)).T if np.any(info.r) else rotation
    is_finite = all(np.isfinite(part).all() for part in (matrix, distortion, rotation))
    if not (is_finite and matrix[0, 0] > 0 and matrix[1, 1] > 0 and info.width and info.height):
        raise ValueError("the camera is not calibrated: it needs a size and positive focal lengths")
    is_fisheye = info.distortion_model in ("equidistant", "fisheye") and not is_rectified
    if not distortion.any():
        distortion = np.zeros(4)
    elif len(distortion) not in ((4,) if is_fisheye else (4, 5, 8, 12, 14)) or not (
        is_fisheye or info.distortion_model in ("plumb_bob", "rational_polynomial", "")
    ):
        model = f"{info.distortion_model!r:.40} with {len(distortion)} coefficients"
        raise ValueError(f"distortion model {model} is not supported")
    roi = info.roi
    view = Box(roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height)
    binning = info.binning_x or 1, info.binning_y or 1
    return Camera(matrix, distortion, is_fisheye, view, rotation, info.header.frame_id, binning)
