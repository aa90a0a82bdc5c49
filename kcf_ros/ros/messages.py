"""Boxes, detections, calibrations and states to and from their messages."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2D, Detection2DArray, ObjectHypothesisWithPose

from kcf_ros.core.fusion.detections import Detection, check_detection_count
from kcf_ros.core.fusion.track import Target
from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.tracker import State

_LEVELS = {
    State.TRACKING: DiagnosticStatus.OK,
    State.UNCERTAIN: DiagnosticStatus.WARN,
    State.LOST: DiagnosticStatus.ERROR,
}


def seconds(header: Header) -> float:
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def to_box(message: BoundingBox2D) -> Box:
    return _upright(message.center, message.size_x, message.size_y)


def _upright(centre: Any, width: float, height: float) -> Box:
    """The upright box around one that may be rotated."""
    box = Box.checked(Box.around(centre.position.x, centre.position.y, width, height))
    if not math.isfinite(centre.theta):
        raise ValueError(f"box {box} has theta {centre.theta}")
    cosine, sine = abs(math.cos(centre.theta)), abs(math.sin(centre.theta))
    return Box.around(*box.centre, width * cosine + height * sine, width * sine + height * cosine)


def to_detection(message: Any) -> Detection:
    """Reads vision_msgs' and yolo_msgs'. One without results has no class and full score."""
    if not isinstance(message, Detection2D):
        box = _upright(message.bbox.center, message.bbox.size.x, message.bbox.size.y)
        number = str(message.class_id)
        return Detection(box, message.score, message.class_name or number, number)
    if not message.results:
        return Detection(to_box(message.bbox))
    best = max((result.hypothesis for result in message.results), key=lambda guess: guess.score)
    return Detection(to_box(message.bbox), best.score, best.class_id)


def to_detections(message: Any, warn: Callable[[str], None]) -> list[Detection]:
    """One bad box doesn't cost the others."""
    check_detection_count(len(message.detections))
    detections = []
    for entry in message.detections:
        try:
            detections.append(to_detection(entry))
        except ValueError as error:
            warn(f"a detection is ignored: {error}")
    return detections


def box_message(box: Box) -> BoundingBox2D:
    return _fill(BoundingBox2D(), box)


def _fill(message: BoundingBox2D, box: Box) -> BoundingBox2D:
    position = message.center.position
    position.x, position.y = map(float, box.centre)
    message.size_x, message.size_y = float(box.width), float(box.height)
    return message


def detection_message(
    header: Header, box: Box, score: float, class_id: str, id: str = ""
) -> Detection2D:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = class_id, float(score)
    message = Detection2D(header=header, results=[result], id=id)
    _fill(message.bbox, box)
    return message


def targets_message(
    header: Header, targets: Sequence[Target], positions: Mapping[str, np.ndarray]
) -> Detection2DArray:
    detections = []
    for id, class_id, result, _ in targets:
        if result.state is not State.LOST:
            detections.append(
                detection_message(header, result.box, result.confidence, class_id, id)
            )
            if id in positions:
                set_vector(detections[-1].results[0].pose.pose.position, positions[id])
    return Detection2DArray(header=header, detections=detections)


def set_vector(vector: Any, values: np.ndarray) -> None:
    vector.x, vector.y, vector.z = values.tolist()


def status_entry(
    name: str, level: bytes, text: str, values: Mapping[str, object]
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, name=name, message=text, values=pairs)


def status_message(header: Header, targets: Sequence[Target]) -> DiagnosticArray:
    entries = [
        status_entry(
            id,
            _LEVELS[result.state],
            result.state.name,
            {
                "state": result.state.name,
                "psr": f"{result.psr:.2f}",
                "confidence": f"{result.confidence:.3f}",
                "class": class_id,
            },
        )
        for id, class_id, result, _ in targets
    ]
    idle = [] if entries else [status_entry("", DiagnosticStatus.OK, "IDLE", {"state": "IDLE"})]
    return DiagnosticArray(header=header, status=entries + idle)


def to_camera(info: CameraInfo, is_rectified: bool) -> Camera:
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
    return Camera(matrix, distortion, is_fisheye, view, rotation)
