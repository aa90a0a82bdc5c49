"""What a track keeps of its object: its descriptor and its motion."""

import numpy as np
import pytest

from kcf_ros import Box
from kcf_ros.core.appearance.stripes import Gallery
from kcf_ros.core.fusion.descriptor import Descriptor, describe
from kcf_ros.core.fusion.history import History
from kcf_ros.core.fusion.trajectory import DETECTION_NOISE, Trajectory
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.settings.fusion import HistoryConfig

RED, BLUE, GRASS, ROAD = (30, 30, 200), (200, 60, 30), (40, 160, 60), (110, 110, 110)


def thin_figure(colour, ground):
    """Return the colours of a box that is mostly background."""
    image, history = np.full((120, 160, 3), ground, np.uint8), History(HistoryConfig())
    image[30:90, 82:90] = colour
    history.add(Frame(image), 1)
    return describe(history.newest, [Box(70, 30, 32, 60)])[0]


def test_an_object_on_other_ground_is_more_like_itself_than_a_stranger_on_the_same():
    others = thin_figure(RED, ROAD), thin_figure(BLUE, GRASS)
    ((itself, stranger),) = Gallery([thin_figure(RED, GRASS)]).compare(others)
    assert itself > stranger + 0.5


def summed(rate, clear):
    """Describe a red figure, and then add a second of blue views."""
    red, blue = thin_figure(RED, ROAD), thin_figure(BLUE, ROAD)
    descriptor = Descriptor(red, 0, 1)
    for index in range(rate):
        descriptor.add(blue, (index + 1) / rate, clear, 1.0)
    return descriptor.views, Gallery([descriptor.mean]).compare([red]).item()


def test_thirty_views_in_a_second_count_as_little_as_three():
    assert summed(30, 1) == pytest.approx(summed(3, 1), abs=0.4)


def test_overlapped_views_hardly_change_the_descriptor():
    assert summed(3, 0)[1] > summed(3, 1)[1] + 1


def test_an_unseen_object_does_not_go_on_for_ever():
    trajectory = Trajectory(Box(0, 0, 50, 50), 0)
    for index in range(1, 11):
        trajectory.add_detection(Box(5 * index, 0, 50, 50), index / 10, DETECTION_NOISE)
    assert trajectory.at(1.2).box.x == pytest.approx(60, abs=2)
    assert trajectory.at(60).box.x < 250
