"""Large frames are kept whole only for as long as a detector needs them."""

import functools

import pytest

from kcf_ros import Box, Detection, MultiTracker, State
from support import scene, walk

WHOLE = 1920 * 1080 * 3


@functools.cache
def backdrop():
    return scene(size=(1920, 1080))


def show(tracker, index, box=None):
    image = backdrop().copy()
    if box:
        x, y, width, height = map(int, box)
        image[y : y + height, x : x + width] = scene(Box(0, 0, width, height))[:height, :width]
    return tracker.update(image, 1 + index / 30)


def test_only_a_detector_s_delay_is_kept_whole_and_only_while_it_answers():
    tracker = MultiTracker()
    for index in range(50):
        show(tracker, index)
    coarse = tracker.history.bytes
    assert len(tracker.history) >= 45 and coarse < 40e6
    for index in range(50, 80):
        show(tracker, index)
        tracker.detect([], 1 + (index - 5) / 30)
    assert tracker.history.find(1 + (index - 7) / 30).frame.nbytes == WHOLE
    assert tracker.history.bytes < coarse + 10 * WHOLE
    for index in range(80, 420, 10):
        show(tracker, index)
    assert tracker.history.bytes <= coarse
    assert tracker.history.find(1 + (index - 10) / 30).frame.nbytes < WHOLE


@pytest.mark.parametrize("side", [24, 48, 160])
@pytest.mark.parametrize("is_picked", [False, True])
def test_a_late_start_that_nobody_announced_works_on_a_coarse_frame(is_picked, side):
    tracker, boxes = MultiTracker(), walk(55, (4, 1), Box(700, 500, side, side * 7 // 6))
    for index, box in enumerate(boxes):
        if index == 36:
            assert tracker.history.find(1).frame.nbytes < WHOLE
            tracker.pick(boxes[0], 1) if is_picked else tracker.detect([Detection(boxes[0])], 1)
        targets = show(tracker, index, box)
    (target,) = targets
    assert target.result.state is State.TRACKING and target.result.box.iou(box) > 0.7
