"""Each input fails in each way: what a controller then hears, and what diagnostics say.

Every case has a real node in a namespace of its own. They share this process and a simulated
clock, and take turns frame by frame, so that a busy machine makes no frame late.
"""

import copy
import math
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Point, PoseStamped
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.parameter import Parameter
from rig import header_at, start_ros
from ros_support import PATIENT, PINHOLE, depth_image, detections, values
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, JointState
from vision_msgs.msg import Detection2D, Detection2DArray

from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.images import to_message
from kcf_ros.ros.messages import detection_message
from kcf_ros.ros.tracker_node import TrackerNode
from support import HOME, scene

GROUP_SIZE = 10  # nodes at once; the cost of discovery grows with the square of their number
PERIOD = 0.2
PICK, FAILURE, END = 2, 5, 27  # frame numbers
CALIBRATION, DEPTH, FRAMES = "camera_info", "depth", "image"
DETECTOR, PICKS = "kcf_tracker/detector", "kcf_tracker/init_detection"
CLICKS = "kcf_tracker/debug/image_mouse_left"
TYPES = {
    CALIBRATION: CameraInfo,
    DEPTH: Image,
    FRAMES: Image,
    DETECTOR: Detection2DArray,
    PICKS: Detection2D,
    CLICKS: Point,
}
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
REQUIRED = {"detector.required": True}


def stamp_of(index):
    return 100 + index * PERIOD


def box_at(index):
    """It sways by less than its width."""
    return HOME.moved(round(11 * (1 - math.cos(index / 3.1))), index % 2)


@cache
def healthy(topic, index):
    header, box = header_at(stamp_of(index)), box_at(index)
    if topic == CALIBRATION:
        return CameraInfo(header=header, width=320, height=240, k=PINHOLE.k)
    if topic == DEPTH:
        return depth_image(stamp_of(index), box, 3000)
    if topic == FRAMES:
        return to_message(scene(box), header)
    if topic == DETECTOR:
        return detections(stamp_of(index), box)
    return detection_message(header, box, 1, "") if (topic, index) == (PICKS, PICK) else None


def relabelled(message, header):
    changed = copy.copy(message)
    changed.header = header
    return changed


def of_side_camera(message):
    header = copy.copy(message.header)
    header.frame_id = "side"
    return relabelled(message, header)


# A fault gives the message, or None, that a topic sends at the time of a frame.
def never_starts(topic, index):
    return None


def then(fault):
    return lambda topic, index: (healthy if index < FAILURE else fault)(topic, index)


def starts_late(topic, index):
    return healthy(topic, index) if index >= FAILURE else None


def freezes(topic, index):
    return healthy(topic, min(index, FAILURE))


def freezes_with_fresh_stamps(topic, index):
    return relabelled(freezes(topic, index), header_at(stamp_of(index)))


def late_by(frames):
    return then(lambda topic, index: healthy(topic, index - frames))


def swaps_pairs(topic, index):
    return healthy(topic, index ^ 1 if index > FAILURE else index)


def wrong_camera(topic, index):
    return of_side_camera(healthy(topic, index))


def wrong_wide_camera(topic, index):
    if topic == CALIBRATION:
        return of_side_camera(CameraInfo(width=320, height=180, k=PINHOLE.k))
    if topic == DEPTH:
        return of_side_camera(depth_image(stamp_of(index), box_at(index), 6000, rows=180))
    return of_side_camera(to_message(scene(box_at(index))[:180], header_at(stamp_of(index))))


def too_near(topic, index):
    return depth_image(stamp_of(index), box_at(index), 0)


def pick_of(frame, index):
    return detection_message(header_at(stamp_of(frame)), box_at(index), 1, "")


stops = then(never_starts)


class Case(NamedTuple):
    faults: Mapping[str, Callable]
    outputs: str  # those that go on
    no_pose: NoPose | None
    level: bytes = OK
    says: str = ""
    settings: Mapping[str, object] = {}
    last: str = ""  # a topic that comes after the others
    wants_angles: bool = True


