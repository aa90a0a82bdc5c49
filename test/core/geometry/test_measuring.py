"""Which depth, which distance and which target may feed a pose."""

import numpy as np
import pytest

from kcf_ros import Box, Result, State
from kcf_ros.core.geometry.following import Following
from kcf_ros.core.geometry.pairing import Pairing
from kcf_ros.core.geometry.range_gate import Range, RangeGate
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
@pytest.mark.parametrize(("start", "speed"), [(9, -4), (1, 4), (4, -1.5)])
def test_a_real_move_passes_the_gate(rate, start, speed):
    gate = RangeGate()
    for stamp in np.arange(0, 2, 1 / rate):
        metres = start + speed * stamp
        assert gate.check(metres, 0.5 / metres, stamp) is Range.PLAUSIBLE


@pytest.mark.parametrize("rate", [2, 30])
@pytest.mark.parametrize(("metres", "side"), [(2.1, Range.NEARER), (4.4, Range.FARTHER)])
def test_a_leap_gains_nothing_by_lasting(rate, metres, side):
    gate = RangeGate()
    gate.check(3, 0.2, 0)
    assert {gate.check(metres, 0.2, stamp) for stamp in np.arange(1, 60 * rate) / rate} == {side}
    assert gate.check(3.1, 0.2, 60) is Range.PLAUSIBLE


@pytest.mark.parametrize(("rate", "metres"), [(2, 2.1), (30, 2.1), (30, 4.4)])
def test_a_box_that_comes_to_fit_another_surface_does_not_make_it_the_target(rate, metres):
    gate = RangeGate()
    gate.check(3, 0.2, 0)
    for index, size in enumerate(np.linspace(0.2, 0.6 / metres, 5 * rate), 1):
        assert gate.check(metres, size, index / rate) is not Range.PLAUSIBLE


@pytest.mark.parametrize("metres", [2.1, 4.4])
def test_a_target_that_moved_while_hidden_passes_once_its_box_shows_that(metres):
    gate = RangeGate()
    gate.check(3, 0.2, 0)
    assert gate.check(1, 0.2, 0.1) is Range.NEARER
    assert gate.check(metres, 0.2, 3) is not Range.PLAUSIBLE
    assert gate.check(metres, 0.6 / metres, 3.2) is Range.PLAUSIBLE


def test_an_occluder_that_moves_is_still_the_occluder():
    gate = RangeGate()
    gate.check(3, 0.2, 0)
    gate.check(2.1, 0.2, 0.5)
    for index, metres in enumerate([2.1] * 6 + [1.5, 1.0, 1.6, 2.2], 2):
        assert gate.check(metres, 0.6 / metres, index / 2) is Range.NEARER


def test_a_doubtful_box_sets_no_distance():
    gate = RangeGate()
    gate.check(3, 0.2, 0)
    assert gate.check(2.7, 0.2, 0.1, is_sure=False) is Range.PLAUSIBLE
    assert gate.check(2.4, 0.2, 0.2) is Range.NEARER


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
