"""A camera that plays footage to the tracker, starts it, and scores its answers."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.drawing import side_by_side
from kcf_ros.footage.animation import recording
from kcf_ros.footage.labels import parse_box
from kcf_ros.footage.output import check_outputs
from kcf_ros.footage.scene import builtin_scene, find_face
from kcf_ros.footage.sequence import Sequence, open_footage, open_sequence
from kcf_ros.messages.boxes import to_box
from kcf_ros.messages.images import to_array
from kcf_ros.messages.stamps import seconds
from kcf_ros.parameters import NODE_NAME
from kcf_ros.ros.images import to_message
from kcf_ros.ros.messages import detection_message
from kcf_ros.ros.runner import run

_DETECTOR_INTERVAL, _DETECTOR_DELAY = 10, 9  # in frames: 3 Hz, and 300 ms late
_CONNECT_SECONDS = 30


class DemoCamera(Node):
    """With a start box it picks the target. Without, it plays a slow detector of the scene."""

    def __init__(
        self,
        sequence: Sequence,
        start: tuple[int, Box] | None,
        loop: bool,
        is_fast: bool,
        record: Callable[[np.ndarray], None] | None,
    ) -> None:
        super().__init__("demo_camera")
        self._sequence, self._start, self._loop, self._record = sequence, start, loop, record
        self._images = self.create_publisher(Image, "image", 5)
        self._picks = self.create_publisher(Detection2D, f"{NODE_NAME}/init_detection", 1)
        self._detector = self.create_publisher(Detection2DArray, f"{NODE_NAME}/detector", 1)
        self.create_subscription(Detection2DArray, f"{NODE_NAME}/detections", self._on_answer, 100)
        self.create_subscription(DiagnosticArray, f"{NODE_NAME}/status", self._on_status, 100)
        if record:
            self.create_subscription(Image, f"{NODE_NAME}/debug/image", self._on_view, 10)
            self.create_subscription(Image, f"{NODE_NAME}/debug/response", self._on_response, 10)
        self._response = np.zeros((8, 8, 3), np.uint8)
        self._sent: dict[float, int] = {}  # frame numbers by stamp, until they are answered
        self._boxes: dict[int, Box | None] = {}
        self._index, self._state = -1, ""
        self.is_done = False
        self._script, self._is_fast = self._play(), is_fast
        self.create_timer(1 / sequence.rate, lambda: next(self._script, None))

    def _play(self) -> Iterator[None]:
        """Play the run. Each `yield` waits for one frame period or, if fast, for an answer."""
        deadline = time.monotonic() + _CONNECT_SECONDS
        publishers = self._images, self._picks, self._detector
        while not all(publisher.get_subscription_count() for publisher in publishers):
            if time.monotonic() > deadline and not self._loop:
                raise ValueError(f"the tracker did not appear within {_CONNECT_SECONDS} s")
            yield
        yield from self._wait(1.0)  # One side sees a match before the other.
        started = self.get_clock().now()
        for _ in itertools.count() if self._loop else range(1):
            late: deque[tuple[int, Detection2DArray]] = deque()
            for index, image in enumerate(self._sequence.frames()):
                self._index = index
                # A scored run keeps the footage's own time, however slowly it is played.
                elapsed = Duration(seconds=index / self._sequence.rate)
                stamp = self.get_clock().now() if self._loop else started + elapsed
                header = Header(stamp=stamp.to_msg(), frame_id="camera")
                if not self._loop:
                    self._sent[seconds(header)] = self._index
                if self._start and self._index == self._start[0]:
                    self._picks.publish(detection_message(header, self._start[1], 1.0, ""))
                self._images.publish(to_message(image, header))
                if not self._start and self._index % _DETECTOR_INTERVAL == 0:
                    faces = [
                        detection_message(header, face.box, face.score, face.class_id)
                        for face in find_face(image)
                    ]
                    answer = Detection2DArray(header=header, detections=faces)
                    late.append((self._index + _DETECTOR_DELAY, answer))
                if late and late[0][0] == self._index:
                    self._detector.publish(late.popleft()[1])
                yield
                # A busy machine plays more slowly, so that the score is of the tracker alone.
                for _ in self._wait(2.0):
                    if seconds(header) not in self._sent:
                        break
                    yield
        yield from self._wait(0.5)
        self.is_done = True

    def _wait(self, duration: float) -> Iterator[None]:
        return itertools.repeat(None, round(duration * self._sequence.rate) + 1)

    def _on_answer(self, message: Detection2DArray) -> None:
        if (index := self._sent.pop(seconds(message.header), None)) is not None:
            self._boxes[index] = to_box(message.detections[0].bbox) if message.detections else None
            if self._is_fast:
                next(self._script, None)

    def _on_status(self, message: DiagnosticArray) -> None:
        status = message.status[0]
        if status.message != self._state or self._index % 30 == 0:
            self._state = status.message
            details = "".join(f"  {pair.key} {pair.value}" for pair in status.values[1:3])
            name = f"  id {status.name}" if status.name else ""
            print(f"frame {self._index:4}  {status.message:9}{name}{details}", flush=True)

    def _on_response(self, message: Image) -> None:
        self._response = to_array(message)

    def _on_view(self, message: Image) -> None:
        assert self._record is not None
        self._record(side_by_side(to_array(message), self._response))

    def summary(self) -> str:
        sent = self._index + 1
        lines = [f"{len(self._boxes)} of {sent} frames answered"]
        if self._sequence.labels is not None and sent:
            overlaps, phantoms = [], []
            for index, label in enumerate(self._sequence.labels[:sent]):
                box = self._boxes.get(index)
                if np.isnan(label[0]):
                    phantoms.append(box is not None)
                else:
                    overlaps.append(box.iou(Box(*label)) if box else 0.0)
            lines.append(
                f"mean IoU {np.mean(overlaps or [0]):.3f} (a frame without a box counts as 0)"
            )
            if phantoms:
                lines.append(
                    f"a box on {sum(phantoms)} of {len(phantoms)} frames with the target hidden"
                )
        return "\n".join(lines)


def main() -> int:
    parser = argparse.ArgumentParser("demo_camera", description=__doc__)
    parser.add_argument("--source", help="a sequence folder, a video or a webcam's number")
    parser.add_argument("--box", help="x,y,w,h of the target in the first frame")
    parser.add_argument("--video", type=Path, help="record the tracker's debug views")
    pace = parser.add_mutually_exclusive_group()
    pace.add_argument("--loop", action="store_true", help="play until stopped")
    pace.add_argument("--fast", action="store_true", help="play as fast as the tracker answers")
    arguments = parser.parse_args(remove_ros_args()[1:])

    def make_camera() -> DemoCamera:
        start = (0, parse_box(arguments.box)) if arguments.box else None
        if not arguments.source:
            sequence = builtin_scene()
        elif start:
            sequence = open_footage(arguments.source)
        else:
            sequence = open_sequence(arguments.source)
            if sequence.labels is None:
                raise ValueError(f"{arguments.source} has no labels: give the box as x,y,w,h")
            start = sequence.first_label()
        check_outputs([arguments.video], sequence.files)
        record = arguments.video and files.enter_context(recording(arguments.video, sequence.rate))
        return DemoCamera(sequence, start, arguments.loop, arguments.fast, record)

    with contextlib.ExitStack() as files:
        camera = run(make_camera, lambda camera: camera.is_done)
    if not arguments.loop:
        print(camera.summary())
    if arguments.video:
        print(f"wrote {arguments.video}")
    return 0
