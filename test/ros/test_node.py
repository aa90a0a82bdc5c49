"""The node's main job, over real topics."""

import itertools
import math
import re

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point
from rig import header_at
from ros_support import COLOUR, GREY, detections, encode, overlap, start, values
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float32
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2D, Detection2DArray

from kcf_ros import Box, State
from kcf_ros.core.settings.presets import TUNED
from kcf_ros.drawing import STATE_COLOURS
from kcf_ros.messages.boxes import to_box
from kcf_ros.messages.images import to_array
from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.messages import box_message, detection_message
from support import HOME, ROOT, scene, walk

FAR = Box(230, 150, 48, 56)


def test_every_frame_is_answered_through_pick_loss_recovery_and_reset(node):
    status, psr = node.listen("~/status", DiagnosticArray), node.listen("~/psr", Float32)
    assert not node.show(scene(HOME)).detections
    first = start(node)
    for box in walk(15):
        answer = node.show(scene(box))
        (detection,) = answer.detections
        assert detection.header == answer.header and detection.id == first.id
        assert overlap(answer, box) > 0.8 and 0.5 < detection.results[0].hypothesis.score <= 1
    assert not [node.show(scene()) for _ in range(8)][-1].detections
    assert [node.show(scene(box)) for _ in range(8)][-1].detections[0].id == first.id
    assert node.call("~/reset", Trigger).success
    assert not node.show(scene(box)).detections
    node.wait(lambda: status[-1].header.stamp == header_at(node.stamp).stamp, "the last status")
    states = [
        state for state, _ in itertools.groupby(message.status[0].message for message in status)
    ]
    assert states == ["IDLE", "TRACKING", "UNCERTAIN", "LOST", "TRACKING", "IDLE"]
    entries = [values(message.status[0]) for message in status]
    for entry in entries:
        assert bool(entry.get("reason")) == (entry["state"] in ("UNCERTAIN", "LOST"))
        assert entry["locked"] == ("false" if entry["state"] == "IDLE" else "true")
    lines = re.findall(rf"target {first.id} (\w+) at stamp ([\d.]+): (.+)", node.log)
    assert [kind for kind, *_ in lines] == ["picked", "lost", "recovered", "dropped"]
    lost = next(message for message in status if message.status[0].message == "LOST")
    assert lines[1][1:] == (f"{seconds(lost.header):.3f}", values(lost.status[0])["reason"])
    assert max(value.data for value in psr) > 3 * min(value.data for value in psr)


@pytest.mark.parametrize("encoding", COLOUR + GREY)
def test_tracks_in_every_encoding(node, encoding):
    start(node, encode(scene(HOME), encoding))
    for index, box in enumerate(walk(6, (4, 2))):
        answer = node.show(encode(scene(box), encoding, padding=index % 3, big_endian=index % 2))
    assert overlap(answer, box) > 0.8


def test_a_change_of_resolution_and_odd_stamps(node):
    first = start(node)
    for stamp in (5.0, 5.0, 0.0, 0.0, 2.0, 2.1):
        answer = node.show(scene(HOME.zoomed(2, 2), size=(640, 480)), stamp)
        assert overlap(answer, HOME.zoomed(2, 2)) > 0.8 and answer.detections[0].id == first.id


def test_timeouts_follow_the_stamps(node):
    def is_found_after(seconds):
        for _ in range(8):
            node.show(scene())
        for _ in range(round(seconds / 0.4)):
            node.show(scene(), node.stamp + 0.4)
        return any(node.show(scene(HOME)).detections for _ in range(60))

    start(node)
    timeout = node.get("lost_timeout")
    assert is_found_after(timeout / 3) and not is_found_after(timeout + 2)


