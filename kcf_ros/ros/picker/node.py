"""The picker's node: frames and detections into the window, and picks out of it."""

from __future__ import annotations

import itertools
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D

from kcf_ros.box_window import BoxWindow, Mark, NoWindowError, Point
from kcf_ros.core.fusion.detections import Detection, is_wanted, select
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.settings.fields import Group, setting
from kcf_ros.drawing import DETECTOR_COLOUR
from kcf_ros.messages.boxes import to_detections
from kcf_ros.messages.images import to_frame
from kcf_ros.messages.stamps import detections_stamp, seconds
from kcf_ros.parameters import NODE_NAME
from kcf_ros.ros.live_settings import LiveSettings
from kcf_ros.ros.messages import detection_message
from kcf_ros.ros.picker.backlog import Backlog, Received
from kcf_ros.ros.picker.streams import Streams
from kcf_ros.ros.picker.tracker_view import TrackerView
from kcf_ros.ros.runner import run

_TICK_SECONDS = 0.02  # The mouse and the keyboard are read this often.
_DISCOVERY_SECONDS = 0.5
_CATCH_UP_SECONDS = 0.1  # One tick may track a dragged box for this long.
_HISTORY_SHARE = 1 / 3  # A pick may be this much of the tracker's history old when it is sent.
_NICENESS = 10  # On a shared processor, the tracker goes first.
_INSTRUCTIONS = "Drag: pick a box.  Click: pick a blue detection.  R: reset the tracker."
# The tracker's warnings name a refused pick so, whether or not that had to wait for its frame.
_REFUSAL = re.compile(r"(?:init_detection|a picked box) is ignored: ([^|]*)")


@dataclass(frozen=True)
class PickerSettings(Group):
    tracker: str = setting(NODE_NAME, "The tracker's node name, relative or absolute.")
    image_transport: str = setting(
        "compressed",
        "The stream to show. The other is taken if only that is published.",
        choices=("compressed", "raw"),
    )
    image_reliability: str = setting(
        "best_effort",
        "QoS of the frames. A reliable reader of large ones can hold the tracker's up for seconds.",
        choices=("best_effort", "reliable"),
    )
    rate: float = setting(15.0, "The most pictures a second.", (0.1, 50))


class Shown(NamedTuple):
    """It holds what is on the screen, and so what a drag or a click means."""

    received: Received
    frame: Frame
    detections: list[Detection]
    detections_stamp: float


