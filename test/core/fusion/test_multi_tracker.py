import gc
import itertools
import subprocess
import sys
import threading

import pytest

from kcf_ros import Box, Detection, FusionConfig, MultiTracker, State, Tracker, preset_config
from kcf_ros.core.fusion.detections import is_wanted, select
from kcf_ros.core.fusion.track import Track
from kcf_ros.core.settings.fusion import DetectorConfig
from support import HOME, scene, walk

FAR = Box(230, 150, 48, 56)


class Camera:
    """It sends frames at 30 Hz into a MultiTracker."""

    def __init__(self, **settings):
        self.warnings = []
        values = {name.replace("__", "."): value for name, value in settings.items()}
        self.tracker = MultiTracker(
            fusion=FusionConfig().override(values), warn=self.warnings.append
        )
        self.stamp = 50.0

    def show(self, image, count=1):
        for _ in range(count):
            self.stamp += 1 / 30
            targets = self.tracker.update(image, self.stamp)
        return {
            target.id: target.result.box
            for target in targets
            if target.result.state is not State.LOST
        }

    def detect(self, *boxes, late=0, class_id="face"):
        self.tracker.detect(
            [Detection(box, 0.9, class_id) for box in boxes], self.stamp - late / 30
        )

    def started(self, image=None, boxes=(HOME,)):
        image = scene(*boxes) if image is None else image
        self.show(image)
        self.detect(*boxes)
        assert len(self.show(image, 12)) == len(boxes)
        return self


def test_a_late_detection_starts_on_its_own_frame_and_catches_up():
    camera, boxes = Camera(), walk(22, (6, 0), Box(20, 80, 48, 56))
    for box in boxes[:16]:
        assert not camera.show(scene(box))
    camera.detect(boxes[0], late=15)
    answers = [camera.show(scene(box)) for box in boxes[16:]]
    assert not answers[0], "the work is spread over frames, and no stale box is reported"
    assert answers[-1]["1"].iou(boxes[-1]) > 0.85


@pytest.mark.parametrize(
    "wrong", [HOME.moved(4, 3).resized(1.1, 0.9), HOME.moved(10, 0).resized(0.75, 0.9)]
)
def test_a_match_corrects_gradually_and_keeps_the_id(wrong):
    camera = Camera().started(scene(HOME), [wrong])
    boxes = [camera.show(scene(HOME))["1"]]
    for index in range(40):
        if index % 10 == 0:
            camera.detect(HOME, late=5)
        boxes.append(camera.show(scene(HOME))["1"])
    assert boxes[-1].iou(HOME) > 0.9
    assert min(old.iou(new) for old, new in itertools.pairwise(boxes)) > 0.78


def test_another_object_never_steals_the_track():
    image = scene(HOME, FAR)
    camera = Camera().started(image)
    for _ in range(5):
        camera.detect(HOME, FAR)
        assert camera.show(image, 5)["1"].iou(HOME) > 0.85
    for _ in range(9):  # now the detector sees only the double
        camera.detect(FAR)
        answer = camera.show(image, 5)
        assert all(box.iou(HOME) > 0.85 for box in answer.values())
    assert not answer


def test_a_double_that_turns_up_is_not_taken_for_a_target_in_plain_view():
    camera = Camera().started(scene(HOME))
    camera.tracker.pick(HOME)
    for seen in [HOME] + [FAR] * 20:
        camera.show(scene(HOME, seen))
        camera.detect(seen)
        assert all(box.iou(HOME) > 0.85 for box in camera.show(scene(HOME, seen), 5).values())


@pytest.mark.parametrize("is_picked", [False, True])
def test_a_target_that_the_detector_stops_seeing_is_lost_and_dropped_unless_picked(is_picked):
    camera = Camera(detector__confirm_timeout=1).started()
    if is_picked:
        camera.tracker.pick(HOME)
    camera.detect(HOME)
    answers = []
    for _ in range(5):
        answers.append(bool(camera.show(scene(HOME), 10)))
        camera.detect()
    assert answers == [True, True, *[is_picked] * 3], "two hits don't make a pick the detector's"
    assert len(camera.tracker.update(scene(HOME), camera.stamp + 0.01)) == is_picked


def test_a_picked_thing_that_the_detector_never_saw_is_tracked_as_without_one():
    camera, image = Camera(), scene(HOME, FAR, kinds=["face", "cup"])
    camera.tracker.pick(HOME)
    for _ in range(12):
        assert camera.show(image, 10)["1"].iou(HOME) > 0.85
        camera.detect(FAR)
    assert not camera.show(scene(FAR, kinds=["cup"]), 10)
    assert camera.show(image, 10)["1"].iou(HOME) > 0.85


