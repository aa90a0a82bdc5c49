"""A camera that swings, zooms and rolls."""

import math

import cv2
import numpy as np
import pytest

from kcf_ros import Box, State, Tracker, preset_config
from kcf_ros.core.appearance.keyframes import Keyframes
from kcf_ros.core.imaging.camera_motion import scene_shift
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Model
from kcf_ros.core.model.scale import ScalePool
from kcf_ros.core.model.template_match import TemplateMatch
from kcf_ros.core.motion import Growth
from kcf_ros.core.settings.presets import TUNED
from kcf_ros.footage import staging
from kcf_ros.footage.staging import Clip
from support import HOME, scene, walk

MIDDLE, VGA = Box.around(320, 240, 48, 64), (640, 480)
CLIP = Clip([scene(MIDDLE, size=VGA)], np.array([MIDDLE]), 30)
accurate = pytest.mark.parametrize("preset", ["kcf", "robust"])


def play(config, shots):
    first, *rest = shots
    tracker = Tracker(config)
    tracker.init(first.image, first.label, first.stamp)
    return [(tracker.update(shot.image, shot.stamp), shot.label) for shot in rest]


def zoomed(widen, heighten, seconds, start=MIDDLE):
    """The whole view is stretched about the target, after a second at rest."""
    image = scene(start, size=VGA)
    for index in range(round(30 * (seconds + 1.5))):
        share = min(max((index / 30 - 1) / seconds, 0), 1)
        factors = widen**share, heighten**share
        view = Box(0, 0, *VGA).resized(1 / factors[0], 1 / factors[1])
        yield staging.Shot(index / 30, Frame(image).sample(view, *VGA), start.resized(*factors), 1)


@accurate
@pytest.mark.parametrize(("zoom", "start"), [(3, MIDDLE), (1 / 3, MIDDLE.resized(2.5, 2.5))])
def test_a_threefold_zoom_in_a_second(preset, zoom, start):
    answers = play(preset, zoomed(zoom, zoom, 1, start))
    assert all(
        result.state is State.TRACKING and result.box.iou(label) > 0.5 for result, label in answers
    )
    assert answers[-1][0].box.iou(answers[-1][1]) > 0.8


@accurate
def test_a_change_of_aspect(preset):
    result, label = play(preset, zoomed(1.35, 1 / 1.35, 3))[-1]
    assert result.box.iou(label) > 0.75 > MIDDLE.iou(label)


@accurate
@pytest.mark.parametrize("factor", [0.65, 1.5])
def test_a_wrong_size_is_put_right(preset, factor):
    tracker, image = Tracker(preset), scene(MIDDLE, size=VGA)
    tracker.init(image, MIDDLE)
    later = [MIDDLE] * 20 + walk(60, (1, 0.5), MIDDLE.resized(factor, factor))
    result = [tracker.update(scene(box, size=VGA)) for box in later][-1]
    assert result.state is State.TRACKING and result.box.iou(later[-1]) > 0.8


@accurate
@pytest.mark.parametrize("turn", [math.pi / 2, -math.pi / 2])
def test_a_roll_gives_the_angle_and_an_upright_box(preset, turn):
    answers = play(preset, staging.roll(CLIP, 30, turn))
    assert all(result.state is State.TRACKING for result, _ in answers)
    result, label = answers[-1]
    assert result.angle == pytest.approx(turn, abs=0.2) and result.box.iou(label) > 0.8


@pytest.mark.parametrize("preset", TUNED)
@pytest.mark.parametrize(("swing", "rate"), [(0.2, 30), (0.3, 10), (0.1, 10)])
def test_a_jerk_of_the_camera_costs_no_frame(preset, swing, rate):
    for result, label in play(preset, staging.jerks(CLIP, swing, rate, 2)):
        assert result.state is State.TRACKING and result.box.iou(label) > 0.5


def test_while_lost_the_expected_place_moves_with_the_scene():
    wide = cv2.resize(scene(), (900, 480))
    tracker = Tracker(preset_config("kcf", {"loss.search_cells": 0}))

    def view(left, is_shown):
        image = wide.copy()
        if is_shown:
            image = staging.paste(image, Box(400, 200, 48, 56), scene(HOME), HOME)
        return image[:, left : left + 640]

    tracker.init(view(0, True), (400, 200, 48, 56))
    frames = [view(0, True)] * 9 + [view(left, False) for left in range(0, 250, 10)]
    assert [*map(tracker.update, frames)][-1].state is State.LOST
    result = [tracker.update(view(240, True)) for _ in range(12)][-1]
    assert result.state is State.TRACKING and result.box.iou(Box(160, 200, 48, 56)) > 0.7