def test_a_late_detection_starts_on_its_frame_and_an_expired_one_is_warned_of(node):
    boxes, stamps = walk(18, (6, 0), Box(20, 80, 48, 56)), []
    for box in boxes[:12]:
        node.show(scene(box))
        stamps.append(node.stamp)
    node.tell("~/detector", detections(stamps[0] - 30, FAR))
    node.tell("~/detector", detections(stamps[0], boxes[0]))
    answer = [node.show(scene(box)) for box in boxes[12:]][-1]
    assert overlap(answer, boxes[-1]) > 0.8
    assert answer.detections[0].results[0].hypothesis.class_id == "face"
    assert "s old, but the history holds" in node.log


def test_init_detection_carries_class_and_id(node):
    node.show(scene(HOME))
    header = header_at(node.stamp)
    for box in walk(6, (6, 0)):
        node.show(scene(box))
    node.tell("~/init_detection", detection_message(header, HOME, 1.0, "face", "ada"))
    answer = node.show(scene(box))
    assert overlap(answer, box) > 0.8 and answer.detections[0].id == "ada"
    assert answer.detections[0].results[0].hypothesis.class_id == "face"


def test_a_detection_without_results_is_classless_and_a_bad_neighbour_is_skipped(node):
    node.show(scene(HOME))
    boxes = [box_message(Box(0, 0, math.nan, 5)), box_message(HOME)]
    node.tell("~/detector", Detection2DArray(detections=[Detection2D(bbox=box) for box in boxes]))
    assert overlap(node.show(scene(HOME)), HOME) > 0.9


def test_classes_resolution_and_several_targets(rig):
    settings = {
        "max_targets": 3,
        "detector.classes": "[0]",
        "detector.width": 640,
        "detector.height": 480,
    }
    rig.launch(settings).connect()
    image = scene(HOME, FAR, Box(10, 10, 48, 56))
    rig.show(image)
    rig.tell("~/detector", detections(0, Box(20, 20, 96, 112), class_id="16"))
    rig.tell("~/detector", detections(0, HOME.zoomed(2, 2), FAR.zoomed(2, 2), class_id="0"))
    first, second = rig.show(image).detections
    assert to_box(first.bbox).iou(HOME) > 0.9 and to_box(second.bbox).iou(FAR) > 0.9
    assert first.id != second.id


def test_yolo_msgs_on_the_detector_topic(rig):
    yolo = pytest.importorskip("yolo_msgs.msg", reason="yolo_msgs is not installed")
    rig.launch({"detector.classes": "[person]"}).connect().show(scene(HOME))
    found = yolo.Detection(class_name="person", score=0.8)
    found.bbox.center.position.x, found.bbox.center.position.y = HOME.centre
    found.bbox.size.x, found.bbox.size.y = 48.0, 56.0
    rig.tell("~/detector", yolo.DetectionArray(header=header_at(rig.stamp), detections=[found]))
    assert overlap(rig.show(scene(HOME)), HOME) > 0.9


@pytest.mark.parametrize("name", ["Jogging-1", "Jogging-2"])
def test_two_joggers_keep_their_ids_past_a_pole(rig, sequences, name):
    target, labels = sequences(name), [sequences(f"Jogging-{n}").labels for n in (1, 2)]
    rig.launch().connect()
    ids, hits = set(), []
    for index, image in enumerate(target.frames()):
        answer = rig.show(image)
        if index == 0:
            rig.tell("~/detector", detections(rig.stamp, Box(*target.labels[0])))
        elif index % 10 == 6:
            rig.tell(
                "~/detector",
                detections(rig.stamp - 6 / 30, *(Box(*each[index - 6]) for each in labels)),
            )
        ids |= {detection.id for detection in answer.detections}
        hits.append(bool(answer.detections) and overlap(answer, Box(*target.labels[index])) > 0.4)
    assert len(ids) == 1 and np.mean(hits) > 0.85 and all(hits[-100:])


