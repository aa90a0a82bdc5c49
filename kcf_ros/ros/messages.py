"""Messages of boxes, targets and states. `kcf_ros.messages` reads them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2D, Detection2DArray, ObjectHypothesisWithPose

from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import State, Target

_LEVELS = {
    State.TRACKING: DiagnosticStatus.OK,
    State.UNCERTAIN: DiagnosticStatus.WARN,
    State.LOST: DiagnosticStatus.ERROR,
}
_NOWHERE = np.zeros(3)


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
    message = _blank_detection()
    _describe(message, header, box, score, class_id, id)
    return message


def _blank_detection() -> Detection2D:
    return Detection2D(results=[ObjectHypothesisWithPose()])


def _describe(
    message: Detection2D, header: Header, box: Box, score: float, class_id: str, id: str
) -> None:
    hypothesis = message.results[0].hypothesis
    hypothesis.class_id, hypothesis.score = class_id, float(score)
    message.header, message.id = header, id
    _fill(message.bbox, box)


class TargetsMessage:
    """It is reused, since building the nested messages takes longer than the fast path."""

    def __init__(self) -> None:
        self._array = Detection2DArray()
        self._detections: list[Detection2D] = []

    def of(
        self, header: Header, targets: Sequence[Target], positions: Mapping[str, np.ndarray]
    ) -> Detection2DArray:
        shown = [target for target in targets if target.result.state is not State.LOST]
        self._detections += [_blank_detection() for _ in shown[len(self._detections) :]]
        for message, (id, class_id, result, _) in zip(self._detections, shown, strict=False):
            _describe(message, header, result.box, result.confidence, class_id, id)
            set_vector(message.results[0].pose.pose.position, positions.get(id, _NOWHERE))
        self._array.header, self._array.detections = header, self._detections[: len(shown)]
        return self._array


def set_vector(vector: Any, values: np.ndarray) -> None:
    vector.x, vector.y, vector.z = values.tolist()


def status_entry(
    name: str, level: bytes, text: str, values: Mapping[str, object]
) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
    return DiagnosticStatus(level=level, name=name, message=text, values=pairs)


def status_message(
    header: Header, targets: Sequence[Target], is_locked: bool, no_pose: NoPose | None
) -> DiagnosticArray:
    shared = {"locked": str(is_locked).lower(), "no_pose": no_pose.value if no_pose else ""}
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
                **shared,
            },
        )
        for id, class_id, result, _ in targets
    ]
    idle = (
        []
        if entries
        else [status_entry("", DiagnosticStatus.OK, "IDLE", {"state": "IDLE", **shared})]
    )
    return DiagnosticArray(header=header, status=entries + idle)