def test_a_lost_target_waits_for_a_living_detector_but_not_for_a_dead_one():
    camera = Camera().started()
    for image in [scene()] * 2 + [scene(HOME)] * 4:
        camera.detect()
        assert not camera.show(image, 8)
    assert camera.show(scene(HOME), 70)["1"].iou(HOME) > 0.85


def test_a_detector_that_dies_takes_no_target_with_it():
    camera = Camera(detector__confirm_timeout=1).started()
    assert all(camera.show(scene(HOME), 5) for _ in range(30))


def test_without_start_the_detector_only_serves_a_pick():
    camera = Camera(detector__start=False)
    camera.show(scene(HOME))
    camera.detect(HOME)
    assert not camera.show(scene(HOME), 5)
    camera.tracker.pick(HOME.resized(0.85, 0.85))
    for _ in range(6):
        answer = camera.show(scene(HOME), 5)
        camera.detect(HOME)
    assert answer["1"].iou(HOME) > 0.9


def test_a_class_is_a_vote():
    camera, classes = Camera(detector__classes="car"), []
    for class_id in ["car"] * 4 + ["truck"] * 9:
        camera.show(scene(HOME), 9)
        camera.detect(HOME, class_id=class_id)
        camera.stamp += 1 / 30
        (target,) = camera.tracker.update(scene(HOME), camera.stamp)
        assert (target.id, target.result.state) == ("1", State.TRACKING)
        classes.append(target.class_id)
    assert classes[:8] == ["car"] * 8 and classes[-1] == "truck"


