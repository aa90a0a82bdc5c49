"""The stages of `mfkcf` and `regions` against their definitions."""

import cv2
import numpy as np
import pytest

from kcf_ros import Tracker, preset_config
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.colour import colour_bins
from kcf_ros.core.model.fuzzy import FuzzyRules
from kcf_ros.core.model.regions import Regions, motion_cue
from kcf_ros.core.model.window import Window
from support import HOME, scene, walk

RANDOM = np.random.default_rng(0)
CENTRES = np.array([[0.0, 0], [4, 0], [0, 7]])
CELLS = (CENTRES.repeat(30, 0) + RANDOM.normal(0, 0.3, (90, 2))).T


def test_fuzzy_c_means_finds_the_clusters():
    centres = FuzzyRules(CELLS, 3).centres
    assert centres[np.linalg.norm(centres, axis=1).argsort()] == pytest.approx(CENTRES, abs=0.2)


def test_a_cell_becomes_its_copies_weighted_by_the_normalised_firing_strengths():
    rules = FuzzyRules(CELLS, 3)
    cells = np.array([[2.0, 0.1], [0.5, 3.4]]).T
    for cell, mapped in zip(cells.T, rules.map(cells).T, strict=True):
        firing = np.exp(-((cell - rules.centres) ** 2).sum(axis=1) / (2 * rules.variances))
        assert mapped == pytest.approx(np.outer(firing / firing.sum(), cell).ravel())


def test_one_rule_is_mkcf():
    boxes = []
    for config in ("mkcf", preset_config("mfkcf", {"features.rules": 1})):
        tracker = Tracker(config)
        tracker.init(scene(HOME), HOME)
        boxes.append([tracker.update(scene(box)).box for box in walk(8)])
    np.testing.assert_allclose(*boxes, atol=1e-3)


def test_the_motion_cue_tells_the_target_from_the_background_in_its_box():
    ground, target = (cv2.blur(RANDOM.uniform(0, 255, (60, 60)), (2, 2)) for _ in range(2))
    before, after = ground.copy(), np.roll(ground, -3, 1)
    before[20:40, 20:30], after[20:40, 22:32] = target[:20, :10], target[:20, :10]
    cue = motion_cue(np.float32(before), np.float32(after), (2, 0), np.s_[20:40, 22:44])
    assert cue[22:38, 24:30].mean() > 0.7 and cue[22:38, 36:42].mean() < -0.5


def test_regions_keeps_the_cores_colours_and_stops_learning_under_a_cover():
    config, image = preset_config("regions"), np.full((240, 320, 3), (200, 60, 0), np.uint8)
    x, y, width, height = HOME
    image[y : y + height, x + 8 : x + width - 8] = (0, 0, 220)  # the box's sides hold background
    window = Window(config.window, HOME)
    patch = window.sample(Frame(image), HOME)
    model = Regions(config.colour, window, patch)
    model.learn(patch, model.describe(patch), (0, 0), 1)
    red, blue = model._probability[colour_bins(image)[[y + 9, 0], [x + 20, 0]]]
    assert red > 0.95 and blue < 0.02
    for hidden, is_covered in ((0.4, False), (0.75, True)):
        image[y : y + round(height * hidden)] = (0, 200, 0)
        assert (
            model.is_covered(model.describe(window.sample(Frame(image), HOME)), (0, 0))
            == is_covered
        )
