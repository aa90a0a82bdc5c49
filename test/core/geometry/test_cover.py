"""The locator, when depth shows something nearer in the box."""

import numpy as np
import pytest

from kcf_ros import Box, Result, State
from kcf_ros.core.geometry.camera import Camera
from kcf_ros.core.geometry.depth import Depth
from kcf_ros.core.geometry.locator import Locator, View
from kcf_ros.core.result import Target
from support import HOME

BOUNDS = Box(0, 0, 320, 240)
MATRIX = np.array([[300.0, 0, 160], [0, 300, 120], [0, 0, 1]])


@pytest.mark.parametrize(
    ("metres", "state"), [(1, State.LOST), (3, State.UNCERTAIN), (6, State.UNCERTAIN)]
)
def test_a_doubtful_box_is_covered_too_and_never_has_a_position(metres, state):
    locator, sure = Locator(0.02), Result(HOME, State.TRACKING, 1, 9, np.zeros((1, 1)))
    locator.camera = Camera(MATRIX, np.zeros(4), False, BOUNDS, np.eye(3))
    for stamp, result, depth in ((1, sure, 3), (1.1, sure.doubted(0.5, "weak"), metres)):
        locator.add_depth(stamp, Depth(np.full((24, 32), float(depth)), 1))
        fix = locator.add_view(View(None, stamp, BOUNDS, [Target("1", "", result)], None))
    assert fix.view.targets[0].result.state is state and not fix.positions