def test_the_scenes_shift_is_measured_and_is_zero_between_unrelated_frames():
    wide = cv2.resize(scene(), (900, 600))
    before, after = Frame(wide[50:530, 100:740]), Frame(wide[70:550, 40:680])
    assert scene_shift(before, after) == pytest.approx((60, -20), abs=4)
    noise = Frame(np.random.default_rng(0).integers(0, 255, (480, 640), np.uint8))
    assert scene_shift(before, noise) == (0, 0)


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_the_velocity_is_in_pixels_a_second_at_any_rate(rate):
    boxes = walk(rate, (90 / rate, -30 / rate))
    shots = [staging.Shot(index / rate, scene(box), box, 1) for index, box in enumerate(boxes)]
    velocities = [result.velocity for result, _ in play("kcf", shots)[rate // 2 :]]
    assert np.mean(velocities, axis=0) == pytest.approx((90, -30), abs=3)


def test_a_template_match_finds_a_small_shift_and_refuses_anything_else():
    match, moved = TemplateMatch(Frame(scene(HOME)), HOME), HOME.moved(3.4, -2.2)
    assert match.find(Frame(scene(moved)), HOME).distance(moved) < 0.5
    for image in (scene(), scene(HOME, kinds=["cat"]), scene(HOME.moved(25, 0)), scene() * 0):
        assert match.find(Frame(image), HOME) is None


def test_a_template_match_forgives_less_with_age():
    match = TemplateMatch(Frame(scene(HOME)), HOME)
    changed = Frame(cv2.addWeighted(scene(HOME), 0.55, scene(HOME, kinds=["cup"]), 0.45, 0))
    assert match.find(changed, HOME, 0) and match.find(changed, HOME, 1) is None


@pytest.mark.parametrize(("interval", "looks"), [(1, 30), (3, 10)])
def test_calm_frames_need_no_filter(monkeypatch, interval, looks):
    calls, locate = [], Model.locate
    monkeypatch.setattr(Model, "locate", lambda *given: calls.append(1) or locate(*given))
    shots = [staging.Shot(index / 30, scene(box), box, 1) for index, box in enumerate(walk(31))]
    answers = play(preset_config("kcf", {"window.interval": interval}), shots)
    assert len(calls) == looks and all(result.box.iou(label) > 0.9 for result, label in answers)


@pytest.mark.parametrize(("interval", "checks"), [(1, 30), (5, 6), (10, 3)])
def test_a_calm_target_is_checked_on_every_other_loss_interval(monkeypatch, interval, checks):
    calls, check = [], Keyframes.check
    monkeypatch.setattr(Keyframes, "check", lambda *given: calls.append(1) or check(*given))
    shots = [staging.Shot(index / 30, scene(HOME), HOME, 1) for index in range(61)]
    play(preset_config("kcf", {"window.interval": 1, "loss.interval": interval}), shots)
    assert len(calls) == checks


def growth_after(*sides):
    growth = Growth()
    for index, side in enumerate(sides):
        growth = growth.measured(side, index / 2)
    return growth.rate


def test_only_a_steady_zoom_is_carried_on():
    assert growth_after(100, 110, 121) == pytest.approx(2 * math.log(1.1), rel=0.15)
    assert growth_after(121, 110, 100) == pytest.approx(-2 * math.log(1.1), rel=0.15)
    assert growth_after(100, 100, 130) == growth_after(100, 120, 100) == 0
    assert 0 < growth_after(100, 200, 400) < 0.5


def test_the_pool_measures_a_turn_only_while_one_is_expected():
    pool = ScalePool(preset_config("kcf").scale)

    def measured(angle):
        def peak_at(factor_x, factor_y, turn):
            return 1 - (turn - angle) ** 2 - math.log(factor_x * factor_y) ** 2

        return pool.estimate(Frame(scene()), HOME, peak_at, 1).turn

    assert measured(0.2) == 0
    pool.expect_turn()
    assert [measured(0.2) for _ in range(5)] == pytest.approx([0.2] * 5, abs=0.04)
    assert [measured(0) for _ in range(3)] == pytest.approx([0] * 3) and measured(0.2) == 0
