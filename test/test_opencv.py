import cv2
import numpy as np
import pytest

import kcf_ros
from kcf_ros import Box
from support import HOME, scene, walk


@pytest.mark.parametrize("maker", ["ours", "TrackerCSRT_create"])
def test_one_program_runs_on_ours_and_on_opencv_s(maker):
    create = kcf_ros.opencv.create if maker == "ours" else getattr(cv2, maker, None)
    if not create:
        pytest.skip("this OpenCV has no CSRT; install opencv-contrib-python-headless")
    tracker, boxes = create(), walk(5)
    assert tracker.init(image=scene(HOME), boundingBox=tuple(HOME)) is None
    for truth in boxes[1:]:
        ok, box = tracker.update(image=scene(truth))
        assert ok is True and type(box) is tuple and [*map(type, box)] == [int] * 4
        assert Box(*box).iou(truth) > 0.7
    blank = np.zeros_like(scene())
    assert [tracker.update(blank) for _ in range(30)][-1] == (False, (0, 0, 0, 0))


def test_a_lost_target_is_found_again():
    tracker = kcf_ros.opencv.create(preset="kcf")
    tracker.init(scene(HOME), HOME)
    answers = [tracker.update(each) for each in [scene(HOME)] * 10 + [scene()] * 30]
    assert not answers[-1][0]
    ok, box = [tracker.update(scene(HOME)) for _ in range(30)][-1]
    assert ok and Box(*box).iou(HOME) > 0.7
