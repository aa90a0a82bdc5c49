"""Angles and their rates, and the example node in a closed loop."""

import math
import sys
from time import time as wall_time

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rig import header_at
from ros_support import start
from sensor_msgs.msg import CameraInfo, JointState

from kcf_ros import Box
from support import photograph, scene, walk

FOCAL = 200.0  # 77 degrees across
CAMERA = CameraInfo(width=320, height=240, k=[FOCAL, 0.0, 159.5, 0.0, FOCAL, 119.5, 0.0, 0.0, 1.0])
EXAMPLE = sys.executable, "-m", "kcf_ros.entry", "gimbal_example"
DELAY, TIMEOUT, SWING = 0.1, 0.25, math.radians(120)
HIDDEN, END = (2.7, 3.2), 4.5


@pytest.fixture(scope="module")
def topics(shared_rig):
    # The rig's stamps are on the footage's time, which is not the example's.
    arguments = "-r", f"__ns:={shared_rig.namespace}", "-p", "max_age:=0"
    shared_rig.spawn([*EXAMPLE, "--ros-args", *arguments])
    shared_rig.tell("camera_info", CAMERA)
    speeds = shared_rig.listen("gimbal_example/speeds", JointState)
    shared_rig.wait(lambda: speeds, "the example")
    angles = shared_rig.listen("~/angles", JointState)
    start(shared_rig)
    shared_rig.wait(lambda: shared_rig.show(scene(*walk(1))) and any(speeds[-1].velocity), "speeds")
    return angles, shared_rig.listen("~/status", DiagnosticArray), speeds


def heard(node, messages, header):
    return node.wait(
        lambda: next((each for each in messages[::-1] if each.header == header), None), "a message"
    )


def follow(node, image, box):
    """Pick, and let the target's rates settle."""
    start(node, image, box)
    for _ in range(5):
        node.show(image)


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_the_rates_have_no_lag_at_a_steady_speed(node, topics, rate):
    boxes = walk(rate + 1, (90 / rate, 45 / rate), Box(40, 110, 48, 56))
    follow(node, scene(boxes[0]), boxes[0])
    answers = [node.show(scene(box), node.stamp + 1 / rate) for box in boxes[1:]]
    angles = [heard(node, topics[0], answer.header) for answer in answers]
    right, down = (np.array([box.centre for box in boxes]) - (160, 120)).T
    truth = np.column_stack((-np.arctan2(right, FOCAL), np.arctan2(down, np.hypot(right, FOCAL))))
    assert angles[0].name == ["pan", "tilt"] and min(angles[0].position) > 0, "left and below"
    assert np.array([each.position for each in angles]) == pytest.approx(truth[1:], abs=0.015)
    rates = np.gradient(truth, 1 / rate, axis=0, edge_order=2)[1:]
    errors = (np.array([each.velocity for each in angles]) - rates)[rate // 3 :]
    assert np.abs(errors.mean(axis=0)).max() < 0.02 and errors.std(axis=0).max() < 0.06


def target_speed(time):
    """A swing to the right and down, and then a stroll, in radians a second."""
    pan = np.interp(time, [0.5, 0.8, 1.4, 1.7], [0, -SWING, -SWING, -0.1])
    return np.array([pan, -pan / 8])


def view(backdrop, head, target, is_hidden=False):
    """What a head at these angles sees of a larger scene, and where the target is in it."""
    left, top = (150, 100) + head * (-FOCAL, FOCAL)
    crop = np.array([[1, 0, -left], [0, 1, -top]])
    image = cv2.warpAffine(backdrop, crop, (320, 240), borderMode=cv2.BORDER_REFLECT)
    box = Box.around(*((160, 120) + (target - head) * (-FOCAL, FOCAL)).tolist(), 48, 56)
    if not is_hidden:
        face = cv2.resize(photograph("face"), (48, 56), interpolation=cv2.INTER_AREA)
        place = np.array([[1, 0, box.x], [0, 1, box.y]])
        cv2.warpAffine(face, place, (320, 240), image, borderMode=cv2.BORDER_TRANSPARENT)
    return image, box


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_the_example_holds_a_target_through_a_swing_and_an_occlusion(node, topics, rate):
    """The head moves on the footage's time, so that a busy machine adds no delay."""
    _, states, speeds = topics
    backdrop = cv2.resize(photograph("sky"), (1100, 520))
    head, target = np.zeros(2), np.array([0.15, -0.1])
    follow(node, *view(backdrop, head, target))
    commands, errors, steered_at, unseen = [np.zeros(2)] * round(DELAY * rate), [], 0.0, []
    for index in range(round(END * rate)):
        time = index / rate
        is_hidden = HIDDEN[0] <= time < HIDDEN[1]
        image, box = view(backdrop, head, target, is_hidden)
        speeds.clear()
        header = node.show(image, node.stamp + 1 / rate).header
        command = commands[-1]
        if heard(node, states, header).status[0].message == "TRACKING":
            assert not is_hidden
            command, steered_at = np.array(heard(node, speeds, header).velocity), time
        else:
            unseen.append(round(time, 2))
            if time - steered_at >= TIMEOUT and command.any():
                command = np.array(node.wait(lambda: speeds, "the stop")[-1].velocity)
                assert not command.any()
        commands.append(command)
        assert Box(0, 0, 320, 240).contains(box), f"out of view at {time:.2f} s; unseen {unseen}"
        errors.append(np.abs(target - head).max())
        head, target = head + commands[index] / rate, target + target_speed(time) / rate
    assert not commands[round(HIDDEN[1] * rate)].any(), "it stood still while it saw nothing"
    assert steered_at == time and max(errors[-rate // 2 :]) < math.radians(3)


def test_the_example_limits_its_speed_ignores_nonsense_and_old_angles_and_stops_as_it_exits(rig):
    angles = rig.node.create_publisher(JointState, "kcf_tracker/angles", 10)
    speeds = []
    rig.node.create_subscription(JointState, "gimbal_example/speeds", speeds.append, 100)
    rig.launch({"timeout": 100, "gain": 3, "max_age": 60}, program=EXAMPLE)

    def send(*position, age=0):
        message = JointState(name=["pan", "tilt"], position=position, velocity=[0.0, 0.0])
        message.header = header_at(wall_time() - age)
        angles.publish(message)

    rig.wait(lambda: send(math.nan, 0.0) or "ignored" in rig.log, "a warning")
    rig.wait(lambda: send(-1.0, 0.0, age=61) or "s old" in rig.log, "a warning of their age")
    rig.wait(lambda: send(1.5, -0.25) or speeds, "a speed")
    assert list(speeds[0].velocity) == [3.0, -0.75]
    rig.process.terminate()
    rig.wait(lambda: not any(speeds[-1].velocity), "the stop")
    assert rig.process.wait(20) == 0