class Picker(Node):
    def __init__(self) -> None:
        super().__init__("picker")
        self._settings = LiveSettings(self, PickerSettings(), read_only=("tracker",))
        name = self.resolve_topic_name(self._settings.current.tracker, only_expand=True)
        try:
            self.window = BoxWindow(f"picker: {name}", _INSTRUCTIONS, self._on_box, self._on_click)
        except NoWindowError as error:
            raise ValueError(f"the picker needs {error}") from None
        self.window.bind_key("r", self._reset)
        self._tracker = TrackerView(self, name, self._on_warning)
        self._picks = self.create_publisher(Detection2D, f"{name}/init_detection", 10)
        self._resets = self.create_client(Trigger, f"{name}/reset")
        self._streams = Streams(self, self._tracker, self._on_frame)
        self.shown: Shown | None = None
        self._backlog: Backlog | None = None
        self._job: Iterator[None] | None = None  # It tracks a dragged box up to the present.
        self._ids = (f"pick{number}" for number in itertools.count(1))
        self._awaited_id = self._outcome = ""
        self._shown_at = time.monotonic()
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_TICK_SECONDS, self._tick, clock=steady)
        self.create_timer(_DISCOVERY_SECONDS, self._discover, clock=steady)
        # On Linux this slows only the calling thread. Those of DDS must stay prompt, since they
        # free the shared memory through which the camera also sends to the tracker.
        if sys.platform == "linux":
            os.nice(_NICENESS)

    def _discover(self) -> None:
        settings = self._settings.current
        self._streams.refresh(settings.image_transport, settings.image_reliability)
        self._tracker.refresh()

    def _on_frame(self, received: Received) -> None:
        if self._backlog:
            self._backlog.add(received)

    def _tick(self) -> None:
        self.window.handle_input()
        if self._job:
            self._work(self._job)
        elif self.window.is_held:
            self._hold()
        else:
            self._backlog = None
            if time.monotonic() - self._shown_at >= 1 / self._settings.current.rate:
                self._show()
        if self._awaited_id and self._awaited_id in self._tracker.ids:
            self._report(f"Picked as {self._awaited_id}")
        lines = (
            self._tracker.describe(),
            self._streams.advice or self._streams.problem,
            self._outcome,
        )
        self.window.say("\n".join(filter(None, lines)))
        self.window.draw()

    def _show(self) -> None:
        """Only the frames that are shown are decoded."""
        if not (received := self._streams.frame):
            return
        if self.shown and self.shown.received is received:
            frame = self.shown.frame
        else:
            self._shown_at = time.monotonic()
            try:
                frame = to_frame(received.message)
            except ValueError as error:
                self._streams.discard_frame(f"A frame can't be shown: {error}")
                return
        self.shown = Shown(received, frame, *self._detections(received, frame))
        marks = [
            Mark(each.box, f"{each.class_id:.16} {each.score:.2f}", DETECTOR_COLOUR, is_dashed=True)
            for each in self.shown.detections
        ]
        self.window.show(frame, [*marks, *self._tracker.marks()])

    def _detections(self, received: Received, frame: Frame) -> tuple[list[Detection], float]:
        """Return the detections that may be picked, in the frame's pixels, and their stamp."""
        config, answer = self._tracker.config, self._streams.detections
        if not answer or abs(received.time - answer.time) > config.history.seconds:
            return [], 0.0
        try:
            found = to_detections(answer.message, lambda _: None)
        except ValueError:  # The tracker warns of a bad answer.
            return [], 0.0
        kept = select(found, config.detector, frame.bounds)
        wanted = [each for each in kept if is_wanted(each, config.detector)]
        return wanted, detections_stamp(answer.message)

    def _hold(self) -> Backlog:
        """Keep the frames from the one on the screen on, and return them."""
        assert self.shown
        if not self._backlog:
            self._backlog = Backlog(self.shown.received)
            if self._streams.frame and self._streams.frame is not self.shown.received:
                self._backlog.add(self._streams.frame)
        return self._backlog

    def _on_box(self, box: Box) -> None:
        if not self._job:
            self._job = self._pick_dragged(box, self._hold())

    def _pick_dragged(self, box: Box, backlog: Backlog) -> Iterator[None]:
        assert self.shown
        self._awaited_id, self._outcome = "", "Following the box to the present"
        is_stamped = bool(seconds(self.shown.received.message.header))
        max_age = _HISTORY_SHARE * self._tracker.config.history.seconds if is_stamped else 0.0
        try:
            box, header = yield from backlog.catch_up(self.shown.frame.admit(box), max_age)
        except ValueError as error:
            self._report(f"Refused: {error}")
        else:
            self._send(header, box, "")

    def _work(self, job: Iterator[None]) -> None:
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        for _ in job:
            if time.monotonic() > deadline:
                return
        self._job = self._backlog = None

    def _on_click(self, point: Point) -> None:
        assert self.shown
        self._job = None
        hits = [each for each in self.shown.detections if each.box.contains(Box(*point, 0, 0))]
        if not hits:
            self._report("Refused: there is no detection under the click; drag a box instead")
            return
        hit = min(hits, key=lambda each: each.box.area)
        stamp = Time(seconds=self.shown.detections_stamp).to_msg()
        frame_id = self.shown.received.message.header.frame_id
        self._send(Header(stamp=stamp, frame_id=frame_id), hit.box, hit.class_id)

    def _send(self, header: Header, box: Box, class_id: str) -> None:
        if not self._picks.get_subscription_count():
            self._report(f"Refused: {self._tracker.name} is not running, or is not active")
            return
        # A target with this id is the only proof that the tracker took this very pick.
        self._awaited_id = next(id for id in self._ids if id not in self._tracker.ids)
        self._picks.publish(detection_message(header, box, 1.0, class_id, self._awaited_id))
        self._outcome = "Waiting for the tracker to take the pick"

    def _on_warning(self, text: str) -> None:
        # A warning lingers, and may be an earlier pick's. So the id is still awaited.
        if self._awaited_id and (refusal := _REFUSAL.search(text)):
            self._report(f"Refused: {refusal[1].strip()}", self._awaited_id)

    def _reset(self) -> None:
        self._job = None
        if self._resets.service_is_ready():
            reply = self._resets.call_async(Trigger.Request())
            reply.add_done_callback(lambda done: self._report(f"Reset: {done.result().message}"))
        else:
            self._report(f"Not reset: {self._tracker.name} is not running")

    def _report(self, outcome: str, awaited_id: str = "") -> None:
        if outcome != self._outcome:
            self.get_logger().info(outcome)
        self._outcome, self._awaited_id = outcome, awaited_id


def main() -> int:
    run(Picker, lambda picker: picker.window.is_closed)
    return 0
