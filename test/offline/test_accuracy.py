"""Accuracy must not drop. The floors lie a little below what is measured; no times are taken."""

import itertools

import cv2
import numpy as np
import pytest

from kcf_ros import PRESETS, Box, State, Tracker
from kcf_ros.core.settings.presets import TUNED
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


@pytest.mark.parametrize(("preset", "least"), [("kcf", 0.95), ("robust", 0.95), ("fast", 0.9)])
def test_nothing_drifts_on_a_still_picture(preset, least, sequences):
    (still,) = scores(preset, [*map(sequences, ("David3", "Lemming"))], "still")
    assert still["iou_at_end"] > least


@pytest.mark.parametrize("preset", ["kcf", "robust"])
def test_loss_and_fusion_on_real_footage(preset, sequences):
    cover, late = scores(preset, [*map(sequences, NAMES)], "cover", "late-detector")
    assert cover["dropout"] < 0.03 and cover["phantom"] < 0.1 and cover["recovery"] > 0.7
    assert late["auc"] > 0.72


LOOK_ALIKES = pytest.param(
    NAMES[1:5],
    marks=pytest.mark.xfail(
        reason="BlurBody's man is dressed like Crossing's walker, and takes the box", strict=True
    ),
)


@pytest.mark.parametrize("preset", ["kcf", "robust"])
@pytest.mark.parametrize("names", [NAMES, LOOK_ALIKES])
def test_a_passer_on_real_footage(preset, names, sequences):
    (passer,) = scores(preset, [*map(sequences, names)], "passer")
    assert passer["phantom"] < 0.1 and passer["wrong"] < 0.03 and passer["held_at_end"] > 0.85


@pytest.mark.parametrize("name", NAMES)
def test_a_switch_to_infrared_on_real_footage(sequences, name):
    sequence = sequences(name)
    frames = list(itertools.islice(sequence.frames(), 60))
    dark = [np.uint8(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * 0.7) for image in frames]
    glare = [cv2.convertScaleAbs(image, alpha=4, beta=120) for image in frames[40:43]]
    for before, after in ((frames, dark), (dark, frames)):
        tracker = Tracker()
        tracker.init(before[0], sequence.labels[0])
        last = [*map(tracker.update, before[1:40] + glare + after[43:58])][-1]
        assert last.state is State.TRACKING and last.box.iou(Box(*sequence.labels[57])) > 0.3


@pytest.mark.parametrize("preset", TUNED)
@pytest.mark.parametrize(
    ("name", "start", "hidden", "back"),
    [
        ("tld_pedestrian2", 0, range(35, 38), range(39, 45)),
        ("tld_pedestrian2", 50, range(103, 161), range(163, 170)),
        ("uav_person12_2", 170, range(215, 227), range(228, 240)),
        # Labelled absent from 1014 to 1283, but part of it shows again from about 1165.
        ("tld_panda", 900, range(1020, 1160), range(1284, 1330)),
    ],
)
def test_a_real_disappearance_is_reported_and_recovered(
    sequences, preset, name, start, hidden, back
):
    sequence = sequences(name)
    frames = dict(itertools.islice(enumerate(sequence.frames()), start, back.stop))
    for first in range(start, start + 15, 3):
        tracker = Tracker(preset)
        tracker.init(frames[first], sequence.labels[first], first / sequence.rate)
        results = {
            index: tracker.update(frames[index], index / sequence.rate)
            for index in range(first + 1, back.stop)
        }
        assert not [index for index in hidden if results[index].state is not State.LOST], first
        assert any(
            results[index].state is State.TRACKING
            and results[index].box.iou(Box(*sequence.labels[index])) > 0.4
            for index in back
        ), first
