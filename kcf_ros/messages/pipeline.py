"""What happens to a message. The node and `kcf replay` both only feed this."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from kcf_ros.core.fusion.detections import Detection, DetectorStatus
from kcf_ros.core.fusion.events import Event
from kcf_ros.core.fusion.multi_tracker import MultiTracker
from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.geometry.following import Following
from kcf_ros.core.geometry.locator import Fix, Locator, View
from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.core.geometry.sensor import Sensor, are_different_frames
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import Target
from kcf_ros.faults import OnFault, contained
from kcf_ros.messages.boxes import to_box, to_detection, to_detections
from kcf_ros.messages.calibration import is_calibrated, is_rectified_topic, to_camera
from kcf_ros.messages.debug_view import view_zoom
from kcf_ros.messages.depth_monitor import DepthMonitor
from kcf_ros.messages.hit_rate import HitRate
from kcf_ros.messages.images import to_depth, to_frame
from kcf_ros.messages.repeats import RepeatedFrameError, Repeats
from kcf_ros.messages.stamps import detections_stamp, seconds
from kcf_ros.parameters import Parameters

_TOLERATED_REPEATS = 1  # A relay may send a frame twice; more is a stuck driver.


class Answer(NamedTuple):
    """An answer holds what the pipeline made of one frame."""

    header: Any  # This is the image's own.
    frame: Frame
    targets: Sequence[Target]  # The oldest comes first, and the lost ones are included.
    fix: Fix | None  # It is None after an unexpected error.
    # It is None if the followed target has a pose. A frame that may yet get its depth image has
    # the outcome of the last that did.
    no_pose: NoPose | None
    ranges: Mapping[str, float]  # metres by id, from the latest depth image, for display


class Pipeline:
    """A pipeline has one method for each input, which takes anything with that message's fields.

    A bad message raises ValueError and changes nothing; `reading` makes a warning of that.
    `on_answer` is called before the trackers learn from the frame, so that it needn't wait.
    `on_late_fix` gets the positions of a frame whose depth image came after it.
    """

    def __init__(
        self,
        parameters: Parameters,
        *,
        warn: Callable[[str], None],
        on_fault: OnFault,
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
        self._calibration: Camera | None = None
        self._why_uncalibrated = "no camera_info has come"
        self._ranges: dict[str, float] = {}  # metres by id, at the last pair of frame and depth
        self.sensor: Sensor | None = None  # The newest frame is of this camera.
        self.repeats = Repeats()  # It compares each frame with the one before.
        self.detector_frame_id = ""
        self.depth_monitor = DepthMonitor(self.tracker.history)
        # It counts the poses among the frames on which the followed target was TRACKING.
        self.posed = HitRate()
        # The last detections are kept with their stamp.
        self._last_detections: tuple[list[Detection], float] | None = None
        self._following = Following()
        # It holds the followed target's id and outcome at the last pair of frame and depth.
        self._outcome: tuple[str, NoPose | None] | None = None
        # The debug image's zoom is kept through a stall, as the image stays on screen.
        self._view_zoom: float | None = None

    @property
    def is_detector_required(self) -> bool:
        return self.parameters.fusion.detector.required

    @property
    def missing_calibration(self) -> str | None:
        """Say why there is no camera model and how to get one, or return None if there is one."""
        if self.locator.camera:
            return None
        return f"{self._why_uncalibrated}; calibrate the camera, or set field_of_view"

    def configure(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.tracker.configure(parameters.tracker, parameters.fusion)
        self.locator.pairing.max_gap = parameters.node.depth_max_age
        self._choose_camera()

    @contextlib.contextmanager
    def reading(self, topic: str) -> Iterator[None]:
        """Guard an input: a bad message costs a warning, and any other error a fault."""
        with contained(f"reading {topic}", self._on_fault):
            try:
                yield
            except (ValueError, MemoryError) as error:
                self._warn(f"a message on {topic} is ignored: {str(error) or 'out of memory'}")

    def image(self, message: Any) -> Answer:
        """Track into an `Image` or a `CompressedImage`."""
        header, frame = message.header, to_frame(message)
        self.repeats.add(message)
        # Without stamps, a stuck driver can't be told from a simulator with a still scene.
        if self.repeats.same_message > _TOLERATED_REPEATS and seconds(header):
            raise RepeatedFrameError(
                "it repeats the last frame and its stamp; is the driver stuck?"
            )
        if (sensor := Sensor(header.frame_id, frame.width, frame.height)) != self.sensor:
            self.sensor = sensor
            self._choose_camera()
        # Whatever fails, the frame is answered, or consumers would keep the last box.
        targets: Sequence[Target] = []
        fix = None
        no_pose: NoPose | None = NoPose.NOT_TRACKING
        with contained("tracking", self._on_fault):
            targets = self.tracker.answer(frame, seconds(header))
        with contained("locating", self._on_fault):
            fix = self._locate(header, targets)
            targets, no_pose = fix.view.targets, self._explain(fix)
        ranges = {} if self.depth_monitor.is_pair_overdue else self._ranges
        answer = Answer(header, frame, targets, fix, no_pose, ranges)
        self._on_answer(answer)
        with contained("learning", self._on_fault):
            self.tracker.learn()
        self._view_zoom = view_zoom(frame, self.parameters.node.debug.max_side)
        return answer

    def detector(self, message: Any) -> None:
        """Take in a `Detection2DArray`, or yolo_msgs' `DetectionArray`."""
        detections, stamp = to_detections(message, self._warn), detections_stamp(message)
        if stamp and (detections, stamp) == self._last_detections:
            return  # A stuck detector confirms nothing, so it counts as silent.
        self.tracker.detect(detections, stamp)
        self._last_detections = detections, stamp
        self.detector_frame_id = message.header.frame_id

    def init_bbox(self, message: Any) -> None:
        """Pick a `BoundingBox2D` on the newest frame."""
        self.tracker.pick(to_box(message))

    def init_detection(self, message: Any) -> None:
        """Pick a `Detection2D` on the frame with its stamp."""
        detection, frame_id = to_detection(message), message.header.frame_id
        if self.sensor and are_different_frames(frame_id, self.sensor.frame_id):
            raise ValueError(
                f"its frame_id is {frame_id!r:.80}, but the frames' is {self.sensor.frame_id!r:.80}"
            )
        self.tracker.pick(detection.box, seconds(message.header), detection.class_id, message.id)

    def click(self, point: Any) -> None:
        """Pick at a `Point`, which is in pixels of the debug image."""
        if (zoom := self._view_zoom) is None:
            raise ValueError("no frame has come yet")
        size = self.parameters.node.debug.click_size
        self.tracker.pick_at(point.x / zoom, point.y / zoom, size / zoom)

    def depth(self, message: Any) -> None:
        stamp, depth = seconds(message.header), to_depth(message)
        if not stamp:
            raise ValueError("it has no stamp, so nothing tells which frame it belongs to")
        if not self.depth_monitor.admit(message, depth.sensor):
            return
        if fix := self.locator.add_depth(stamp, depth):
            self._note_fix(fix)
            self._on_late_fix(fix)

    def camera_info(self, message: Any, image_topic: str) -> None:
        """Take in a calibration. The name of the frames' topic may tell that they are rectified."""
        geometry = self.parameters.node.image_geometry
        by_name = is_rectified_topic(image_topic)
        is_rectified = by_name if geometry == "auto" else geometry == "rectified"
        self._calibration = None  # A stale calibration would give wrong bearings.
        self._why_uncalibrated = "camera_info is not usable"
        try:
            if is_calibrated(message, is_rectified):
                self._calibration = to_camera(message, is_rectified)
            else:
                self._why_uncalibrated = "camera_info says that the camera is not calibrated"
        finally:
            self._choose_camera()

    def reset(self) -> None:
        """Drop all targets."""
        self.tracker.reset()
        self.posed, self._last_detections = HitRate(), None
        self.locator.pairing.clear()

    def interrupt(self) -> None:
        """The frames so far no longer hold, as after a stall. The targets are kept."""
        self.tracker.interrupt()
        self.locator.pairing.clear()  # A late depth image must not bring them a pose.
        self._outcome, self._ranges = None, {}

    def clean_up(self) -> None:
        """Drop all targets, and refuse clicks until there is a new picture to click on."""
        self.reset()
        self._view_zoom = self.sensor = None
        self.repeats, self.depth_monitor = Repeats(), DepthMonitor(self.tracker.history)

    def _choose_camera(self) -> None:
        """A calibration beats `field_of_view`, which needs the size of a frame."""
        camera, degrees = self._calibration, self.parameters.node.field_of_view
        if not camera and degrees and self.sensor:
            camera = Camera.pinhole(self.sensor, math.radians(degrees))
        self.locator.camera = camera

    def _locate(self, header: Any, targets: Sequence[Target]) -> Fix:
        newest, silence = self.tracker.history.newest, self.parameters.fusion.detector.patience
        withheld = [target.id for target in targets if self.tracker.is_withheld(target.id)]
        bounds = newest.frame.bounds
        view = View(header, newest.stamp, bounds, targets, None, withheld, header.frame_id)
        if self.repeats.same_message:  # The same frame again is no new measurement.
            return Fix(view, {}, {}, has_depth=False)
        self.depth_monitor.note_frame()
        if followed := self._following.choose(targets, newest.clock, silence):
            self.posed.add_frame(newest.clock)
        fix = self.locator.add_view(view._replace(followed=followed))
        if fix.has_depth:
            self._note_fix(fix)
        return fix

    def _note_fix(self, fix: Fix) -> None:
        for id in fix.covered:
            self.tracker.cover(id)
        for id in fix.uncovered:
            self.tracker.uncover(id)
        self._ranges = fix.ranges
        followed = fix.view.followed
        self.depth_monitor.note_pair(followed.result.box if followed else None)
        self._outcome = (followed.id, fix.causes.get(followed.id)) if followed else None
        if followed and followed.id in fix.positions:
            self.posed.add_hit(self.tracker.history.clock)

    def _explain(self, fix: Fix) -> NoPose | None:
        """Return the first link that is missing, on the way from a frame to a pose."""
        view, depth = fix.view, self.depth_monitor
        if not view.followed:
            return self._explain_unfollowed(view.targets)
        if fix.has_depth:
            return fix.causes.get(view.followed.id)
        if cause := self.locator.check_camera(view):
            return cause
        if not depth.sensor:
            return NoPose.NO_DEPTH
        if depth.has_stopped:
            return NoPose.DEPTH_STOPPED
        id, cause = self._outcome or (None, None)
        is_current = id == view.followed.id and not depth.is_pair_overdue
        return cause if is_current else NoPose.DEPTH_UNPAIRED

    def _explain_unfollowed(self, targets: Sequence[Target]) -> NoPose:
        if self.repeats.same_message:
            return NoPose.NO_FRAMES
        is_answering = self.tracker.detector_status is DetectorStatus.ANSWERING
        if self.is_detector_required and not is_answering:
            return NoPose.NO_DETECTOR
        if not targets:
            return NoPose.NO_TARGET
        if all(target.id != self._following.id for target in targets):
            return NoPose.NEW_TARGET
        return NoPose.NEARER if self._following.id in self.locator.covered else NoPose.NOT_TRACKING

    def _note_event(self, event: Event) -> None:
        if event.kind in ("picked", "started"):  # The id may have been another target's.
            self.locator.forget(event.id)
            self._ranges = {id: metres for id, metres in self._ranges.items() if id != event.id}
        if event.kind == "picked":
            self._following.pick(event.id, self.tracker.history.clock)
            self._outcome = None
            self.depth_monitor.forget_target()
        self._on_event(event)