def test_both_joggers_are_followed_at_once(rig, sequences):
    joggers = [sequences(f"Jogging-{number}") for number in (1, 2)]
    rig.launch({"max_targets": 2}).connect()
    ids, hits = set(), []
    for index, image in enumerate(joggers[0].frames()):
        boxes = {found.id: to_box(found.bbox) for found in rig.show(image).detections}
        if index % 10 == 6:
            seen = (Box(*jogger.labels[index - 6]) for jogger in joggers)
            rig.tell("~/detector", detections(rig.stamp - 6 / 30, *seen))
        ids |= set(boxes)
        hits.append(
            [
                {id for id, box in boxes.items() if box.iou(Box(*jogger.labels[index])) > 0.4}
                for jogger in joggers
            ]
        )
    assert len(ids) == 2 and hits[20][0] != hits[20][1]
    assert all(hit == hits[20] for hit in hits[-100:])


def test_two_targets_that_cross_keep_their_ids(rig):
    rig.launch({"max_targets": 2}).connect()
    paths = list(
        zip(
            walk(55, (4, 0), Box(20, 80, 48, 56)),
            walk(55, (-4, 0), Box(250, 90, 48, 56)),
            strict=True,
        )
    )
    for index, boxes in enumerate(paths):
        answer = rig.show(scene(*boxes, kinds=["face", "cat"]))
        if index % 5 == 3:
            seen = [
                box
                for box in paths[index - 3]
                if box is paths[index - 3][1] or box.iou(paths[index - 3][1]) < 0.3
            ]
            rig.tell("~/detector", detections(rig.stamp - 3 / 30, *seen))
    assert [found.id for found in answer.detections] == ["1", "2"]
    assert all(
        to_box(found.bbox).iou(box) > 0.6
        for found, box in zip(answer.detections, boxes, strict=True)
    )


def test_the_following_recipe_waits_for_a_pick_and_never_leaves_with_a_passer(rig):
    rig.launch(arguments=["--params-file", ROOT / "config/follow_person.yaml"]).connect()
    ours, theirs = walk(100, (0.5, 0)), walk(100, (-2.5, 0), Box(260, 74, 58, 68))
    stamps, boxes = [], []
    for index, pair in enumerate(zip(ours, theirs, strict=True)):
        if index == 15:
            rig.pick(ours[index - 1])
        answer = rig.show(scene(*pair, kinds=["face", "cat"]))
        stamps.append(rig.stamp)
        boxes.append({found.id: to_box(found.bbox) for found in answer.detections})
        if index % 10 == 6:
            own, passer = ours[index - 6], theirs[index - 6]
            seen = [passer] if own.intersection(passer).area > own.area / 2 else [passer, own]
            rig.tell("~/detector", detections(stamps[index - 6], *seen, class_id="person"))
    assert not any(boxes[:15]) and len({id for frame in boxes for id in frame}) == 1
    for frame, own in zip(boxes, ours, strict=True):
        assert all(box.iou(own) > 0.3 for box in frame.values())
    assert overlap(answer, ours[-1]) > 0.7


@pytest.mark.parametrize("preset", TUNED)
def test_bad_input_is_logged_once_and_the_target_kept(rig, preset):
    rig.launch({"preset": preset}).connect()
    first = start(rig)
    short, unknown = encode(scene(), "bgr8"), encode(scene(), "bgr8")
    short.data, unknown.encoding = short.data[:999], "rgb565"
    for message in [short, unknown] * 10:
        rig.tell("image", message)
    for size in (0, -4, math.nan, math.inf):
        rig.pick((10, 10, size, 20))
    for box in ((400, 10, 20, 20), (319.5, 10, 20, 20)):
        rig.pick(box)
    rig.tell("~/detector", detections(0, *[FAR] * 1001))
    rig.tell("~/debug/image_mouse_left", Point(x=math.nan))
    answer = rig.show(scene(HOME))
    assert overlap(answer, HOME) > 0.85 and answer.detections[0].id == first.id
    for cause in (
        "data has 999 bytes",
        "'rgb565' is not supported",
        "at least 1 px",
        "2x2 px",
        "the limit is 1000",
    ):
        assert rig.log.count(cause) == 1, rig.log


