import cv2
import numpy as np
import pytest

from kcf_ros import Box, State, Tracker, preset_config
from kcf_ros.core.settings.presets import TUNED
from support import HOME, scene, walk

pytestmark = pytest.mark.parametrize("preset", TUNED)
VGA = (640, 480)


def settled(config, image=None, box=HOME):
    image = scene(box) if image is None else image
    tracker = Tracker(config)
    tracker.init(image, box)
    assert show(tracker, image, 20)[-1].state is State.TRACKING
    return tracker


def show(tracker, image, count):
    return [tracker.update(image) for _ in range(count)]


def states(results):
    return {result.state for result in results}


def test_doubt_is_brief_and_scores_low_and_the_target_is_found_again(preset):
    tracker = settled(preset)
    seen = tracker.update(scene(HOME))
    hidden = show(tracker, scene(), 30)
    assert hidden[0].state is State.UNCERTAIN and states(hidden[4:]) == {State.LOST}
    assert max(result.confidence for result in hidden) < 0.5 < seen.confidence
    assert all(result.box.iou(HOME) > 0.8 for result in hidden[:4]), "no leap after a false peak"
    assert hidden[0].psr < seen.psr / 2
    back = HOME.moved(70, 40)
    last = show(tracker, scene(back), 12)[-1]
    assert last.state is State.TRACKING and last.box.iou(back) > 0.75


def test_an_occluder_is_not_learnt(preset):
    tracker = settled(preset)
    occluder = scene(HOME.resized(1.5, 1.5), kinds=["cup"])
    assert states(show(tracker, occluder, 80)[4:]) == {State.LOST}
    assert show(tracker, scene(HOME), 4)[-1].confidence > 0.9
    assert states(show(tracker, occluder, 10)[4:]) == {State.LOST}


@pytest.mark.parametrize("zoom", [0.7, 1.0, 1.4])
def test_the_whole_frame_is_searched_at_several_sizes(preset, zoom):
    tracker = settled(preset, scene(HOME, size=VGA))
    show(tracker, scene(size=VGA), 10)
    back = HOME.moved(440, 300).resized(zoom, zoom)
    last = show(tracker, scene(back, size=VGA), 150)[-1]
    assert last.state is State.TRACKING and last.box.iou(back) > 0.6


def test_two_alike_candidates_keep_it_lost(preset):
    tracker = settled(preset)
    show(tracker, scene(), 10)
    assert states(show(tracker, scene(HOME.moved(-60, 0), HOME.moved(60, 0)), 40)) == {State.LOST}


def test_a_double_that_was_there_all_along_is_not_taken(preset):
    double = HOME.moved(70, 0)
    tracker = settled(preset, scene(HOME, double))
    assert states(show(tracker, scene(double), 40)[4:]) == {State.LOST}
    last = show(tracker, scene(HOME, double), 10)[-1]
    assert last.state is State.TRACKING and last.box.iou(HOME) > 0.7


@pytest.mark.parametrize("step", [(6, 0), (-6, 0), (0, 6), (0, -6)])
def test_leaving_the_image_is_lost(preset, step):
    tracker = settled(preset)
    was_lost = False
    for box in walk(60, step):
        is_lost = tracker.update(scene(box)).state is State.LOST
        if was_lost or not box.resized(1.6, 1.6).intersection(Box(0, 0, 320, 240)).area:
            assert is_lost
        was_lost = is_lost


@pytest.mark.parametrize("level", [0, 255])
def test_a_black_or_white_frame_is_survived(preset, level):
    tracker = settled(preset)
    assert show(tracker, np.full((240, 320, 3), level, np.uint8), 8)[-1].state is State.LOST
    last = show(tracker, scene(HOME), 6)[-1]
    assert last.state is State.TRACKING and last.box.iou(HOME) > 0.8


def test_the_psr_floor_and_the_off_switch(preset):
    tracker = settled(preset)
    tracker.configure(preset_config(preset, {"loss.min_psr": 1000}))
    assert show(tracker, scene(HOME), 10)[-1].state is State.LOST
    tracker.configure(preset_config(preset, {"loss.enabled": False}))
    assert states(show(tracker, scene(), 10)) == {State.TRACKING}


def test_new_settings_while_lost_do_not_learn_the_background(preset):
    tracker = settled(preset)
    show(tracker, scene(), 10)
    tracker.configure(preset_config(preset, {"window.cells": 33}))
    assert states(show(tracker, scene(size=VGA), 10)) == {State.LOST}
    last = show(tracker, scene(HOME.zoomed(2, 2), size=VGA), 10)[-1]
    assert last.state is State.TRACKING and last.box.iou(HOME.zoomed(2, 2)) > 0.8


