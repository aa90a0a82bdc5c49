"""The judge's evidence against direct computations."""

import dataclasses

import numpy as np
import pytest

from kcf_ros import Box, preset_config
from kcf_ros.core.imaging.cells import SHAPE_CHANNELS, describe_cells
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.model import Model
from kcf_ros.core.presence.identity import Colours, Identity
from kcf_ros.core.presence.judge import EVIDENCE, HABITUAL
from kcf_ros.core.presence.looks import Grid
from kcf_ros.core.presence.memory import Memory
from kcf_ros.core.presence.rules import RULES
from kcf_ros.core.presence.sweep import propose, spots, sweep, tile_around
from kcf_ros.core.presence.tile import Tile, Tiles
from kcf_ros.core.presence.weights import FIRST_USUAL, WEIGHTS
from support import HOME, scene

GRID = Grid(HOME)
BESIDE = HOME.moved(66, 0)


def test_a_tiles_maps_are_the_weighted_correlation_and_distance_at_each_place():
    frame = Frame(scene(HOME, BESIDE, kinds=["face", "cup"]))
    look, tile = GRID.look(frame, HOME.moved(3, 2)), Tile(frame, GRID, HOME, 15, 23)
    (shape,), (distance,) = Tiles(GRID, [tile]).match(look)
    (cells,) = describe_cells(frame.sample(tile.region, 92, 60)[None], frame.light.level)

    def total(values):
        return (values * GRID.weights).sum()

    def centred(part):
        return np.array([channel - total(channel) for channel in part[:SHAPE_CHANNELS]])

    for row, column in np.ndindex(shape.shape):
        part = cells[:, row : row + GRID.rows, column : column + GRID.columns]
        first, second = centred(part), centred(look.cells)
        norm = np.sqrt((total(first**2) + RULES.flat) * (total(second**2) + RULES.flat))
        assert shape[row, column] == pytest.approx(total(first * second) / norm, abs=2e-3)
        direct = np.sqrt(total((part - look.cells)[SHAPE_CHANNELS:] ** 2))
        assert distance[row, column] == pytest.approx(direct, abs=2e-3)


def test_a_proposal_lands_on_the_target():
    look, moved = GRID.look(Frame(scene(HOME)), HOME), HOME.moved(83, 41)
    tile = tile_around(Frame(scene(moved)), GRID, HOME, 44)
    assert propose(tile, GRID, look)[0].iou(moved) > 0.85


def test_the_sweep_covers_the_whole_frame():
    frame, covered = Frame(np.zeros((720, 1280), np.uint8)), np.zeros((720, 1280), bool)
    for _, box in zip(range(16), sweep(frame.bounds, HOME, GRID, 44), strict=False):
        region = tile_around(frame, GRID, box, 44).region.intersection(frame.bounds)
        x, y, width, height = map(round, region)
        covered[y : y + height, x : x + width] = True
    assert covered.all()


def test_looking_back_tells_the_target_from_what_was_beside_it():
    frame = Frame(scene(HOME, BESIDE, kinds=["face", "cat"]))
    memory = Memory(frame, HOME, Model(preset_config("kcf"), frame, HOME), 0)
    own, cat = (
        memory.look_back(GRID.look(Frame(scene(HOME, kinds=[kind])), HOME))
        for kind in ("face", "cat")
    )
    assert own.best_shape > 0.9 > 0.5 > cat.best_shape
    assert cat.shape_not_beside < -0.7 < -0.5 < own.shape_not_beside
    assert cat.colours_not_beside < own.colours_not_beside - 0.5


def test_the_spots_of_a_frame_start_with_the_targets_colours():
    far = Box(900, 500, 48, 56)
    places = spots(Frame(scene(far, size=(1280, 720))), GRID.look(Frame(scene(HOME)), HOME), HOME)
    assert places[0].distance(far) < far.side / 2


def colours(image, box=HOME):
    return Colours.of_boxes(Frame(image), [box])


def test_likeness_outlasts_a_change_of_exposure():
    identity = Identity(colours(scene(HOME)))
    dim, cat = np.uint8(scene(HOME) * 0.6), scene(HOME, kinds=["cat"])
    same, other = (identity.likenesses(colours(image)).item() for image in (dim, cat))
    assert same > 2.5 and other < 1.5


def test_a_full_identity_keeps_the_first_view():
    identity = first = Identity(colours(scene(HOME)))
    for shift in range(30):
        identity = identity.with_view(*colours(scene(HOME), HOME.moved(shift, 0)))
    assert len(identity.views) == RULES.views and identity.views[0] is first.views[0]


def test_the_weights_belong_to_the_evidence_and_the_rules_stay_few():
    assert set(WEIGHTS) <= set(EVIDENCE) and set(FIRST_USUAL) <= set(HABITUAL)
    assert len(dataclasses.fields(RULES)) <= 25
