"""The network's arithmetic against direct computations, and what its weights have learnt."""

import math

import numpy as np
import pytest
from scipy.signal import correlate

from kcf_ros import Box
from kcf_ros.core.appearance.descriptor import Grid, Surroundings
from kcf_ros.core.appearance.keyframes import Keyframes
from kcf_ros.core.appearance.memory import Memory
from kcf_ros.core.appearance.network import LAYERS, WEIGHTS_FILE, load_network
from kcf_ros.core.appearance.spots import colour_spots
from kcf_ros.core.appearance.stripes import MAX_VIEWS, Identity
from kcf_ros.core.appearance.tile import Tile
from kcf_ros.core.appearance.view import View
from kcf_ros.core.imaging.frame import Frame
from support import HOME, scene

FRAME = Frame(scene(HOME))


def test_the_weights_are_small():
    assert WEIGHTS_FILE.stat().st_size < 1_000_000


@pytest.mark.parametrize("name", ["stem2", "block1", "head2"])
def test_a_layer_is_a_padded_convolution(name):
    network, (size, stride, inputs, outputs, _) = load_network(), LAYERS[name]
    values = np.random.default_rng(0).normal(size=(2, 8, 12, inputs)).astype(np.float32)
    kernels = network.weights[name].reshape(size, size, inputs, outputs)
    padded = np.pad(values[1], ((1, 1), (1, 1), (0, 0)))
    direct = np.dstack([correlate(padded, kernels[..., n], "valid") for n in range(outputs)])
    direct = np.maximum(direct[::stride, ::stride] + network.weights[f"{name}_bias"], 0)
    assert network.layer(name, values)[1] == pytest.approx(direct, abs=1e-3)


def test_a_match_is_the_weighted_cosines_of_the_box_at_each_place():
    network, template = load_network(), View.of(FRAME, HOME).template
    features = np.random.default_rng(0).uniform(0, 2, (1, 18, 21, 32)).astype(np.float32)
    (scores,), weights = (
        network.match(network.describe(features), template),
        network.weights["match"],
    )
    assert scores.shape == (11, 14)
    for row, column in np.ndindex(3, 6):
        there = network.template(features[:, row : row + 16, column : column + 16])
        cosines = [(mine * its).sum(axis=2)[0] for mine, its in zip(template, there, strict=True)]
        direct = np.concatenate((*cosines, [1])) @ weights
        assert scores[row + 4, column + 4] == pytest.approx(direct, abs=1e-3)


@pytest.mark.parametrize(
    "wrong",
    [HOME.moved(8, -7), HOME.resized(1.3, 1.3), HOME.resized(0.75, 1), HOME.resized(1, 1.35)],
)
def test_the_edges_take_away_half_of_a_boxs_error(wrong):
    check = Keyframes(FRAME, HOME, 0).check(FRAME, wrong, 0)
    assert 1 - check.corrected(wrong, 0, 1, 1).iou(HOME) < (1 - wrong.iou(HOME)) / 2


@pytest.mark.parametrize("angle", [-0.25, 0.25])
def test_a_turn_is_measured(angle):
    turn = Keyframes(FRAME, HOME, 0).check(FRAME.turned(angle), HOME, 0).turn
    assert 0.4 < turn / -angle < 1.2


def test_the_target_is_told_from_what_was_beside_it():
    memory = Memory(Frame(scene(HOME, HOME.moved(60, 0), kinds=["face", "cat"])), HOME, 0)
    own, cat = (
        memory.recall(Frame(scene(HOME, kinds=[k])), HOME).features for k in ("face", "cat")
    )
    assert own.best_shape > 0.8 and -own.shape_not_beside < 0.5
    assert cat.best_shape < 0.5 and -cat.shape_not_beside > 0.6


@pytest.mark.parametrize("has_time", [False, True])
def test_the_memory_keeps_what_was_offered_though_the_image_is_reused(has_time):
    memory, double = Memory(FRAME, HOME, 0), HOME.moved(70, 0)
    assert not memory.distractors(HOME, 0)
    frame = Frame(image := scene(HOME, double))
    assert memory.offer(frame, HOME, memory.recall(frame, HOME), 1)
    image[:] = 0
    if has_time:
        memory.catch_up(2)
    (found,) = memory.distractors(HOME, 0)
    assert found.iou(double) > 0.7


def test_a_match_with_the_surroundings_is_that_of_the_box_at_each_place():
    frame, box = Frame(scene(HOME, size=(640, 480))), Box(200, 150, 28 / 1.1, 28 / 1.1)
    grid = Grid(box)
    wanted, stack = (
        grid.describe(frame, HOME),
        Surroundings.stacked([grid.surroundings(grid.sample_around(frame, box), frame.light)]),
    )
    (shapes,), _ = grid.match(stack, wanted)
    for place in (70, 217, 300):
        there = grid.describe(frame, box.moved(*(grid.offsets[place] * box.width)))
        assert shapes[place] == pytest.approx(there.shape @ wanted.shape, abs=0.05)


def test_a_covered_view_is_no_keyframe():
    keyframes = Keyframes(FRAME, HOME, 0)
    covered = Frame(scene(HOME, HOME.moved(14, 0).resized(1, 1.4), kinds=["face", "cup"]))
    first = keyframes.newest
    keyframes.offer(keyframes.check(covered, HOME, 1))
    assert keyframes.newest is first
    keyframes.offer(check := keyframes.check(FRAME, HOME, 1))
    assert keyframes.newest is check.view


def test_a_proposal_lands_on_the_target():
    moved = HOME.moved(83, 41)
    tile = Tile(Frame(scene(moved)), HOME, 40, 40)
    (box, score), (_, second) = tile.propose(Keyframes(FRAME, HOME, 0).templates(), 2)
    assert box.iou(moved) > 0.85 and score > second + math.log(100)


def test_the_spots_of_a_frame_start_with_the_targets_colours():
    far, histogram = Box(900, 500, 48, 56), View.of(FRAME, HOME).crop.histogram()
    places = colour_spots(Frame(scene(far, size=(1280, 720))), histogram, HOME)
    assert places[0].distance(far) < far.side / 2


def colours(image, box=HOME):
    return [Grid(box).describe(Frame(image), box).stripes]


def test_the_score_outlasts_a_change_of_exposure():
    identity = Identity(colours(scene(HOME)))
    dim, cat = np.uint8(scene(HOME) * 0.6), scene(HOME, kinds=["cat"])
    same, other = (identity.compare(colours(image)).item() for image in (dim, cat))
    assert same > 2.5 and other < 1.5


def test_a_full_identity_keeps_the_first_view():
    identity = first = Identity(colours(scene(HOME)))
    for shift in range(30):
        identity = identity.with_view(*colours(scene(HOME), HOME.moved(shift, 0)))
    assert len(identity.views) == MAX_VIEWS and identity.views[0] is first.views[0]
