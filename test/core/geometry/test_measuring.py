"""Which depth, which distance and which target may feed a pose."""

import numpy as np
import pytest

from kcf_ros import Box, Result, State
from kcf_ros.core.geometry.following import Following
from kcf_ros.core.geometry.pairing import Pairing
from kcf_ros.core.geometry.range_gate import RangeGate
from kcf_ros.core.result import Target


def pairs(frames, depths, lag, max_gap=0.02):
    """Play two lists of stamps, with the depth images arriving later by a lag."""
    pairing = Pairing(max_gap)
    events = [(at, 0, at) for at in frames] + [(at + lag, 1, at) for at in depths]
    adders = pairing.add_frame, pairing.add_depth
    found = [adders[kind](stamp, stamp) for _, kind, stamp in sorted(events)]
    assert not pairing.is_failing
    return [pair for pair in found if pair]


def ticks(rate, offset=0.0):
    return [100 + offset + index / rate for index in range(2 * rate)]


@pytest.mark.parametrize("lag", [-0.3, -0.005, 0.005, 0.3])
@pytest.mark.parametrize("offset", [0, -0.01, 0.01])
def test_every_frame_gets_its_own_depth_whichever_comes_first(lag, offset):
    frames, depths = ticks(30), ticks(30, offset)
    assert pairs(frames, depths, lag) == list(zip(frames, depths, strict=True))


@pytest.mark.parametrize(("frame_rate", "depth_rate"), [(30, 5), (15, 90)])
@pytest.mark.parametrize("max_gap", [0.02, 0.2])
def test_at_different_rates_only_the_nearest_meet(frame_rate, depth_rate, max_gap):
    found = pairs(ticks(frame_rate), ticks(depth_rate), 0.005, max_gap)
    assert len(found) == 2 * min(frame_rate, depth_rate)
    assert all(frame == pytest.approx(depth, abs=1e-6) for frame, depth in found)


def test_a_node_that_skips_images_does_not_take_the_neighbours_depth():
    assert not pairs(ticks(30)[:48:4], ticks(30)[1:48:4], 0.005)


@pytest.mark.parametrize("rate", [2, 30])
def test_a_real_approach_passes_the_gate(rate):
    gate = RangeGate()
    for clock in np.arange(0, 2, 1 / rate):
        metres = 9 - 4 * clock
        assert gate.admits(metres, 0.5 / metres, clock)


def test_a_leap_is_refused_until_it_has_lasted_in_plain_view():
    gate = RangeGate()
    assert gate.admits(3, 0.2, 0)
    assert not gate.admits(1, 0.6, 0.03), "too fast"
    assert not gate.admits(1, 0.2, 2.5), "it would look larger"
    gate.note_doubt()
    assert not gate.admits(1, 0.2, 4) and not gate.admits(8, 0.2, 6.9)
    assert gate.admits(1, 0.2, 7.1)


def target(id, state=State.TRACKING):
    return Target(id, "", Result(Box(0, 0, 9, 9), state, 1.0, 9.0, np.zeros((1, 1))))


def test_the_followed_target_changes_only_after_its_end_and_a_silence():
    following, ada, bob = Following(), target("ada"), target("bob")
    assert following.choose([ada, bob], 0, 1.5) is ada
    assert following.choose([target("ada", State.UNCERTAIN), bob], 1, 1.5) is None
    assert following.choose([target("ada", State.LOST), bob], 5, 1.5) is None
    assert following.choose([bob, ada], 6, 1.5) is ada
    assert following.choose([bob], 7.4, 1.5) is None
    assert following.choose([bob], 7.5, 1.5) is bob