ALL, NO_POSE, BOX, NOTHING = "box angles pose", "box angles", "box", ""
STALL = NOTHING, NoPose.NO_FRAMES, ERROR
UNCHECKED = NOTHING, NoPose.NO_DETECTOR, WARN
UNPICKED = NOTHING, NoPose.NO_TARGET
SIDE = "'side' at 320x240, but the frames are of 'camera'"
CASES = {
    "all is well": Case({}, ALL, None, settings=REQUIRED),
    "a camera alone": Case(
        dict.fromkeys((CALIBRATION, DEPTH, DETECTOR), never_starts),
        BOX,
        NoPose.NO_CALIBRATION,
        wants_angles=False,
    ),
    "frames never start": Case({FRAMES: never_starts}, *STALL, "no usable frame"),
    "frames stop": Case({FRAMES: stops}, *STALL, "no usable frame"),
    "frames freeze": Case({FRAMES: freezes}, *STALL, "is the driver stuck"),
    "frames freeze with fresh stamps": Case(
        dict.fromkeys((FRAMES, DEPTH, DETECTOR), freezes_with_fresh_stamps),
        ALL,
        None,
        WARN,
        "the camera is frozen",
    ),
    "frames are late": Case(
        dict.fromkeys((FRAMES, DEPTH, DETECTOR), lambda topic, index: healthy(topic, index - 8))
        | {PICKS: lambda _, index: pick_of(index - 8, index - 8) if index == PICK else None},
        ALL,
        None,
        WARN,
        "they come late",
    ),
    "frames change places": Case(dict.fromkeys((FRAMES, DEPTH, DETECTOR), swaps_pairs), ALL, None),
    "frames are of another camera": Case(
        {FRAMES: then(wrong_wide_camera)},
        BOX,
        NoPose.FOREIGN_CALIBRATION,
        WARN,
        "the frames are of 'side' at 320x180",
    ),
    "depth never starts": Case({DEPTH: never_starts}, NO_POSE, NoPose.NO_DEPTH),
    "depth stops": Case({DEPTH: stops}, NO_POSE, NoPose.DEPTH_STOPPED, WARN, "depth has stopped"),
    "depth freezes": Case({DEPTH: freezes}, NO_POSE, NoPose.DEPTH_STOPPED, WARN, "repeats one"),
    "depth freezes with fresh stamps": Case(
        {DEPTH: lambda _, index: depth_image(stamp_of(index), (90, 70, 90, 80), 3000)},
        ALL,
        None,
        WARN,
        "the depth images don't change",
    ),
    "depth is late": Case({DEPTH: late_by(1)}, ALL, None),
    "depth is too late": Case(
        {DEPTH: late_by(40)}, NO_POSE, NoPose.DEPTH_UNPAIRED, WARN, "synchronise the two streams"
    ),
    "depth follows its frame": Case({}, ALL, None, last=DEPTH),
    "depth has another frame_id": Case({DEPTH: wrong_camera}, ALL, None, WARN, SIDE),
    "depth is of another camera": Case(
        {DEPTH: wrong_wide_camera},
        NO_POSE,
        NoPose.FOREIGN_DEPTH,
        WARN,
        "no pose: depth is of 'side' at 320x180, but the frames are of 'camera'",
    ),
    "depth has a hole": Case({DEPTH: then(too_near)}, NO_POSE, NoPose.NO_READING),
    "calibration never starts": Case(
        {CALIBRATION: never_starts}, BOX, NoPose.NO_CALIBRATION, WARN, "no camera_info has come"
    ),
    "calibration stops": Case({CALIBRATION: stops}, ALL, None),
    "calibration freezes": Case({CALIBRATION: freezes}, ALL, None),
    "calibration is late and follows its frame": Case(
        {CALIBRATION: starts_late}, ALL, None, last=CALIBRATION
    ),
    "calibration has another frame_id": Case({CALIBRATION: wrong_camera}, ALL, None, WARN, SIDE),
    "calibration is of another camera": Case(
        {CALIBRATION: wrong_wide_camera},
        BOX,
        NoPose.FOREIGN_CALIBRATION,
        WARN,
        "no angles, bearing or pose: camera_info is of 'side'",
    ),
    "an optional detector never starts": Case({DETECTOR: never_starts}, ALL, None),
    "an optional detector stops": Case({DETECTOR: stops}, ALL, None, WARN, "fallen silent"),
    "the detector never starts": Case(
        {DETECTOR: never_starts}, *UNCHECKED, "the detector has never answered, and", REQUIRED
    ),
    "the detector stops": Case({DETECTOR: stops}, *UNCHECKED, "fallen silent", REQUIRED),
    "the detector freezes": Case({DETECTOR: freezes}, *UNCHECKED, "fallen silent", REQUIRED),
    "the detector is late": Case({DETECTOR: late_by(2)}, ALL, None, settings=REQUIRED),
    "the detector is too late": Case({DETECTOR: late_by(300)}, *UNCHECKED, "s old", REQUIRED),
    "the detector precedes its frame": Case({}, ALL, None, settings=REQUIRED, last=FRAMES),
    "the detector is of another camera": Case(
        {DETECTOR: wrong_camera}, ALL, None, WARN, "detections are of 'side'"
    ),
    "no pick comes": Case({PICKS: never_starts}, *UNPICKED),
    "a pick is repeated": Case(
        {PICKS: lambda topic, index: healthy(topic, min(index, PICK))}, ALL, None, WARN, "s old"
    ),
    "picks are too late": Case(
        {PICKS: lambda _, index: pick_of(index - 300, index)}, *UNPICKED, WARN, "s old"
    ),
    "a pick precedes its frame": Case(
        {PICKS: lambda topic, index: healthy(topic, index + 1)}, ALL, None
    ),
    "picks are of another camera": Case(
        {PICKS: lambda _, index: of_side_camera(pick_of(index, index))},
        *UNPICKED,
        WARN,
        "its frame_id is 'side'",
    ),
    "clicks hit nobody": Case(
        {PICKS: never_starts, CLICKS: lambda *_: Point(x=250.0, y=100.0)},
        *UNPICKED,
        WARN,
        "needs a detection",
        REQUIRED,
    ),
}