@pytest.mark.parametrize("preset", TUNED)
def test_odd_targets_and_frames_give_finite_messages(rig, preset):
    rig.launch({"preset": preset}).connect()
    flat, spoilt = np.zeros((240, 320, 3), np.uint8), encode(scene(HOME), "32FC1")
    np.frombuffer(spoilt.data, np.float32)[::7] = np.nan
    for box in [
        (-20, 80, 60, 60),
        (-90, 100, 500, 10),
        (120, -30, 8, 300),
        (120, 100, 4, 4),
        (0, 0, 320, 240),
        (100.3, 80.7, 48.5, 55.2),
    ]:
        start(rig, scene(HOME), Box(*box))
        answers = [rig.show(image) for image in (spoilt, flat, flat + 255, *[flat] * 6)]
        for found in (found for answer in answers for found in answer.detections):
            assert 0 <= found.results[0].hypothesis.score <= 1 and to_box(found.bbox).area > 0
        assert not answers[-1].detections
    for step in ((12, 0), (-12, 0), (0, 12), (0, -12)):
        start(rig)
        assert not [rig.show(scene(box)) for box in walk(28, step)][-1].detections


def test_a_click_on_the_compressed_view_picks(node):
    node.show(scene(HOME))
    node.tell("~/detector", detections(node.stamp))  # none of an earlier test's under the click
    x, y = HOME.centre
    node.tell("~/debug/image/compressed_mouse_left", Point(x=x, y=y))
    assert overlap(node.show(scene(HOME)), Box.around(x, y, 48, 48)) > 0.9


def test_a_bystander_is_drawn_by_its_corners_and_not_published(node):
    views, image = node.listen("~/debug/image", Image, 5), scene(HOME, FAR, kinds=["face", "cat"])
    start(node, image)
    for _ in range(2):  # A bystander that only one answer had is forgotten.
        node.tell("~/detector", detections(node.stamp, HOME, FAR))
        node.show(image)
    node.tell("~/detector", detections(node.stamp, HOME))  # so that no detection is drawn over it
    node.spin(0.01)
    answer = node.show(image)
    node.wait(lambda: views and views[-1].header == answer.header, "the view")
    assert overlap(answer, HOME) > 0.9
    view = to_array(views[-1])
    corners, between = (np.r_[151:159, 198:206], 230), np.s_[163:194, 230]  # on FAR's left edge
    assert (view[corners] == 200).all() and (view[between] == image[between]).all()


def test_debug_views_and_clicks_on_a_downscaled_image(node):
    views, responses = (node.listen(f"~/debug/{name}", Image, 5) for name in ("image", "response"))
    packed = node.listen("~/debug/image/compressed", CompressedImage, 5)
    box = HOME.zoomed(4, 4)
    image = scene(box, size=(1280, 960))
    node.show(image)
    node.tell("~/debug/image_mouse_left", Point(x=box.centre[0] / 4, y=box.centre[1] / 4))
    assert overlap(node.show(image), Box.around(*box.centre, 192, 192)) > 0.9
    node.tell("~/detector", detections(node.stamp, box, Box(0, 0, 1280, 960)))
    node.tell("~/debug/image_mouse_left", Point(x=box.x / 4 + 5, y=box.y / 4 + 5))
    answer = node.show(image)
    assert overlap(answer, box) > 0.9
    node.wait(
        lambda: all(
            seen and seen[-1].header == answer.header for seen in (views, responses, packed)
        ),
        "views",
    )
    view, response = to_array(views[-1]), to_array(responses[-1])
    assert views[-1].encoding == responses[-1].encoding == "bgr8" and view.shape == (240, 320, 3)
    assert (
        tuple(view[110, round(to_box(answer.detections[0].bbox).x / 4)])
        == STATE_COLOURS[State.TRACKING]
    )
    assert response[86:90, 86:90, 1].mean() > 200 > response[140:, :, 1].mean()
    assert (
        cv2.imdecode(np.frombuffer(packed[-1].data, np.uint8), cv2.IMREAD_COLOR).shape == view.shape
    )
