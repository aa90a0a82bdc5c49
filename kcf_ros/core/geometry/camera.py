"""From a point in the image to a direction."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from kcf_ros.core.geometry.sensor import Sensor
from kcf_ros.core.imaging.boxes import Box

_MAX_ERROR = 1.0  # pixels between a point and the image of its ray
_MIN_AHEAD = 1e-3  # the least z of a unit ray, by which a depth is divided
_OUTWARDS = np.linspace(0, 1, 16)[:, None]


@dataclass(frozen=True)
class Camera:
    """A camera is a calibration of the whole sensor, and the part of it that frames show."""

    matrix: np.ndarray
    distortion: np.ndarray
    is_fisheye: bool
    view: Box
    rotation: np.ndarray  # It turns the rays of these pixels into the optical frame.
    frame_id: str = ""
    binning: tuple[int, int] = (1, 1)

    @classmethod
    def pinhole(cls, sensor: Sensor, field_of_view: float) -> Camera:
        """Return an ideal, centred lens with square pixels that sees so many radians across."""
        frame_id, width, height = sensor
        focal = width / 2 / math.tan(field_of_view / 2)
        matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        return cls(matrix, np.zeros(4), False, Box(0, 0, width, height), np.eye(3), frame_id)

    @property
    def sensor(self) -> Sensor:
        """Describe the frames that this calibration expects."""
        across, down = self.binning
        return Sensor(self.frame_id, self.view.width / across, self.view.height / down)

    def ray(self, x: float, y: float, bounds: Box) -> np.ndarray | None:
        """Return the unit vector through a point of a frame: x right, y down, z ahead.

        It is None where the lens model has no inverse, as in corners that were never calibrated.
        """
        # The ratio of sizes is the binning. Calibrations put pixel centres on integers.
        pixel = (
            self.view.x + x * self.view.width / bounds.width - 0.5,
            self.view.y + y * self.view.height / bounds.height - 0.5,
        )
        if (plane := self._undistort(pixel)) is None:
            return None
        ray = self.rotation @ (*plane, 1.0)
        ray /= np.linalg.norm(ray)
        return ray if ray[2] > _MIN_AHEAD else None

    def _undistort(self, pixel: tuple[float, float]) -> np.ndarray | None:
        """Return the point at unit depth that the lens maps to a pixel, if there is one."""
        if not (self.is_fisheye or self.distortion.any()):
            return (pixel - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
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
        return plane[0, 0] if self._leads_to(plane[0, 0], pixel) else None

    def _leads_to(self, plane: np.ndarray, pixel: tuple[float, float]) -> bool:
        """From the axis out to this ray, the image moves only outwards, and ends on the pixel."""
        points = np.column_stack((_OUTWARDS * plane, np.ones(len(_OUTWARDS))))[None]
        project: Any = cv2.fisheye.projectPoints if self.is_fisheye else cv2.projectPoints
        still = np.zeros(3)
        path = project(points, still, still, self.matrix, self.distortion)[0].reshape(-1, 2)
        radii = np.linalg.norm(path - path[0], axis=1)
        return bool(np.linalg.norm(path[-1] - pixel) < _MAX_ERROR and np.diff(radii).min() > -1e-6)