class Run:
    """A case's tracker, its neighbours, and what they have heard."""

    def __init__(self, case, namespace):
        settings = {**PATIENT, "use_sim_time": True, "detector.start": False, **case.settings}
        self.case, self.stamps, self.heard = case, [], {}
        self.tracker = TrackerNode(
            [Parameter(name, value=value) for name, value in settings.items()],
            namespace=namespace,
            cli_args=["--ros-args", "-r", "/diagnostics:=diagnostics", "-r", "/clock:=clock"],
        )
        self.node = rclpy.create_node("rig", namespace=namespace, start_parameter_services=False)
        self._executor = SingleThreadedExecutor()
        for node in (self.tracker, self.node):
            self._executor.add_node(node)
        self._publishers = {
            topic: self.node.create_publisher(kind, topic, 10)
            for topic, kind in {"clock": Clock, **TYPES}.items()
        }
        self._listen("box", "kcf_tracker/detections", Detection2DArray)
        self._listen("status", "kcf_tracker/status", DiagnosticArray)
        self._listen("health", "diagnostics", DiagnosticArray)
        if case.wants_angles:
            self._listen("angles", "kcf_tracker/angles", JointState)
            self._listen("pose", "kcf_tracker/pose", PoseStamped)
        self._reports_at_end = None

    def _listen(self, name, topic, kind):
        self.heard[name] = []
        self.node.create_subscription(kind, topic, self.heard[name].append, 100)

    def step(self, index):
        if index == END:
            self._reports_at_end = len(self.heard["health"])
            if self.case.level == ERROR:
                self.tracker.set_parameters([Parameter("stall_timeout", value=0.5)])
        self._publishers["clock"].publish(Clock(clock=header_at(stamp_of(index)).stamp))
        for topic in sorted(TYPES, key=lambda topic: topic == self.case.last):
            if (message := self.case.faults.get(topic, healthy)(topic, index)) is None:
                continue
            self._publishers[topic].publish(message)
            self._work_off()
            if topic == FRAMES:
                self.stamps.append(seconds(message.header))
        self._work_off()

    def _work_off(self):
        """Within a process DDS delivers as it publishes, so all that is due is ready."""
        while True:
            try:
                handler, _, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                return
            handler()
            handler.result()

    @property
    def is_over(self):
        if self._reports_at_end is None or len(self.heard["health"]) == self._reports_at_end:
            return False
        report = self.heard["health"][-1].status[0]
        return report.level == self.case.level and self.case.says in report.message

    def close(self):
        self._executor.shutdown()
        self.tracker.destroy_node()
        self.node.destroy_node()


@cache
def play(group):
    """The runs of one group of cases, by name."""
    start_ros()
    runs = {
        name: Run(case, f"/neighbours_{number}")
        for number, (name, case) in enumerate(CASES.items())
        if number // GROUP_SIZE == group
    }
    index, deadline = 0, math.inf
    try:
        while going := [run for run in runs.values() if not run.is_over]:
            for run in going:
                run.step(index)
            if index >= END:
                deadline = min(deadline, time.monotonic() + 30)
                if time.monotonic() > deadline:
                    break
                time.sleep(0.1)  # Diagnostics and the watchdog go by the wall clock.
            index += 1
    finally:
        for run in runs.values():
            run.close()
    return runs


@pytest.mark.parametrize("name", CASES)
def test_outputs_are_right_or_absent_with_a_reason(name):
    run = play([*CASES].index(name) // GROUP_SIZE)[name]
    case, heard = run.case, run.heard
    reports = [report.status[0] for report in heard["health"]]
    assert (reports[-1].level, case.says in reports[-1].message) == (case.level, True), reports[-1]
    if case.level == OK and case.faults.get(CALIBRATION) is not starts_late:
        assert {report.level for report in reports} == {OK}
    no_pose = values(heard["status"][-1].status[0])["no_pose"]
    assert no_pose == (case.no_pose.value if case.no_pose else "")

    outputs = {name: heard.get(name, []) for name in ("angles", "pose")}
    outputs["box"] = [answer for answer in heard["box"] if answer.detections]
    if case.level == ERROR:
        assert not heard["box"] or not heard["box"][-1].detections
        assert all(len(outputs[name]) <= FAILURE - PICK for name in ("angles", "pose"))
    else:
        latest = set(run.stamps[-6:-1])
        for output, messages in outputs.items():
            answered = latest & {seconds(message.header) for message in messages}
            assert answered == (latest if output in case.outputs else set()), output

    def offset(message):
        """Return the offset of the target that the frame showed, over the focal length."""
        index = round((seconds(message.header) - stamp_of(0)) / PERIOD)
        is_frozen = case.faults.get(FRAMES) is freezes_with_fresh_stamps
        return (box_at(min(index, FAILURE) if is_frozen else index).centre[0] - 160.5) / 300

    for angles in outputs["angles"]:
        assert angles.position[0] == pytest.approx(-math.atan(offset(angles)), abs=0.02)
    for pose in outputs["pose"]:
        position = pose.pose.position
        assert (position.x, position.z) == pytest.approx((3 * offset(pose), 3), abs=0.06)
