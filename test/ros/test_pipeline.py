"""What a controller gets from the pipeline, where topics would add nothing."""

from functools import cache

import pytest
from geometry_msgs.msg import Point
from rig import header_at
from ros_support import PINHOLE, depth_image, detections, encode

from kcf_ros import Box, State
from kcf_ros.core.geometry.no_pose import NoPose
from kcf_ros.messages.input_warnings import input_warnings
from kcf_ros.messages.pipeline import Pipeline
from kcf_ros.messages.repeats import RepeatedFrameError
from kcf_ros.parameters import Parameters
from kcf_ros.ros.images import to_message
from kcf_ros.ros.messages import box_message, detection_message
from support import HOME, scene

FAR = Box(230, 150, 48, 56)


@cache
def picture(box, parity):
    """Return two pictures in turn, as no real camera sends the same pixels twice."""
    return scene(box, FAR, kinds=["face", "cat"]) ^ parity


def fail(*problem):
    pytest.fail(repr(problem))


class Robot:
    """A pipeline with a calibration, and a target that was picked at 3 m."""

    def __init__(self, settings=None, rate=30, is_depth_first=True):
        self.distances = []  # of each pose
        self.pipeline = Pipeline(
            Parameters.resolve(settings or {}), warn=fail, on_fault=fail, on_late_fix=self._hear
        )
        self.stamp, self._count = 100.0, 0
        self._period, self._is_depth_first = 1 / rate, is_depth_first
        self.pipeline.camera_info(PINHOLE, "image")
        self.pipeline.init_bbox(box_message(HOME))
        self.see(3000)

    def see(self, millimetres=None, box=HOME):
        self.stamp, self._count = self.stamp + self._period, self._count + 1
        depth = None if millimetres is None else depth_image(self.stamp, box, millimetres)
        if depth and self._is_depth_first:
            self.pipeline.depth(depth)
        answer = self.pipeline.image(
            to_message(picture(box, self._count % 2), header_at(self.stamp))
        )
        self._hear(answer.fix)
        if depth and not self._is_depth_first:
            self.pipeline.depth(depth)
        return answer

    def _hear(self, fix):
        if fix.view.followed and fix.view.followed.id in fix.positions:
            self.distances.append(round(fix.positions[fix.view.followed.id][2], 3))


@pytest.mark.parametrize(("millimetres", "cause"), [(2100, NoPose.NEARER), (4400, NoPose.FARTHER)])
@pytest.mark.parametrize(
    ("interval", "is_depth_first", "has_detector"),
    [(1, True, False), (1, False, True), (5, True, True), (5, False, False)],
)
def test_a_double_never_gets_the_pose_by_waiting(
    millimetres, cause, interval, is_depth_first, has_detector
):
    robot = Robot(rate=10, is_depth_first=is_depth_first)

    def play(count, distance):
        for index in range(1, count + 1):
            yield robot.see(None if index % interval else distance)
            if has_detector and index % 3 == 0:
                robot.pipeline.detector(detections(robot.stamp - 0.2, HOME))

    *_, before = play(25, 3000)
    during = [*play(60, millimetres)][interval:]
    state = State.LOST if cause is NoPose.NEARER else State.TRACKING
    assert {answer.targets[0].result.state for answer in during} == {state}
    assert during[-1].no_pose is cause and all(answer.no_pose for answer in during)
    *_, after = play(20, 3000)
    assert after.no_pose is None and after.targets[0].id == before.targets[0].id
    assert set(robot.distances) == {3}


def test_an_occluder_outlasts_the_depth_stream_until_a_new_pick():
    robot = Robot(rate=10)
    robot.see(1000)
    assert {robot.see().no_pose for _ in range(40)} == {NoPose.NEARER}
    robot.pipeline.init_bbox(box_message(HOME))
    assert robot.see(1000).no_pose is None and robot.distances == [3, 1]


def test_a_target_may_move_during_a_stall():
    robot, nearer = Robot(), Box.around(*HOME.centre, 48 * 1.2, 56 * 1.2)
    robot.pipeline.interrupt()
    robot.stamp += 5
    assert [robot.see(2500, nearer) for _ in range(30)][-1].no_pose is None
    assert robot.distances[-1] == 2.5


@pytest.mark.parametrize("max_targets", [1, 2])
def test_a_pick_takes_over_on_the_next_frame(max_targets):
    robot = Robot({"max_targets": max_targets})
    x, y = FAR.centre
    robot.pipeline.click(Point(x=x, y=y))
    answer = robot.see(3000)
    assert answer.fix.view.followed.result.box.iou(FAR) > 0.7 and len(answer.targets) == max_targets


def test_a_click_after_a_reset_picks_no_old_detection():
    robot, (x, y) = Robot(), FAR.centre
    robot.pipeline.detector(detections(robot.stamp, Box.around(x, y, 100, 100)))
    robot.pipeline.reset()
    robot.pipeline.click(Point(x=x, y=y))
    assert robot.see().targets[0].result.box.iou(Box.around(x, y, 48, 48)) > 0.9


def test_a_stamped_pick_on_the_frozen_frame_is_found_after_a_stall():
    robot = Robot()
    robot.pipeline.interrupt()
    robot.pipeline.init_detection(detection_message(header_at(robot.stamp), FAR, 1, "", "cat"))
    robot.stamp += 10
    followed = robot.see().fix.view.followed
    assert followed.id == "cat" and followed.result.box.iou(FAR) > 0.9


def test_a_repeated_frame_is_no_measurement():
    robot, frame = Robot(), encode(scene(HOME), "bgr8")
    frame.header = header_at(robot.stamp + 1 / 30)
    assert robot.pipeline.image(frame).fix.view.followed
    again = robot.pipeline.image(frame)
    assert again.targets and not again.fix.view.followed and again.no_pose is NoPose.NO_FRAMES
    with pytest.raises(RepeatedFrameError):
        robot.pipeline.image(frame)
    frame.header = header_at(0)
    unstamped = [robot.pipeline.image(frame) for _ in range(5)][1:]
    assert all(answer.targets and not answer.fix.view.followed for answer in unstamped)


@pytest.mark.parametrize(
    ("pattern", "percent", "is_lossy"),
    [("1", 100, False), ("10", 50, False), ("1" + "0" * 14, 7, False), ("1100010010", 40, True)],
)
def test_lost_depth_images_are_told_from_a_slow_stream(pattern, percent, is_lossy):
    robot, warnings = Robot(is_depth_first=False), []
    for index in range(1, 121):
        robot.see(3000 if pattern[index % len(pattern)] == "1" else None)
        warnings += input_warnings(robot.pipeline)
    shares = robot.pipeline.posed.percent, robot.pipeline.depth_monitor.paired.percent
    assert shares == pytest.approx((percent, percent), abs=2)
    assert bool(warnings) == is_lossy
    assert all("fastdds_large_images.xml" in warning for warning in warnings)


@pytest.mark.parametrize("is_depth_first", [True, False])
def test_the_shown_distance_is_never_stale_or_another_target_s(is_depth_first):
    robot = Robot(is_depth_first=is_depth_first)
    assert [*robot.see(3000).ranges.values()] == pytest.approx([3.02], abs=0.01)
    robot.pipeline.init_detection(detection_message(header_at(robot.stamp), FAR, 1.0, "", "1"))
    assert not robot.see().ranges
    robot = Robot(is_depth_first=is_depth_first)
    assert [bool(robot.see().ranges) for _ in range(4)] == [True, True, False, False]
