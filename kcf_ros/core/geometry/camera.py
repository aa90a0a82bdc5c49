"""From a point in the image to a direction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box


@dataclass(frozen=True)
class Camera:
    """A calibration, which describes the whole sensor, and the part of it that frames show."""

    matrix: np.ndarray
    distortion: np.ndarray
    is_fisheye: bool
    view: Box
    rotation: np.ndarray  # from the rays of these pixels to the optical frame

    def ray(self, x: float, y: float, bounds: Box) -> np.ndarray:
        """The unit vector through a point of a frame: x right, y down, z ahead."""
        # The ratio of sizes is the binning. Calibrations put pixel centres on integers.
        pixel = (
            self.view.x + x * self.view.width / bounds.width - 0.5,
            self.view.y + y * self.view.height / bounds.height - 0.5,
        )
        point = np.array([[pixel]])
        if self.is_fisheye:
            plane = cv2.fisheye.undistortPoints(point, self.matrix, self.distortion)
        else:
            # The default five iterations leave pixels of error near the corner of a wide lens.
            criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3
            # OpenCV 5 merged the two.
            undistort: Any = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
            plane = undistort(
                point, self.matrix, self.distortion, R=np.eye(3), P=np.eye(3), criteria=criteria
            )
        ray = self.rotation @ (*plane[0, 0], 1.0)
        return ray / np.linalg.norm(ray)
