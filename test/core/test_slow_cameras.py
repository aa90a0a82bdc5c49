"""However long a frame is waited for, it is one sample."""

import itertools

import numpy as np
import pytest

from kcf_ros import Box, Detection, FusionConfig, MultiTracker, State, Tracker, preset_config
from kcf_ros.core.model.model import Model
from support import HOME, scene, walk

# Two slow cameras, of which the first has frame numbers for stamps too; and milliseconds.
slow = pytest.mark.parametrize("period", [1, 2, 1000 / 30])


def follow(images, stamps, box=HOME, config="kcf"):
    tracker, images = Tracker(config), iter(images)
    tracker.init(next(images), box, stamps[0])
    return [*map(tracker.update, images, stamps[1:])]


@slow
def test_an_occluder_is_not_learnt_from_a_few_slow_frames(period):
    covers = [HOME.resized(1.4, 1.4).moved(shift, 0) for shift in np.linspace(-70, 0, 11)]
    covers = covers[:1] * 15 + covers + covers[-1:] * 8
    images = [scene(HOME, cover, kinds=["face", "cat"]) for cover in covers] + [scene(HOME)] * 9
    results = follow(images, period * np.arange(len(images)))
    assert {result.state for result in results[-13:-9]} == {State.LOST}
    assert results[-1].state is State.TRACKING and results[-1].box.iou(HOME) > 0.7


@slow
def test_one_poor_frame_is_a_doubt_and_no_loss(period):
    results = follow([scene(HOME)] * 8 + [scene(), scene(HOME)], period * np.arange(10))
    assert [result.state for result in results[-2:]] == [State.UNCERTAIN, State.TRACKING]


def test_dropped_frames_teach_nothing(monkeypatch):
    taught, learn = [], Model.learn
    monkeypatch.setattr(Model, "learn", lambda *given: taught.append(given[4]) or learn(*given))
    config = preset_config("kcf", {"window.interval": 1})
    follow(map(scene, walk(6)), [0, 0.1, 0.2, 0.3, 0.75, 0.85], config=config)
    assert taught == pytest.approx([0.1] * 5)


@pytest.mark.parametrize("rate", [0.5, 1, 5])
@pytest.mark.parametrize("quick_frames", [0, 10])
def test_the_velocity_is_right_from_the_first_slow_frame(rate, quick_frames):
    stamps = np.cumsum([1 / 30] * quick_frames + [1 / rate] * 12)
    images = [scene(HOME.moved(4 * rate * (stamp - stamps[0]), 0)) for stamp in stamps]
    tracker = MultiTracker()
    tracker.pick(HOME)
    fused = [tracker.update(*each)[0].result for each in zip(images, stamps, strict=True)]
    for results in (follow(images, stamps), fused):
        speeds = [result.velocity[0] / rate for result in results[-11:]]
        assert speeds == pytest.approx([4] * 11, abs=1.5)


@slow
def test_a_detector_may_be_some_frames_late_and_no_timeout_ends_in_a_frame(period):
    tracker, boxes = MultiTracker(), walk(20)
    for index, box in enumerate(boxes, 1):
        targets = tracker.update(scene(box), index * period)
        if index % 5 == 0:
            tracker.detect([Detection(boxes[index - 5])], (index - 4) * period)
    assert [(each.id, each.result.state) for each in targets] == [("1", State.TRACKING)]
    assert targets[0].result.box.iou(box) > 0.8
    assert all(tracker.update(scene(), index * period) for index in range(21, 30))


def test_lost_timeout_is_in_real_seconds_on_a_slow_camera():
    tracker = MultiTracker(fusion=FusionConfig(lost_timeout=5))
    tracker.pick(HOME)
    answers = [tracker.update(scene(*[HOME] * (stamp < 5)), stamp) for stamp in range(1, 15)]
    states = [each[0].result.state for each in answers if each]
    assert states.count(State.LOST) == 5 and not answers[-1]


def test_real_footage_at_one_frame_a_second_has_no_wrong_box(sequences):
    david = sequences("David3")
    labels = [Box(*label) for label in david.labels[:100]]
    results = follow(itertools.islice(david.frames(), 100), range(100), labels[0])
    for result, label in zip(results, labels[1:], strict=True):
        assert result.state is not State.TRACKING or result.box.iou(label) > 0.3
    assert results[-1].state is State.TRACKING
