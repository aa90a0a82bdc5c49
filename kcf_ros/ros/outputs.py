"""What the node publishes for each frame."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node, PublisherEventCallbacks
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float32, Header
from vision_msgs.msg import Detection2DArray

from kcf_ros.core.fusion.multi_tracker import MultiTracker
from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.core.result import Target
from kcf_ros.drawing import draw_answer, draw_response
from kcf_ros.faults import contained
from kcf_ros.messages.pipeline import Answer
from kcf_ros.parameters import DebugConfig
from kcf_ros.ros.health import Health
from kcf_ros.ros.images import to_compressed, to_message
from kcf_ros.ros.messages import TargetsMessage, status_message


class Output:
    """An output is a reliable topic, under the node's name unless its own is absolute."""

    def __init__(self, node: Node, health: Health, kind: type, name: str, depth: int = 10) -> None:
        self._health, self._name = health, name if name.startswith("/") else f"~/{name}"
        # Each default event handler would be polled on every wake of the executor.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher = node.create_publisher(kind, self._name, depth, event_callbacks=events)

    @property
    def is_wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, message: Any) -> None:
        self._publisher.publish(message)

    def offer(self, build: Callable[[], Any]) -> None:
        """Build a message, or None, only while someone subscribes. An error costs only this one."""
        if self.is_wanted:
            with contained(self._name, self._health.note_error):
                if (message := build()) is not None:
                    self.publish(message)


class _DebugView:
    """It publishes one picture, raw and as JPEG."""

    def __init__(self, node: Node, health: Health, name: str) -> None:
        self._raw = Output(node, health, Image, name, 1)
        self._packed = Output(node, health, CompressedImage, f"{name}/compressed", 1)

    @property
    def is_wanted(self) -> bool:
        return self._raw.is_wanted or self._packed.is_wanted

    def offer(self, header: Header, draw: Callable[[], np.ndarray]) -> None:
        picture = functools.cache(draw)
        self._raw.offer(lambda: to_message(picture(), header))
        self._packed.offer(lambda: to_compressed(picture(), header))


class Outputs:
    def __init__(self, node: Node, health: Health) -> None:
        self._detections = Output(node, health, Detection2DArray, "detections")
        self._status = Output(node, health, DiagnosticArray, "status")
        self._psr = Output(node, health, Float32, "psr")
        self._image = _DebugView(node, health, "debug/image")
        self._response = _DebugView(node, health, "debug/response")
        self._targets = TargetsMessage()
        self._debug_due = 0.0
        self.has_target = False

    def publish_targets(
        self,
        header: Header,
        targets: Sequence[Target],
        positions: Mapping[str, np.ndarray],
        is_locked: bool,
        no_pose: NoPose | None,
    ) -> None:
        message = self._targets.of(header, targets, positions)
        self._detections.publish(message)
        self.has_target = bool(message.detections)
        self._status.offer(lambda: status_message(header, targets, is_locked, no_pose))
        if targets:
            self._psr.offer(lambda: Float32(data=targets[0].result.psr))

    def publish_silence(self, header: Header, is_locked: bool, cause: NoPose) -> None:
        """Say on `~/status` why no frame is answered."""
        self._status.offer(lambda: status_message(header, [], is_locked, cause))

    def publish_debug(self, answer: Answer, tracker: MultiTracker, config: DebugConfig) -> None:
        header, targets = answer.header, answer.targets
        now = time.monotonic()
        if now < self._debug_due or not (self._image.is_wanted or self._response.is_wanted):
            return
        # The next is due a little early, or jitter would push it to the frame after.
        self._debug_due = now + 0.95 / config.rate
        self._image.offer(header, lambda: draw_answer(answer, tracker, config.max_side))
        self._response.offer(header, lambda: draw_response(targets[0].result if targets else None))
