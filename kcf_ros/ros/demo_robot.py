"""A simulated robot with an RGB-D camera and a late detector, for the tracker and the follower.

It is the source of `/clock`, and takes each step only when both have handled the last. So a busy
machine makes the run slower, but hardly different.
"""

from __future__ import annotations

import argparse
import contextlib
import csv
import itertools
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Twist
from rcl_interfaces.srv import GetParameters
from rclpy.client import Client
from rclpy.node import Node
from rclpy.task import Future
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray

from kcf_ros.footage.animation import recording
from kcf_ros.footage.kinds import beginning_with
from kcf_ros.footage.output import check_outputs, text_file
from kcf_ros.messages.images import to_array
from kcf_ros.messages.stamps import seconds
from kcf_ros.parameters import NODE_NAME
from kcf_ros.ros.images import to_message
from kcf_ros.ros.messages import detection_message
from kcf_ros.ros.runner import run
from kcf_ros.simulation.camera import FOCAL_LENGTH, HEIGHT, WIDTH, Camera, Shot
from kcf_ros.simulation.overhead import draw_overhead
from kcf_ros.simulation.trace import Step, summary
from kcf_ros.simulation.world import DETECTOR_DEATH, DURATION, PERSON, PICK_TIME, WALK_TIME, Base

_RATE = 15  # frames a second
_DETECTOR_INTERVAL, _DETECTOR_DELAY = 3, 4  # in frames: 5 Hz, and 267 ms late
_START_STAMP = 100.0  # A zero stamp would mean none.
_PATIENCE_SECONDS = 30  # of wall time, for any answer
_RETRY_SECONDS = 0.5
_TABLE = beginning_with("a table of the run", ",".join(Step._fields))


