"""What happens to a message. The node and `kcf replay` both only feed this."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from kcf_ros.core.fusion.lineup import Event
from kcf_ros.core.fusion.multi_tracker import MultiTracker
from kcf_ros.core.geometry.following import Following
from kcf_ros.core.geometry.locator import Fix, Locator, View
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import Target
from kcf_ros.drawing import view_zoom
from kcf_ros.messages.boxes import to_box, to_detection, to_detections
from kcf_ros.messages.calibration import is_calibrated, is_rectified_topic, to_camera
from kcf_ros.messages.images import to_depth, to_frame
from kcf_ros.messages.stamps import detections_stamp, seconds
from kcf_ros.parameters import Parameters


class Answer(NamedTuple):
    """What was made of one frame."""

    header: Any  # the image's own
    frame: Frame
    targets: Sequence[Target]  # the oldest first, the lost ones included
    fix: Fix | None  # None after an unexpected error


class Pipeline:
    """One method for each input, which takes anything with that ROS message's fields.

    A bad message raises ValueError and changes nothing; `reading` makes a warning of that.
    `on_answer` is called before the trackers learn from the frame, so that it needn't wait.
    `on_late_fix` gets the positions of a frame whose depth image came after it.
    """

    def __init__(
        self,
        parameters: Parameters,
        *,
        warn: Callable[[str], None],
        on_fault: Callable[[str, Exception], None],
        on_event: Callable[[Event], None] = lambda event: None,
        on_answer: Callable[[Answer], None] = lambda answer: None,
        on_late_fix: Callable[[Fix], None] = lambda fix: None,
    ) -> None:
        self._warn, self._on_fault, self._on_event = warn, on_fault, on_event
        self._on_answer, self._on_late_fix = on_answer, on_late_fix
        self.parameters = parameters
        self.tracker = MultiTracker(
            parameters.tracker, parameters.fusion, warn, on_fault, self._note_event
        )
        self.locator = Locator(parameters.node.depth_max_age)
        self.camera_lack = "no camera_info has come"  # why, if the locator has no camera
        self._following = Following()
        self._view_zoom: float | None = None  # of the debug image, which outlasts a stall on screen

    def configure(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.tracker.configure(parameters.tracker, parameters.fusion)
        self.locator.pairing.max_gap = parameters.node.depth_max_age

    @contextlib.contextmanager
    def reading(self, topic: str) -> Iterator[None]:
        """Around an input: a bad message costs a warning, and an unexpected error a fault."""
        with self._contained(f"reading {topic}"):
            try:
                yield
            except (ValueError, MemoryError) as error:
                self._warn(f"a message on {topic} is ignored: {str(error) or 'out of memory'}")

    def image(self, message: Any) -> Answer:
        """An `Image` or a `CompressedImage`."""
        header, frame = message.header, to_frame(message)
        # Whatever fails, the frame is answered, or consumers would keep the last box.
        targets: Sequence[Target] = []
        fix = None
        with self._contained("tracking"):
            targets = self.tracker.answer(frame, seconds(header))
        with self._contained("locating"):
            fix = self._locate(header, targets)
            targets = fix.view.targets
        answer = Answer(header, frame, targets, fix)
        self._on_answer(answer)
        with self._contained("learning"):
            self.tracker.learn()
        self._view_zoom = view_zoom(frame, self.parameters.node.debug.max_side)
        return answer

    def detector(self, message: Any) -> None:
        """A `Detection2DArray`, or yolo_msgs' `DetectionArray`."""
        self.tracker.detect(to_detections(message, self._warn), detections_stamp(message))

    def init_bbox(self, message: Any) -> None:
        """A `BoundingBox2D`, on the newest frame."""
        self.tracker.pick(to_box(message))

    def init_detection(self, message: Any) -> None:
        """A `Detection2D`, on the frame with its stamp."""
        detection = to_detection(message)
        self.tracker.pick(detection.box, seconds(message.header), detection.class_id, message.id)

    def click(self, point: Any) -> None:
        """A `Point`, in pixels of the debug image."""
        if (zoom := self._view_zoom) is None:
            raise ValueError("no frame has come yet")
        size = self.parameters.node.debug.click_size
        self.tracker.pick_at(point.x / zoom, point.y / zoom, size / zoom)

    def depth(self, message: Any) -> None:
        if fix := self.locator.add_depth(seconds(message.header), to_depth(message)):
            self._report_covers(fix)
            self._on_late_fix(fix)

    def camera_info(self, message: Any, image_topic: str) -> None:
        """The name of the frames' topic may tell that they are rectified."""
        geometry = self.parameters.node.image_geometry
        by_name = is_rectified_topic(image_topic)
        is_rectified = by_name if geometry == "auto" else geometry == "rectified"
        self.locator.camera = None  # a stale calibration would give wrong bearings
        self.camera_lack = "camera_info is not usable"
        if is_calibrated(message, is_rectified):
            self.locator.camera = to_camera(message, is_rectified)
        else:
            self.camera_lack = "camera_info says that the camera is not calibrated"

    def reset(self) -> None:
        """Drop all targets."""
        self.tracker.reset()
        self.locator.pairing.clear()

    def interrupt(self) -> None:
        """The frames so far no longer hold, as after a stall. The targets are kept."""
        self.tracker.interrupt()
        self.locator.pairing.clear()  # a late depth image must not bring them a pose

    def clean_up(self) -> None:
        """Drop all targets, and refuse clicks until there is a new picture to click on."""
        self.reset()
        self._view_zoom = None

    def _locate(self, header: Any, targets: Sequence[Target]) -> Fix:
        moment, silence = self.tracker.history.newest, self.parameters.fusion.detector.patience
        followed = self._following.choose(targets, moment.clock, silence)
        view = View(header, moment.stamp, moment.clock, moment.frame.bounds, targets, followed)
        fix = self.locator.add_view(view)
        self._report_covers(fix)
        return fix

    def _report_covers(self, fix: Fix) -> None:
        for id in fix.covered:
            self.tracker.cover(id)

    def _note_event(self, event: Event) -> None:
        if event.kind == "picked":  # perhaps under an id that is in use
            self.locator.forget(event.id)
        self._on_event(event)

    @contextlib.contextmanager
    def _contained(self, part: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._on_fault(part, error)
