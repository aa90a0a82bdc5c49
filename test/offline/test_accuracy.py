"""Accuracy must not drop. The floors lie a little below what is measured; no times are taken."""

import itertools

import pytest

from kcf_ros import PRESETS, Box, State, Tracker
from kcf_ros.core.presets import TUNED
from kcf_ros.footage.scene import builtin_scene
from kcf_ros.offline.bench import benchmark
from kcf_ros.offline.runs import Contender

NAMES = ("Basketball", "BlurBody", "CarScale", "Crossing", "David3", "Deer", "Human8", "Surfer")
AUC_FLOORS = {"kcf": 0.68, "fast": 0.67, "robust": 0.72}


def scores(preset, footage, *protocols):
    report = benchmark(footage, [Contender(preset, PRESETS[preset])], protocols, is_timed=False)
    return [report["protocols"][protocol][preset] for protocol in protocols]


@pytest.mark.parametrize("preset", TUNED)
def test_the_built_in_scene(preset):
    (one_pass,) = scores(preset, [builtin_scene()], "ope")
    assert one_pass["auc"] > 0.75


@pytest.mark.parametrize("preset", TUNED)
def test_auc_on_real_footage(preset, sequences):
    (one_pass,) = scores(preset, [*map(sequences, NAMES)], "ope")
    assert one_pass["auc"] > AUC_FLOORS[preset]


@pytest.mark.parametrize("preset", ["kcf", "robust"])
def test_loss_and_fusion_on_real_footage(preset, sequences):
    cover, late = scores(preset, [*map(sequences, NAMES)], "cover", "late-detector")
    assert cover["dropout"] < 0.03 and cover["phantom"] < 0.1 and cover["recovery"] > 0.7
    assert late["auc"] > 0.72


def around_a_gap(sequence, back):
    tracker, frames = Tracker(), sequence.frames()
    tracker.init(next(frames), sequence.labels[0])
    return [None, *map(tracker.update, itertools.islice(frames, back + 20))]


@pytest.mark.parametrize(
    ("name", "gone", "back"), [("tld_pedestrian2", 97, 163), ("uav_person12_2", 213, 228)]
)
def test_a_real_disappearance_is_reported(sequences, name, gone, back):
    results = around_a_gap(sequences(name), back)
    assert all(result.state is State.LOST for result in results[gone + 10 : back - 2])


def test_a_pedestrian_who_left_the_view_is_found_again(sequences):
    sequence = sequences("tld_pedestrian2")
    last = around_a_gap(sequence, 163)[-1]
    assert last.state is State.TRACKING and last.box.iou(Box(*sequence.labels[183])) > 0.4
