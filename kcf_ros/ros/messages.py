"""Messages of boxes, targets and states. `kcf_ros.messages` reads them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2D, Detection2DArray, ObjectHypothesisWithPose

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State, Target

_LEVELS = {
    State.TRACKING: DiagnosticStatus.OK,
    State.UNCERTAIN: DiagnosticStatus.WARN,
    State.LOST: DiagnosticStatus.ERROR,
}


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


def status_message(header: Header, targets: Sequence[Target], is_locked: bool) -> DiagnosticArray:
    lock = {"locked": str(is_locked).lower()}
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
                "reason": result.reason,
                **lock,
            },
        )
        for id, class_id, result, _ in targets
    ]
    idle = (
        []
        if entries
        else [status_entry("", DiagnosticStatus.OK, "IDLE", {"state": "IDLE", **lock})]
    )
    return DiagnosticArray(header=header, status=entries + idle)
