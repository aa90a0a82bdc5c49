"""A number means the same in any type."""

import numpy as np
import pytest

from kcf_ros import Detection, FusionConfig, MultiTracker, Tracker, opencv, preset_config
from support import HOME, scene, walk

FRAMES = [scene(box) for box in walk(20)]


def alone(stamps, box):
    tracker = Tracker()
    tracker.init(FRAMES[0], box, stamps[0])
    return [*map(tracker.update, FRAMES[1:], stamps[1:])]


def fused(stamps, box):
    tracker, results = MultiTracker(), []
    tracker.pick(box, stamps[0])
    for image, stamp, truth in zip(FRAMES, stamps, walk(20), strict=True):
        results += [target.result for target in tracker.update(image, stamp)]
        tracker.detect([Detection(truth)], stamp)
    return results


@pytest.mark.parametrize("run", [alone, fused])
@pytest.mark.parametrize(
    "stamps",
    [np.arange(20) / 30, np.arange(20, dtype=np.float32) / 30, np.arange(20, dtype=np.uint8)],
    ids=lambda stamps: stamps.dtype.name,
)
def test_numpy_stamps_and_boxes_give_what_floats_give(run, stamps):
    results = run(stamps, np.array(HOME, np.uint8))
    assert results == run([*map(float, stamps)], HOME)
    assert results[-1].box.iou(walk(20)[-1]) > 0.85


@pytest.mark.parametrize("label", [0, 0.0, np.int64(0), np.float32(0), np.zeros(1), np.str_("0")])
def test_a_class_or_an_id_may_be_a_number(label):
    tracker = MultiTracker(fusion=FusionConfig().override({"detector.classes": [label]}))
    tracker.update(FRAMES[0], 1)
    tracker.detect(np.array([Detection(HOME, np.float16(0.9), label)]))
    assert [target.class_id for target in tracker.update(FRAMES[1], 1.1)] == ["0"]
    tracker.pick(HOME, 1, label, label)
    assert [target[:2] for target in tracker.update(FRAMES[2], 1.2)] == [("0", "0")]


def test_a_click_in_small_integers_does_not_overflow():
    tracker = MultiTracker()
    tracker.pick_at(np.uint8(250), np.uint8(200), np.uint8(40))
    assert tracker.update(FRAMES[0], 1)[0].result.box == (230, 180, 40, 40)


def test_opencv_s_calls_take_an_array_and_give_integers():
    tracker = opencv.create(np.str_("kcf"))
    tracker.init(FRAMES[0], np.array(HOME, np.uint8))
    ok, box = tracker.update(FRAMES[0])
    assert ok and box == HOME and {*map(type, box)} == {int}


@pytest.mark.parametrize("convert", [np.array, lambda value: np.array(value)[()]])
@pytest.mark.parametrize("config", [preset_config("kcf"), FusionConfig()], ids=type)
def test_every_setting_takes_numpy_values(config, convert):
    values = config.values()
    assert repr(config.override({name: convert(values[name]) for name in values})) == repr(config)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda tracker: tracker.update(FRAMES[0], "2"), "stamp"),
        (lambda tracker: tracker.update(FRAMES[0], np.arange(2)), "stamp"),
        (lambda tracker: tracker.pick(HOME, np.nan), "stamp"),
        (lambda tracker: tracker.pick(HOME, class_id=0.5), "class_id"),
        (lambda tracker: tracker.pick_at(1, None, 9), "y"),
        (lambda tracker: tracker.detect([], 10**400), "stamp"),
        (lambda tracker: tracker.detect([HOME]), "a detection"),
        (lambda tracker: Detection(HOME, "person"), "score"),
        (lambda tracker: Detection(HOME, 1, np.inf), "class_id"),
    ],
)
def test_what_is_no_number_is_named_and_changes_nothing(call, named):
    tracker = MultiTracker()
    with pytest.raises(ValueError, match=f"^{named} "):
        call(tracker)
    assert not tracker.history and not tracker.update(FRAMES[0], 1)
