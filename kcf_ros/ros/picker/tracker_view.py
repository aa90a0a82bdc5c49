"""What the tracker last said: its settings, targets, state and warnings."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.task import Future
from vision_msgs.msg import Detection2DArray

from kcf_ros.box_window import Mark
from kcf_ros.core.result import State
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.drawing import STATE_COLOURS
from kcf_ros.messages.boxes import to_box

_SILENCE_SECONDS = 3.0  # The tracker reports once a second even without frames.
_REPLY_SECONDS = 3.0  # A request for the settings counts as lost after this long.
# A reliable reader that is slow, or behind bad Wi-Fi, would cost the tracker its repairs.
_NEWEST_ONLY = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_SETTINGS = [name for name in FusionConfig().values() if name.startswith(("detector.", "history."))]


class TrackerView:
    def __init__(self, node: Node, name: str, on_warning: Callable[[str], None]) -> None:
        self.name, self._on_warning = name, on_warning
        self.config = FusionConfig()
        self._answer, self._status = Detection2DArray(), DiagnosticArray()
        self._health, self.answer_count = "", 0
        self._heard_at = -math.inf
        node.create_subscription(
            Detection2DArray, f"{name}/detections", self._on_answer, _NEWEST_ONLY
        )
        node.create_subscription(DiagnosticArray, f"{name}/status", self._on_status, _NEWEST_ONLY)
        shared = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, shared)
        self._parameters = node.create_client(GetParameters, f"{name}/get_parameters")
        self._request: Future | None = None
        self._asked_at = -math.inf

    @property
    def is_alive(self) -> bool:
        return time.monotonic() - self._heard_at < _SILENCE_SECONDS

    @property
    def ids(self) -> list[str]:
        """The lost targets are included."""
        return [entry.name for entry in self._status.status if entry.name]

    def refresh(self) -> None:
        """Ask for the settings, which may change at any time."""
        if self._request and not self._request.done():
            # On a busy machine or a slow link, a reply may take longer than the time between calls.
            if time.monotonic() - self._asked_at < _REPLY_SECONDS:
                return
            self._parameters.remove_pending_request(self._request)
        self._asked_at = time.monotonic()
        self._request = self._parameters.call_async(GetParameters.Request(names=_SETTINGS))
        self._request.add_done_callback(self._on_settings)

    def marks(self) -> list[Mark]:
        states = {entry.name: State.__members__.get(entry.message) for entry in self._status.status}
        marks = []
        for target in self._answer.detections if self.is_alive else ():
            best = target.results[0].hypothesis
            name = f"{target.id:.12} {best.class_id:.16}".strip()
            colour = STATE_COLOURS[states.get(target.id) or State.UNCERTAIN]
            marks.append(Mark(to_box(target.bbox), f"{name}: {best.score:.2f}", colour))
        return marks

    def describe(self) -> str:
        if not self.is_alive:
            return f"Waiting for the tracker {self.name}"
        parts = []
        for entry in self._status.status:
            values = {pair.key: pair.value for pair in entry.values}
            reason = values.get("reason", "")
            if entry.message == State.TRACKING.name and values.get("no_pose"):
                reason = f"no pose ({values['no_pose']})"
            parts.append(f"{entry.name} {entry.message}{reason and f': {reason}'}".strip())
        return "  |  ".join(filter(None, [*parts, self._health]))

    def _on_answer(self, message: Detection2DArray) -> None:
        self._answer, self.answer_count = message, self.answer_count + 1

    def _on_status(self, message: DiagnosticArray) -> None:
        self._status, self._heard_at = message, time.monotonic()

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for entry in (each for each in message.status if each.hardware_id == self.name):
            self._heard_at = time.monotonic()
            is_shown = entry.level == DiagnosticStatus.ERROR or entry.message == "INACTIVE"
            self._health = entry.message if is_shown else ""
            if entry.level == DiagnosticStatus.WARN:
                self._on_warning(entry.message)

    def _on_settings(self, reply: Any) -> None:
        values = map(parameter_value_to_python, reply.result().values)
        known = {
            name: value for name, value in zip(_SETTINGS, values, strict=False) if value is not None
        }
        self.config = FusionConfig().override(known)
