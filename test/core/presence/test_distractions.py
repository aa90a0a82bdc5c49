"""Things in the box that are not the target: overlays, background, shadows and fences."""

import cv2
import numpy as np
import pytest

from kcf_ros import Box, State, Tracker, preset_config
from kcf_ros.core.presence import weights
from kcf_ros.core.presence.confidence import FEATURES
from support import HOME, scene, walk

kinds = pytest.mark.parametrize("kind", ["face", "cat", "cup"])


def follow(draw, boxes, first=None, config="kcf"):
    tracker = Tracker(config)
    tracker.init(draw(0, boxes[0]), first or boxes[0])
    return [tracker.update(draw(*each)) for each in enumerate(boxes)]


def is_wrong(result, box):
    return result.state is State.TRACKING and result.box.intersection(box).area < 0.1 * box.area


@kinds
@pytest.mark.parametrize("overlay", ["crosshair", "text"])
def test_an_overlay_does_not_keep_the_box(kind, overlay):
    def draw(index, box):
        image, white = scene(box, kinds=[kind]), (255, 255, 255)
        if overlay == "text":
            return cv2.putText(image, "12:45", (92, 98), cv2.FONT_HERSHEY_SIMPLEX, 0.45, white)
        return cv2.drawMarker(image, (112, 94), white, cv2.MARKER_CROSS, 30)

    boxes = walk(90, (1.2, 0.5), Box(100, 80, 24, 28))
    assert not is_wrong(follow(draw, boxes)[-1], boxes[-1])


@kinds
def test_a_loose_first_box_does_not_stay_on_the_background(kind):
    boxes = walk(90, (1.2, -0.5), Box(140, 150, 30, 34))  # It starts before the launch pad.
    results = follow(lambda _, box: scene(box, kinds=[kind]), boxes, boxes[0].resized(2, 2))
    assert not is_wrong(results[-1], boxes[-1])


@kinds
def test_the_edge_of_a_deep_shadow_is_crossed(kind):
    def draw(index, box):
        image = scene(box, kinds=[kind])
        image[:, 170:] = image[:, 170:] * 2**-2.5
        return image

    boxes = walk(70, (2, 0))
    last = follow(draw, boxes)[-1]
    assert last.state is State.TRACKING and last.box.iou(boxes[-1]) > 0.6


@kinds
def test_the_bars_of_a_fence_drift_by(kind):
    def draw(index, box):
        image = scene(box, kinds=[kind])
        columns = np.arange(320) + 2 * index
        image[:, (columns % 20 < 6) & (columns > 240)] = 60
        return image

    boxes = walk(120, (0.5, 0.2))
    last = follow(draw, boxes)[-1]
    assert last.state is State.TRACKING and last.box.iou(boxes[-1]) > 0.6


def test_the_textbook_tracker_goes_by_the_psr_alone():
    values = {"window.interval": 1, "scale.edges": 0, "loss.search_cells": 0, "loss.min_psr": 20}
    config = preset_config("kcf", {**values, "loss.min_confidence": 0, "loss.resume_confidence": 0})
    results = follow(lambda n, box: scene(*[box] * (not 10 <= n < 25)), [HOME] * 35, config=config)
    assert [results[index].state.name for index in (9, 24, 34)] == ["TRACKING", "LOST", "TRACKING"]
    assert all(result.psr >= 20 for result in results if result.state is State.TRACKING)


def test_the_weights_belong_to_the_features():
    assert {*weights.FOLLOWING, *weights.SEARCHING} <= {*FEATURES}