class DemoRobot(Node):
    def __init__(self, record: Callable[[np.ndarray], None] | None) -> None:
        super().__init__("demo_robot")
        self.steps: list[Step] = []
        self._record, self._base = record, Base()
        self._command: tuple[float, float] | None = None
        self._newest: dict[type, DiagnosticArray | Image] = {}
        self._poses: dict[float, PoseStamped] = {}  # by stamp
        self._late: deque[tuple[int, Detection2DArray]] = deque()  # with the frame when it is due
        self._time = self.create_publisher(Clock, "/clock", 1)
        self._images = self.create_publisher(Image, "image", 1)
        self._depths = self.create_publisher(Image, "depth", 1)
        self._calibration = self.create_publisher(CameraInfo, "camera_info", 1)
        self._detector = self.create_publisher(Detection2DArray, f"{NODE_NAME}/detector", 1)
        self._picks = self.create_publisher(Detection2D, f"{NODE_NAME}/init_detection", 1)
        self.create_subscription(Twist, "cmd_vel", self._on_command, 10)
        self.create_subscription(PoseStamped, f"{NODE_NAME}/pose", self._on_pose, 10)
        self.create_subscription(DiagnosticArray, f"{NODE_NAME}/status", self._keep, 10)
        if record:
            self.create_subscription(Image, f"{NODE_NAME}/debug/image", self._keep, 1)
        self._tracker = self.create_client(GetParameters, f"{NODE_NAME}/get_parameters")
        self._follower = self.create_client(GetParameters, "follower_example/get_parameters")
        self.create_timer(0.1, lambda: None)  # The script must see its deadlines pass.
        self._script = self._play()

    @property
    def _elapsed(self) -> float:
        """The world's time stands still while the person waits for the robot."""
        return len(self.steps) / _RATE

    def advance(self) -> bool:
        """Play on until the script has to wait for a message, and tell whether it has ended."""
        return next(self._script, True) is True

    def _play(self) -> Iterator[None]:
        camera = Camera()
        inputs = self._images, self._depths, self._calibration, self._detector, self._picks
        yield from _until(
            lambda: all(each.get_subscription_count() for each in inputs), "the tracker"
        )
        yield from _until(lambda: self.count_publishers("cmd_vel"), "the follower")
        # Nothing shows when those two have discovered each other, except a first command.
        patience = _until(lambda: self._command, "a command from the follower")
        for index in itertools.count():
            stamp = Time(seconds=_START_STAMP + index / _RATE).to_msg()
            header = Header(stamp=stamp, frame_id="camera")
            self._time.publish(Clock(clock=stamp))
            yield from self._show(index, header, camera.shoot(self._base, self._elapsed))
            yield from _round_trip(self._follower)
            if self._elapsed >= WALK_TIME and not self._command:
                next(patience)
                continue
            self._note(header)
            self._base.drive(self._command or (0.0, 0.0), 1 / _RATE)
            if self._elapsed >= DURATION:
                return

    def _show(self, index: int, header: Header, shot: Shot) -> Iterator[None]:
        """Send all that the sensors have at this frame, and wait for the tracker's answer."""
        centre_x, centre_y = (WIDTH - 1) / 2, (HEIGHT - 1) / 2
        k = [FOCAL_LENGTH, 0.0, centre_x, 0.0, FOCAL_LENGTH, centre_y, 0.0, 0.0, 1.0]
        if index % _RATE == 0:
            self._calibration.publish(CameraInfo(header=header, width=WIDTH, height=HEIGHT, k=k))
        if index % _DETECTOR_INTERVAL == 0:
            people = [
                detection_message(header, box, 0.9, "person") for box in shot.detections.values()
            ]
            answer = Detection2DArray(header=header, detections=people)
            self._late.append((index + _DETECTOR_DELAY, answer))
        if self._late[0][0] == index and self._elapsed < DETECTOR_DEATH:
            self._detector.publish(self._late.popleft()[1])
        if index == round(PICK_TIME * _RATE):
            self._picks.publish(detection_message(header, shot.detections[PERSON.name], 1.0, ""))
        self._depths.publish(to_message(shot.depth, header))
        yield from _round_trip(self._tracker)
        self._images.publish(to_message(shot.colour, header))
        kinds = [DiagnosticArray, Image] if self._record else [DiagnosticArray]
        yield from _until(
            lambda: all(
                kind in self._newest and self._newest[kind].header == header for kind in kinds
            ),
            "the tracker's answer",
        )

    def _note(self, header: Header) -> None:
        base, place = self._base, np.full(2, math.nan)
        if pose := self._poses.pop(seconds(header), None):
            place = base.position + (pose.pose.position.z, pose.pose.position.x) @ base.axes
        state = self._newest[DiagnosticArray].status[0].message
        motion = base.x, base.y, base.heading, base.speed, base.turn_speed
        self.steps.append(Step(self._elapsed, state, *motion, *place.tolist()))
        if self._record:
            self._record(np.hstack((to_array(self._newest[Image]), draw_overhead(self.steps))))

    def _keep(self, message: DiagnosticArray | Image) -> None:
        self._newest[type(message)] = message

    def _on_pose(self, pose: PoseStamped) -> None:
        self._poses[seconds(pose.header)] = pose

    def _on_command(self, command: Twist) -> None:
        self._command = command.linear.x, command.angular.z


def _until(condition: Callable[[], object], what: str) -> Iterator[None]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise ValueError(f"waited {_PATIENCE_SECONDS} s for {what}")
        yield


def _round_trip(client: Client) -> Iterator[None]:
    """A node that answers a request has discovered us, and has had a turn at its messages."""
    replies: list[Future] = []
    asked_at = -math.inf
    for _ in _until(lambda: any(reply.done() for reply in replies), client.srv_name):
        # DDS drops a request or a reply that is sent before both sides have matched.
        if time.monotonic() > asked_at + _RETRY_SECONDS:
            replies.append(client.call_async(GetParameters.Request()))
            asked_at = time.monotonic()
        yield


def main() -> int:
    parser = argparse.ArgumentParser("demo_robot", description=__doc__)
    parser.add_argument("--video", type=Path, help="record the views of the camera and from above")
    parser.add_argument("--table", type=Path, help="write each frame's state and places as CSV")
    arguments = parser.parse_args(remove_ros_args()[1:])
    check_outputs([arguments.video, arguments.table], [])
    with contextlib.ExitStack() as files:
        record = arguments.video and files.enter_context(recording(arguments.video, _RATE))
        table = arguments.table and files.enter_context(text_file(arguments.table, _TABLE))
        robot = run(lambda: DemoRobot(record), DemoRobot.advance)
        if table:
            csv.writer(table).writerows([Step._fields, *robot.steps])
    print(summary(robot.steps))
    if arguments.video:
        print(f"wrote {arguments.video}")
    return 0
