"""Pose and bearing carry no state and no id, so they come only from a measurement."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Vector3Stamped
from rig import header_at
from ros_support import PINHOLE, depth_image, detections, start
from sensor_msgs.msg import CameraInfo, Image
from visualization_msgs.msg import MarkerArray

from kcf_ros import Box
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.messages import detection_message
from support import HOME, scene, walk

FAR = Box(230, 150, 48, 56)


class Robot:
    """A depth camera, and what a controller would hear."""

    def __init__(self, rig):
        self.rig = rig
        self.poses = rig.listen("~/pose", PoseStamped)
        self.bearings = rig.listen("~/bearing", Vector3Stamped)
        self.states = rig.listen("~/status", DiagnosticArray)
        self.markers = rig.listen("~/markers", MarkerArray)

    def see(self, image, box=HOME, millimetres=3000, is_depth_first=False):
        rig = self.rig
        depth = depth_image(rig.stamp + 1 / 30, box, millimetres)
        if is_depth_first:
            rig.tell("depth", depth)
        answer = rig.show(image)
        if not is_depth_first:
            rig.publisher("depth", Image).publish(depth)
        rig.wait(
            lambda: self.markers and self.markers[-1].markers[0].header == answer.header,
            "the frame to meet its depth",
        )
        return answer

    def follow(self):
        """Sit out the silence after the last test's target, which only a pick cuts short."""
        for _ in range(50):
            self.rig.show(scene(HOME))
        self.hear(self.see(scene(HOME)))

    def hear(self, answer):
        """The poses, bearings and states since the last call, up to an answer that has all."""
        topics = self.poses, self.bearings, self.states
        self.rig.wait(
            lambda: all(heard and heard[-1].header == answer.header for heard in topics), "a pose"
        )
        copies = [[*heard] for heard in topics]
        for heard in topics:
            heard.clear()
        return copies


@pytest.fixture(scope="module")
def shared_robot(shared_rig):
    return Robot(shared_rig)


@pytest.fixture
def robot(node, shared_robot):
    node.tell("camera_info", PINHOLE)
    return shared_robot


@pytest.fixture
def following(robot):
    start(robot.rig)
    robot.follow()
    return robot


def stamps(messages):
    return [seconds(message.header) for message in messages]


@pytest.mark.parametrize("is_depth_first", [False, True])
def test_each_pose_has_its_own_frames_depth(following, is_depth_first):
    answers = [
        following.see(scene(box), box, 3000 - 50 * index, is_depth_first)
        for index, box in enumerate(walk(12, (8, 0)))
    ]
    poses, _, _ = following.hear(answers[-1])
    assert stamps(poses) == stamps(answers)
    assert [pose.pose.position.z for pose in poses] == pytest.approx(3 - 0.05 * np.arange(12))


def test_a_frame_whose_depth_is_dropped_or_saturated_has_no_pose(following):
    following.rig.show(scene(HOME))
    following.see(scene(HOME), millimetres=65535)
    answer = following.see(scene(HOME))
    poses, bearings, _ = following.hear(answer)
    assert stamps(poses) == stamps([answer]) and len(bearings) == 3


def test_a_leap_away_gives_no_pose_and_a_doubt_no_bearing(following):
    for _ in range(30):  # the box holds, but the depth is that of something behind
        following.see(scene(HOME), millimetres=6000)
    for _ in range(6):
        following.see(scene(), millimetres=3000)
    answer = [following.see(scene(HOME)) for _ in range(15)][-1]
    poses, bearings, states = following.hear(answer)
    sure = [state for state in states if state.status[0].message == "TRACKING"]
    assert 30 < len(sure) < len(states) and stamps(bearings) == stamps(sure)
    assert stamps(poses) == stamps(sure[30:])
    assert [pose.pose.position.z for pose in poses] == pytest.approx([3] * len(poses))


@pytest.mark.parametrize("is_depth_first", [False, True])
def test_a_double_in_front_is_not_reported(following, is_depth_first):
    def see(millimetres, count):
        return [following.see(scene(HOME), HOME, millimetres, is_depth_first) for _ in range(count)]

    (before,) = see(3000, 1)
    following.hear(before)
    covered, after = see(1000, 45), see(3000, 30)
    # An answer never waits for its depth image.
    escaped = [] if is_depth_first else covered[:1]
    assert [answer for answer in covered if answer.detections] == escaped
    assert after[-1].detections[0].id == before.detections[0].id
    poses, bearings, states = following.hear(after[-1])
    assert {state.status[0].message for state in states[len(escaped) : 45]} == {"LOST"}
    assert {*stamps(bearings)} & {*stamps(covered)} == {*stamps(escaped)}
    assert [pose.pose.position.z for pose in poses] == pytest.approx([3] * len(poses))


def test_a_new_pick_under_the_same_id_may_be_nearer(following):
    rig = following.rig
    (old,) = following.see(scene(HOME)).detections
    rig.tell("~/init_detection", detection_message(header_at(rig.stamp), HOME, 1, "", old.id))
    answers = [following.see(scene(HOME), millimetres=1000) for _ in range(3)]
    assert all(answer.detections for answer in answers)
    assert following.hear(answers[-1])[0][-1].pose.position.z == pytest.approx(1)


def test_another_target_feeds_the_pose_only_after_a_silence(robot):
    rig, other = robot.rig, scene(FAR, kinds=["cat"])
    rig.show(scene(HOME))
    rig.tell("~/detector", detections(rig.stamp, HOME))
    robot.follow()
    (first,) = robot.see(scene(HOME)).detections
    rig.wait(lambda: not robot.see(scene()).detections, "the loss")
    for index in range(70):
        answer = robot.see(other, FAR)
        if index % 10 == 0:
            rig.tell("~/detector", detections(rig.stamp, FAR))
    assert answer.detections[0].id != first.id
    poses, bearings, _ = robot.hear(answer)
    sides = [pose.pose.position.x for pose in poses], [ray.vector.x for ray in bearings]
    for heard, side in zip((poses, bearings), sides, strict=True):
        change = next(index for index, x in enumerate(side) if x > 0)
        assert change and stamps(heard)[change] - stamps(heard)[change - 1] > 1.499


def test_no_bearing_or_pose_where_the_lens_model_has_no_inverse(following):
    folded = CameraInfo(width=320, height=240, k=PINHOLE.k, d=[-30.0, 0.0, 0.0, 0.0, 0.0])
    following.rig.tell("camera_info", folded)
    assert following.see(scene(HOME)).detections
    following.rig.tell("camera_info", PINHOLE)
    answer = following.see(scene(HOME))
    poses, bearings, _ = following.hear(answer)
    assert stamps(poses) == stamps(bearings) == stamps([answer])


def test_depth_that_never_meets_a_frame_says_why(robot):
    rig = robot.rig

    def is_explained(stamp, text):
        rig.show(scene())
        rig.tell("depth", depth_image(stamp, HOME, 3000))
        return text in rig.log

    rig.wait(lambda: is_explained(0, "it has no stamp"), "a warning")
    rig.wait(lambda: is_explained(rig.stamp + 500, "no depth image has a stamp"), "a warning")
    assert "synchronise the two streams" in rig.log
