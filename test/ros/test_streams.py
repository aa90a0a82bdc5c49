"""Cameras that pause, crawl, restart and stamp unevenly."""

import time

import pytest
from lifecycle_msgs.msg import Transition
from ros_support import change, detections, overlap, start
from sensor_msgs.msg import Image
from vision_msgs.msg import BoundingBox2D

from kcf_ros import Box
from support import HOME, scene, walk

FAR = Box(230, 150, 48, 56)


def detect_late(node, frames):
    for _ in range(frames + 8):
        node.show(scene(HOME))
    node.tell("~/detector", detections(node.stamp - frames / 30, HOME))


@pytest.mark.parametrize(("gap", "zoom"), [(2, 1), (0, 1), (1 / 30, 2)])
def test_a_track_that_is_catching_up_survives_an_odd_next_frame(node, gap, zoom):
    detect_late(node, 3)
    box = HOME.zoomed(zoom, zoom)
    image = scene(box, size=(320 * zoom, 240 * zoom))
    node.show(image, node.stamp + gap)
    assert overlap([node.show(image) for _ in range(3)][-1], box) > 0.8


@pytest.mark.parametrize("gap", [3, 3600])
def test_a_gap_in_the_stamps_is_no_evidence_against_a_target(node, gap):
    detect_late(node, 0)
    (first,) = node.show(scene(HOME)).detections
    answers = [node.show(scene(HOME), node.stamp + step) for step in (gap, 1 / 30, 1 / 30)]
    assert [found.id for answer in answers for found in answer.detections] == [first.id] * 3


def test_stamps_that_step_back_a_little_keep_a_late_detector_useful(node):
    boxes, stamps, ids, origin = walk(90, (1, 0)), [], [], node.stamp + 1 / 30
    for index, box in enumerate(boxes):
        stamps.append(stamps[-1] - 0.002 if index % 10 == 4 else origin + index / 30)
        answer = node.show(scene(box), stamps[-1])
        ids += [found.id for found in answer.detections if overlap(answer, box) > 0.7]
        if index % 10 == 6:
            node.tell("~/detector", detections(stamps[-7], boxes[index - 6]))
    assert len(ids) >= 80 and len(set(ids)) == 1


def test_a_pick_before_the_first_frame_outlasts_a_busy_detector(rig):
    rig.launch().connect().pick(HOME)
    for _ in range(130):
        rig.tell("~/detector", detections(0, FAR))
    assert overlap(rig.show(scene(HOME, FAR, kinds=["face", "cat"])), HOME) > 0.9


def test_a_pick_after_a_break_waits_for_a_new_frame(rig):
    rig.launch().connect()
    pause, resume = Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE
    restart = Transition.TRANSITION_CLEANUP, Transition.TRANSITION_CONFIGURE
    for transitions in ((pause, *restart, resume), (pause, resume)):
        rig.show(scene(HOME, kinds=["cat"]))
        change(rig, *transitions)
        for topic, kind in (("image", Image), ("~/init_bbox", BoundingBox2D)):
            rig.publisher(topic, kind)
            rig.unpublish(topic)  # a new one waits for the new subscription
        rig.pick(HOME)
        # Learnt on the old frame, it would follow the cat.
        beside = HOME.moved(20, 0)
        answer = rig.show(scene(beside, kinds=["cat"]))
        assert overlap(answer, HOME) > 0.9


def test_a_slow_camera_is_no_stalled_camera(rig):
    start(rig.launch().connect())
    image, empty = scene(HOME), []
    for index in range(6):
        if index == 3:  # it knows the rhythm now
            assert rig.set({"stall_timeout": 0.1}).successful
        rig.answers.clear()
        time.sleep(0.6)
        rig.spin(0.05)
        empty += [answer for answer in rig.answers if not answer.detections]
        assert rig.show(image, rig.stamp + 0.65).detections
    assert not empty
    rig.wait(lambda: not rig.answers[-1].detections, "an empty answer once it does stop")
