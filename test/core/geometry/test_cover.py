"""The tracker and the locator together, when depth shows something nearer in the box."""

import numpy as np
import pytest

from kcf_ros import Box, Detection, MultiTracker, Result, State
from kcf_ros.core.geometry.depth import Depth
from kcf_ros.core.geometry.locator import Locator, View
from kcf_ros.core.result import Target
from support import HOME, scene


class StraightAhead:
    """A camera for which every box is on the axis."""

    def ray(self, *_):
        return np.array([0.0, 0.0, 1.0])


def play(distances, interval):
    """The state and distance on each frame, at 10 a second. A detector answers two frames late."""
    tracker, locator, image, heard = MultiTracker(), Locator(0.02), scene(HOME), []
    locator.camera = StraightAhead()
    tracker.pick(HOME)
    for index, metres in enumerate(distances):
        stamp = 1 + index / 10
        if interval and index % interval == 2:
            tracker.detect([Detection(HOME)], stamp - 0.2)
        locator.add_depth(stamp, Depth(np.full((24, 32), float(metres)), 1))
        targets, moment = tracker.update(image, stamp), tracker.history.newest
        fix = locator.add_view(View(None, stamp, moment.clock, moment.frame.bounds, targets, None))
        for id in fix.covered:
            tracker.cover(id)
        (target,) = fix.view.targets
        place = fix.positions.get(target.id)
        heard.append((target.result.state, None if place is None else place[2]))
    return heard


@pytest.mark.parametrize("interval", [0, 3, 5, 10], ids="a detection in {} frames".format)
def test_a_wrong_first_distance_is_given_up_in_the_end(interval):
    heard = play([6] * 15 + [2] * 60, interval)
    assert heard[14] == (State.TRACKING, 6) and heard[-1] == (State.TRACKING, 2)
    assert {*heard[15:44]} == {(State.LOST, None)}


def test_something_farther_covers_nothing():
    assert play([2] * 3 + [6] * 5, 0)[-1] == (State.TRACKING, None)


@pytest.mark.parametrize(
    ("metres", "state"), [(1, State.LOST), (3, State.UNCERTAIN), (6, State.UNCERTAIN)]
)
def test_a_doubtful_box_is_covered_too_and_never_has_a_position(metres, state):
    locator, sure = Locator(0.02), Result(HOME, State.TRACKING, 1, 9, np.zeros((1, 1)))
    locator.camera = StraightAhead()
    for stamp, result, depth in ((1, sure, 3), (1.1, sure.doubted(0.5, "weak"), metres)):
        locator.add_depth(stamp, Depth(np.full((24, 32), float(depth)), 1))
        fix = locator.add_view(
            View(None, stamp, stamp, Box(0, 0, 320, 240), [Target("1", "", result)], None)
        )
    assert fix.view.targets[0].result.state is state and not fix.positions