@pytest.mark.parametrize("speed", [1, 2, 3, 5])
@pytest.mark.parametrize("kind", ["cat", "cup"])
def test_a_target_that_stands_is_not_lost_to_one_that_walks_past_in_front(speed, kind):
    camera, walker = Camera(), HOME.resized(1.2, 1.2).moved(-75, 0)
    camera.tracker.pick(HOME)
    path = walk(170 // speed, (speed, 0), walker)
    for index, box in enumerate(path + path[-1:] * 10):
        answer = camera.show(scene(HOME, box, kinds=["face", kind]))
        assert all(found.iou(HOME) > 0.3 for found in answer.values()), index
        if index % 3 == 0:
            camera.detect(box, *[HOME] * (box.intersection(HOME).area < HOME.area / 2))
    assert answer["1"].iou(HOME) > 0.8
    assert [place.iou(box) > 0.7 for place in camera.tracker.bystanders] == [True]


def test_look_alikes_that_meet_and_part_unseen_are_not_guessed_between():
    camera, twin = Camera(), HOME.moved(70, 0)
    camera.tracker.pick(HOME)
    below = [Box(135, 20, 48, 56), Box(135, 140, 48, 56)]
    for boxes in [[HOME, twin]] * 4 + [[]] * 6:
        camera.show(scene(*boxes), 10)
        camera.detect(*boxes)
    for _ in range(8):
        assert not camera.show(scene(*below), 10)
        camera.detect(*below)


@pytest.mark.parametrize("ending", ["uncover", "pick"])
def test_a_cover_holds_until_it_is_lifted(ending):
    camera = Camera().started()
    tracker = camera.tracker
    assert not tracker.is_withheld("1") and not tracker.is_withheld("nobody")
    tracker.cover("1")
    assert not camera.show(scene(), 5) and not tracker.is_withheld("1")
    for _ in range(12):
        assert not camera.show(scene(HOME), 10)
        camera.detect(HOME)
    assert tracker.is_withheld("1")
    tracker.uncover("1") if ending == "uncover" else tracker.pick(HOME, id="1")
    assert camera.show(scene(HOME))["1"].iou(HOME) > 0.85 and not tracker.is_withheld("1")


def test_each_change_of_a_targets_state_is_an_event():
    events = []
    camera = Camera()
    camera.tracker = MultiTracker(on_event=events.append)
    camera.started()
    camera.show(scene(), 10)
    camera.show(scene(FAR))
    camera.detect(FAR)
    camera.show(scene(FAR), 3)
    camera.tracker.pick(HOME)
    assert [(event.id, event.kind) for event in events] == [
        ("1", "started"),
        ("1", "lost"),
        ("1", "recovered"),
        ("1", "dropped"),
        ("2", "picked"),
    ]
    assert all(event.cause and 50 < event.stamp <= camera.stamp for event in events)


def test_the_id_survives_a_loss_only_for_the_same_object():
    camera = Camera()
    camera.tracker.configure(preset_config("kcf", {"loss.search_cells": 0}), FusionConfig())
    camera.started()
    assert not camera.show(scene(), 40)
    camera.show(scene(FAR))
    camera.detect(FAR)
    assert list(camera.show(scene(FAR), 3)) == ["1"]
    assert not camera.show(scene(FAR, kinds=["cup"]), 40)
    camera.detect(FAR)
    assert list(camera.show(scene(FAR, kinds=["cup"]), 3)) == ["2"]


def test_after_a_pick_no_stranger_is_taken_until_reset():
    camera, stranger = Camera(lost_timeout=1), scene(FAR, kinds=["cup"])
    camera.tracker.pick(HOME)  # before any frame
    assert camera.show(scene(HOME), 10)
    for _ in range(6):
        camera.show(stranger, 10)
        camera.detect(FAR)
    assert camera.tracker.update(stranger, camera.stamp + 0.01) == [], "the timeout gives idle"
    camera.tracker.reset()
    camera.detect(FAR)
    assert camera.show(stranger)


def test_a_pick_carries_class_and_id_and_waits_for_its_frame():
    camera = Camera()
    camera.show(scene())
    camera.tracker.pick(HOME, camera.stamp + 2 / 30, "face", "ada")
    assert not camera.show(scene())
    camera.show(scene(HOME))
    (target,) = camera.tracker.update(scene(HOME.moved(3, 0)), camera.stamp + 1 / 30)
    assert (target.id, target.class_id) == ("ada", "face")
    assert target.result.box.iou(HOME.moved(3, 0)) > 0.9


def test_a_pick_on_a_frame_from_before_a_target_started_replaces_it():
    camera = Camera(max_targets=2)
    camera.show(scene(HOME), 2)
    camera.detect(HOME)
    camera.tracker.pick(HOME, camera.stamp - 1 / 30)
    assert list(camera.show(scene(HOME))) == ["2"]


def test_refusals_keep_the_target():
    camera = Camera(history__seconds=0.2).started()
    for refused, reason in [
        (lambda: camera.detect(FAR, late=10), "history"),
        (lambda: camera.detect(FAR, late=-300), "ahead"),
        (lambda: camera.detect(*[FAR] * 1001), "1000"),
        (lambda: camera.tracker.pick((900, 0, 20, 20)), "900"),
        (lambda: camera.tracker.update(scene(), float("nan")), "stamp"),
    ]:
        with pytest.raises(ValueError, match=reason):
            refused()
    camera.tracker.pick((900, 0, 20, 20), camera.stamp + 1 / 30)
    assert list(camera.show(scene(HOME))) == ["1"] and "900" in camera.warnings[0]


def test_the_history_is_bounded_in_bytes_and_seconds():
    for settings, frames in (({"history__megabytes": 1}, 4), ({"history__seconds": 0.25}, 8)):
        camera = Camera(**settings)
        camera.show(scene(), 40)
        assert len(camera.tracker.history) == frames


@pytest.mark.parametrize(
    "stamps", [[0.0] * 60, [7.0] * 60, [9 + index % 5 / 30 for index in range(60)]]
)
def test_zero_repeated_and_looping_stamps(stamps):
    tracker = MultiTracker(fusion=FusionConfig(lost_timeout=1))
    tracker.pick(HOME)
    for stamp, box in zip(stamps[:12], walk(12), strict=True):
        (target,) = tracker.update(scene(box), stamp)
    assert target.result.box.iou(box) > 0.85 and len(tracker.history) <= 5
    assert not [tracker.update(scene(), stamp) for stamp in stamps][-1], "time still passes"


def test_a_reused_buffer_does_not_rewrite_the_history():
    camera, buffer = Camera(), scene()
    for box in walk(8, (6, 0)):
        buffer[:] = scene(box)
        camera.show(buffer)
    camera.detect(HOME, late=7)
    assert camera.show(buffer, 2)["1"].iou(box) > 0.85


def test_several_targets_keep_their_ids_as_they_cross():
    kinds, camera = ["face", "cup"], Camera(max_targets=3)
    paths = list(
        zip(
            walk(50, (4, 0), Box(20, 70, 48, 56)),
            walk(50, (-4, 0), Box(240, 95, 48, 56)),
            strict=True,
        )
    )
    for index, boxes in enumerate(paths):
        answer = camera.show(scene(*boxes, kinds=kinds))
        if index % 5 == 3:
            camera.detect(*paths[index - 3][:: 1 if index == 3 else -1], late=3)
    assert sorted(answer) == ["1", "2"]
    assert answer["1"].iou(boxes[0]) > 0.7 and answer["2"].iou(boxes[1]) > 0.7


def test_max_targets_and_duplicates():
    camera = Camera(max_targets=2)
    image = scene(HOME, FAR, Box(10, 10, 48, 56))
    camera.show(image)
    camera.detect(HOME, HOME.moved(2, 2), FAR, Box(10, 10, 48, 56))
    answer = camera.show(image, 2)
    assert len(answer) == 2 and answer["2"].iou(FAR) > 0.9


def test_two_tracks_on_one_object_are_merged(monkeypatch):
    camera, inner = Camera(max_targets=2), HOME.resized(0.8, 0.8)
    for box in (HOME, inner):
        camera.tracker.pick(box)
    assert list(camera.show(scene(HOME), 20)) == ["1", "2"]
    result = Tracker().init(scene(HOME), HOME)
    monkeypatch.setattr(Tracker, "answer", lambda *_: result)  # One has slid onto the other.
    assert list(camera.show(scene(HOME), 8)) == ["1", "2"], "a brief overlap is a crossing"
    assert list(camera.show(scene(HOME), 15)) == ["1"]


def test_selection_by_class_score_and_preference():
    bounds = Box(0, 0, 640, 480)
    sure, large = (
        Detection(Box(0, 0, 20, 20), 0.9, "person", "0"),
        Detection(Box(0, 0, 99, 99), 0.6, "dog", "16"),
    )
    central, weak = (
        Detection(Box(300, 220, 30, 30), 0.5, "0"),
        Detection(Box(0, 0, 300, 300), 0.1, "person"),
    )
    found = [weak, central, large, sure, Detection(Box(700, 0, 20, 20))]
    for prefer, first in (("score", sure), ("size", large), ("centre", central)):
        assert select(found, DetectorConfig(prefer=prefer), bounds)[0] == first
    for classes, wanted in (([0], [sure, central]), ("dog, cat", [large])):
        config = DetectorConfig(classes=classes)
        assert [each for each in select(found, config, bounds) if is_wanted(each, config)] == wanted
    repeat = Detection(Box(1, 1, 99, 99), 0.5, "cat")
    assert select([repeat, large], DetectorConfig(), bounds) == [large]


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        ({}, (200, 225, 100, 112.5)),
        ({"letterbox": True}, (200, 120, 100, 200)),
        ({"crop": True}, (392.5, 225, 56.25, 112.5)),
    ],
)
def test_the_detectors_own_resolution(fit, expected):
    config = DetectorConfig(width=640, height=640, **fit)
    (found,) = select([Detection(Box(100, 200, 50, 100))], config, Box(0, 0, 1280, 720))
    assert found.box == pytest.approx(expected)


