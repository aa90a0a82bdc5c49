"""Event lines, and what the debug image says."""

import time

import numpy as np
import pytest

from kcf_ros import Box, Detection, Result, State
from kcf_ros.core.fusion.events import Event
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import Target
from kcf_ros.drawing import draw_targets
from kcf_ros.ros.event_log import EventLog

GREY = Frame(np.full((240, 320, 3), 90, np.uint8))


def test_a_flood_of_one_kind_is_counted_and_hides_no_other():
    lines = []
    log = EventLog(lines.append)
    for _ in range(500):
        log.add(Event(1.0, "1", "corrected", "off"))
    log.add(Event(12.5, "a\nb", "lost", "hidden"))
    assert lines[20:] == ["target a?b lost at stamp 12.500: hidden"]
    log.tick(time.monotonic() + 11)
    log.add(Event(13.0, "1", "corrected", "off"))
    assert lines[21].endswith("left out: 480 corrected") and "13.000" in lines[22]


@pytest.mark.parametrize("x", [0, 140, 272])
@pytest.mark.parametrize("y", [0, 10, 100, 184])
def test_no_label_covers_the_target(x, y):
    result = Result(Box(x, y, 48, 56), State.TRACKING, 0.9, 9.0, np.zeros((1, 1)))
    image = draw_targets(GREY, [Target("1", "person", result)], [], 320, stamp=1798950000.123)
    assert (image[y + 3 : y + 53, x + 3 : x + 45] == 90).all()


def test_the_stamp_is_shown_and_a_late_detection_is_dashed():
    def draw(**options):
        return draw_targets(GREY, [], [Detection(Box(100, 100, 60, 60))], 320, **options)

    assert (draw(stamp=1.0) != draw(stamp=2.0)).any()
    assert (draw()[100, 100:160] != 90).all()
    assert (draw(detections_age=0.3)[100, 100:160] != 90).mean() == 0.5


def test_a_detection_is_filled_and_a_bystander_has_only_corners():
    clickable, other = Box(40, 100, 60, 60), Box(200, 100, 60, 60)
    image = draw_targets(GREY, [], [Detection(clickable)], 320, [other])
    blue, _, red = image[130, 70].tolist()
    assert blue > red + 30
    assert (image[100, 200] != 90).all() and (image[115:145, 195:265] == 90).all()


@pytest.mark.parametrize(
    "box", [(-30, -30, 60, 60), (300, 230, 60, 60), (400, 0, 9, 9), (5, 5, 1, 1)]
)
def test_a_detection_at_the_edge_is_drawn_only_where_it_is(box):
    changed = draw_targets(GREY, [], [Detection(Box(*box))], 320) != draw_targets(GREY, [], [], 320)
    x, y, width, height = box
    changed[max(y, 0) : y + height, max(x, 0) : x + width] = False
    assert not changed.any()


@pytest.mark.parametrize("state", State)
def test_only_a_tracked_target_shows_its_distance(state):
    targets = [Target("1", "", Result(Box(90, 90, 48, 56), state, 0.9, 9.0, np.zeros((1, 1))))]
    near, far = (draw_targets(GREY, targets, [], 320, ranges={"1": metres}) for metres in (1, 2))
    assert (near != far).any() == (state is State.TRACKING)
