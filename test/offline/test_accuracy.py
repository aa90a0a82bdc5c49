"""Accuracy must not drop. The floors lie a little below what is measured; no times are taken."""

import pytest

from kcf_ros import PRESETS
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