def test_a_weak_detection_neither_starts_nor_keeps_a_target():
    camera = Camera().started()
    for _ in range(4):
        camera.tracker.detect([Detection(HOME, 0.29), Detection(FAR, 0.29)])
        answer = camera.show(scene(HOME, FAR), 10)
    assert not answer and not camera.tracker.bystanders


def test_an_answer_counts_up_to_120_detections_and_200_bystanders_are_remembered():
    camera, image = Camera(detector__start=False), scene(size=(1280, 720))
    counts = []
    for top in (0, 0, 250, 250, 500, 500, None):
        camera.show(image)
        places = [] if top is None else itertools.product(range(0, 1250, 50), range(0, 60, 10))
        camera.detect(*(Box(x, top + y, 4, 4) for x, y in places))
        counts.append(len(camera.tracker.bystanders))
    assert (counts[0], counts[-1]) == (120, 200)


def test_a_detector_may_answer_from_its_own_thread_during_a_frame():
    def on_event(event):
        if event.kind == "lost":  # This is in the middle of `update`.
            thread.start()
            thread.join(0.1)
            heard.append(thread.is_alive())

    camera, heard = Camera(), []
    camera.tracker = MultiTracker(on_event=on_event)
    thread = threading.Thread(target=camera.detect, args=[FAR])
    camera.started().show(scene(), 10)
    thread.join()
    assert heard == [True], "the answer waits for its turn"
    assert [each.box for each in camera.tracker.detections] == [FAR]


def test_no_frame_or_answer_waits_for_an_import():
    code = """
import sys
import numpy as np
from kcf_ros import PRESETS, Detection, MultiTracker
image = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
for name in ("kcf", "kcf_hog9"):
    tracker = MultiTracker(PRESETS[name])
    before = set(sys.modules)
    for index in range(1, 12):
        tracker.update(np.roll(image, index, 1) * (index < 5), index / 10)
        tracker.detect([Detection((40, 40, 30, 30))])
    print(*set(sys.modules) - before)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []


def test_old_picks_are_forgotten_without_a_detector():
    def count_tracks():
        gc.collect()
        return sum(isinstance(each, Track) for each in gc.get_objects())

    tracker, image, before = MultiTracker(), scene(HOME), count_tracks()
    for second in range(1, 61):
        tracker.update(image, 3 * second)
        tracker.pick(HOME)
    assert 1 <= count_tracks() - before < 10