def test_a_target_that_fades_into_the_background_is_given_up(preset):
    background = np.uint8(scene() * 0.5 + np.random.default_rng(0).uniform(0, 60, (240, 320, 1)))
    x, y, width, height = HOME
    with_target = background.copy()
    with_target[y : y + height, x : x + width] = scene(HOME)[y : y + height, x : x + width]
    tracker = settled(preset, with_target)
    for share in np.linspace(1, 0, 300):
        tracker.update(np.uint8(with_target * share + background * (1 - share)))
    assert show(tracker, background, 200)[-1].state is State.LOST
    last = show(tracker, with_target, 30)[-1]
    assert last.state is State.TRACKING and last.box.iou(HOME) > 0.6


@pytest.mark.parametrize(("shade", "stop"), [(1, 400), (0, 250), (1, 250)])
def test_a_target_that_turns_is_kept_in_deep_shade_and_when_it_stops(preset, shade, stop):
    tracker = settled(preset)
    for index in range(400):
        way, change = min(index, stop), min(index / 200, 1)
        box = HOME.moved(60 * np.sin(way / 15), 40 * np.sin(way / 11))
        turned = scene(box) * (1 - change) + scene(box, kinds=["cat"]) * change
        dark = 0.15 * turned.mean(axis=2, keepdims=True)
        result = tracker.update(np.uint8(turned + (dark - turned) * change * shade))
        assert result.state is State.TRACKING and result.box.iou(box) > 0.3, index


def play(preset, rate, seconds, draw):
    """Results by stamp, for a scene that is a function of time and starts on HOME."""
    tracker = Tracker(preset)
    tracker.init(draw(0), HOME, 0)
    stamps = np.arange(1, seconds * rate) / rate
    return {stamp: tracker.update(draw(stamp), stamp) for stamp in stamps.tolist()}


def between(results, start, stop):
    chosen = [result for stamp, result in results.items() if start <= stamp <= stop]
    assert chosen
    return chosen


@pytest.mark.parametrize(("rate", "slide"), [(5, 1), (10, 0.6), (30, 2), (60, 1)])
def test_an_occluder_that_slides_in_does_not_take_the_box(preset, rate, slide):
    times = np.cumsum([1.5, slide, 1, slide])

    def draw(stamp):
        cover = HOME.resized(1.4, 1.4).moved(np.interp(stamp, times, [-70, 0, 0, 70]), 0)
        return scene(HOME, cover, kinds=["face", "cat"])

    results = play(preset, rate, times[-1] + 1, draw)
    assert states(between(results, 0, times[0])) == {State.TRACKING}
    assert states(between(results, times[1] + 0.25, times[2])) == {State.LOST}
    for result in between(results, times[-1] + 0.5, 99):
        assert result.state is State.TRACKING and result.box.iou(HOME) > 0.6


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_a_doubt_lasts_as_long_at_any_frame_rate(preset, rate):
    results = play(preset, rate, 1.5, lambda stamp: scene(HOME) if stamp <= 1 else scene())
    assert states(between(results, 1.001, 1.13)) == {State.UNCERTAIN}
    assert states(between(results, 1.14, 99)) == {State.LOST}
    least = preset_config(preset).loss.min_confidence
    assert all(
        (each.confidence >= least) == (each.state is State.TRACKING) for each in results.values()
    )


@pytest.mark.parametrize("is_back", [False, True])
def test_a_switch_to_infrared_is_no_change_of_target(preset, is_back):
    def draw(stamp):
        image = scene(HOME.moved(20 * stamp, 0))
        if 2 < stamp < 2.11:
            return cv2.convertScaleAbs(image, alpha=4, beta=120)
        is_dark = (stamp > 2) != is_back
        return np.uint8(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * 0.7) if is_dark else image

    for stamp, result in play(preset, 30, 3.5, draw).items():
        if stamp > 2.6:
            assert (
                result.state is State.TRACKING and result.box.iou(HOME.moved(20 * stamp, 0)) > 0.6
            )


def test_a_long_search_slows_down_and_still_finds_the_target(preset):
    empty, back = scene(), scene(HOME.moved(90, 60))
    results = play(preset, 30, 9, lambda t: scene(HOME) if t < 1 else empty if t < 8 else back)
    early, late = (len({*map(id, between(results, start, start + 1))}) for start in (2, 6))
    assert late < early * 0.8, "a frame that isn't searched repeats the last result"
    assert between(results, 8.9, 9)[-1].box.iou(HOME.moved(90, 60)) > 0.6
    assert states(between(results, 8.7, 9)) == {State.TRACKING}
