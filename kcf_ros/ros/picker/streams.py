"""The tracker's camera and detector, found in the ROS graph so that nobody names them twice."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from kcf_ros.messages.stamps import detections_stamp, seconds
from kcf_ros.ros.inputs import Input, detector_types
from kcf_ros.ros.picker.backlog import Received
from kcf_ros.ros.picker.tracker_view import TrackerView

_RAW = "sensor_msgs/msg/Image"
_DETECTIONS = "vision_msgs/msg/Detection2DArray", "yolo_msgs/msg/DetectionArray"
_SUFFIX = "/compressed"
_STALL_SECONDS = 2.0  # The picker reports a problem after this long without a frame.
_SAMPLE_FRAMES = 30  # The picker's share of the tracker's frames is measured over so many.
_MIN_DELIVERY = 0.3  # A live picture needs this share.
_STARVED = "Most raw frames are lost: publish a compressed stream, or use the large-image profile"


class Streams:
    """`frame` and `detections` are the newest of each, and `problem` says why no frame comes."""

    def __init__(
        self, node: Node, tracker: TrackerView, on_frame: Callable[[Received], None]
    ) -> None:
        self._node, self._tracker, self._on_frame = node, tracker, on_frame
        self.frame: Received | None = None
        self.detections: Received | None = None
        self.problem = self.advice = ""
        self._inputs: dict[str, tuple[tuple[str, str], Input]] = {}  # by role, with topic and QoS
        self._received_at = time.monotonic()
        self._frame_count = self._answers_before = 0

    def refresh(self, transport: str, reliability: str) -> None:
        subscriptions = self._subscriptions_of_tracker()
        cameras = self._camera_topics(subscriptions)
        if len(cameras) == 1:
            self._read_camera(cameras[0], transport, reliability)
        elif cameras:
            choices = " or ".join(f"-r image:={topic}" for topic in cameras)
            self.problem = f"Name the camera: add --ros-args {choices}"
            self._node.get_logger().warning(self.problem, once=True)
        for topic, kind in subscriptions.items():
            if kind in _DETECTIONS:
                self._read("detections", topic, detector_types(), self._take_answer, "best_effort")

    def discard_frame(self, problem: str) -> None:
        self.frame, self.problem = None, problem

    def _subscriptions_of_tracker(self) -> dict[str, str]:
        """Return their types by topic. There are none while the tracker is absent or inactive."""
        namespace, _, name = self._tracker.name.rpartition("/")
        try:
            found = self._node.get_subscriber_names_and_types_by_node(name, namespace or "/")
        except RuntimeError:  # rclpy's NodeNameNonExistentError
            return {}
        return {topic: types[0] for topic, types in found}

    def _camera_topics(self, subscriptions: dict[str, str]) -> list[str]:
        """Return the base topics that may be the camera's. A remapping of `image` settles it."""
        given = self._node.resolve_topic_name("image")
        if (
            given != self._node.resolve_topic_name("image", only_expand=True)
            or given in subscriptions
        ):
            return [given]
        if packed := [topic for topic in subscriptions if topic.endswith(_SUFFIX)]:
            return [topic.removesuffix(_SUFFIX) for topic in packed]
        # The graph doesn't say which of the tracker's two Image inputs is its depth.
        raw = sorted(topic for topic, kind in subscriptions.items() if kind == _RAW)
        return [topic for topic in raw if "depth" not in topic] or raw

    def _read_camera(self, base: str, transport: str, reliability: str) -> None:
        topics = [base, base + _SUFFIX] if transport == "raw" else [base + _SUFFIX, base]
        topic = next(filter(self._node.count_publishers, topics), base)
        kind = Image if topic == base else CompressedImage
        camera = self._read("frames", topic, [kind], self._take_frame, reliability)
        if kind is Image:
            self._check_delivery()
        if time.monotonic() - self._received_at > _STALL_SECONDS:
            self.problem = f"No frames on {camera.describe()}"

    def _check_delivery(self) -> None:
        """Give advice while the tracker gets far more frames than the picker."""
        answers = self._tracker.answer_count - self._answers_before
        if answers >= _SAMPLE_FRAMES:
            self.advice = _STARVED if self._frame_count < _MIN_DELIVERY * answers else ""
            self._frame_count, self._answers_before = 0, self._tracker.answer_count
            if self.advice:
                self._node.get_logger().warning(self.advice, once=True)

    def _read(
        self, role: str, topic: str, types: list[type], take: Callable[[Any], None], qos: str
    ) -> Input:
        choice, source = self._inputs.get(role, (None, None))
        if source and choice == (topic, qos):
            source.refresh()
            if mismatch := source.mismatch():
                self._node.get_logger().warning(mismatch, throttle_duration_sec=30)
            return source
        if source:
            source.close()
        source = Input(self._node, topic, types, take, reliability=qos)
        self._inputs[role] = (topic, qos), source
        self._frame_count, self._answers_before = 0, self._tracker.answer_count
        self.advice = ""
        self._node.get_logger().info(f"{role} from {topic}")
        return source

    def _take_frame(self, message: Image | CompressedImage) -> None:
        self._received_at, self._frame_count = time.monotonic(), self._frame_count + 1
        self.frame, self.problem = (
            Received(message, seconds(message.header) or self._received_at),
            "",
        )
        self._on_frame(self.frame)

    def _take_answer(self, message: Any) -> None:
        if self.frame:
            # Unless both have stamps, the answer counts as that of the newest frame.
            stamp = seconds(self.frame.message.header) and detections_stamp(message)
            self.detections = Received(message, stamp or self.frame.time)
