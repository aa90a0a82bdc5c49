"""Accuracy must not drop. The floors lie a little below what is measured; no times are taken."""

import dataclasses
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
# One episode that is won or lost must not decide a test, so events are played on more.
MANY = (*NAMES, "Bolt2", "Car4", "Dog1", "FaceOcc1", "Girl", "tir_horse", "vot_ball", "vot_bicycle")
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


def test_loss_and_fusion_on_real_footage(sequences):
    footage = [*map(sequences, MANY)]
    (late,) = scores("kcf", footage, "late-detector")
    # A phantom lasts for its whole episode, so with few episodes a single one would decide.
    later = [each.part(start, 1) for each in footage for start in (1 / 3, 2 / 3)]
    later = [dataclasses.replace(each, name=str(index)) for index, each in enumerate(later)]
    (cover,) = scores("kcf", footage + later, "cover")
    assert cover["episodes"] >= 60
    assert cover["dropout"] < 0.03 and cover["phantom"] < 0.1 and cover["recovery"] > 0.7
    assert late["auc"] > 0.72


def test_passers_on_real_footage(sequences):
    (passer,) = scores("kcf", [*map(sequences, sorted(MANY))], "passer")
    assert passer["phantom"] < 0.1 and passer["wrong"] < 0.05 and passer["held_at_end"] > 0.8


def test_a_roll_on_real_footage(sequences):
    (roll,) = scores("kcf", [*map(sequences, MANY)], "roll")
    assert roll["held_at_end"] > 0.8


def test_a_switch_to_infrared_on_real_footage(sequences):
    held = []
    for sequence in map(sequences, NAMES):
        frames = list(itertools.islice(sequence.frames(), 60))
        dark = [np.uint8(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) * 0.7) for image in frames]
        glare = [cv2.convertScaleAbs(image, alpha=4, beta=120) for image in frames[40:43]]
        for before, after in ((frames, dark), (dark, frames)):
            tracker = Tracker()
            tracker.init(before[0], sequence.labels[0])
            last = [*map(tracker.update, before[1:40] + glare + after[43:58])][-1]
            is_on = last.box.iou(Box(*sequence.labels[57])) > 0.3
            held.append(is_on and last.state is State.TRACKING)
    assert np.mean(held) > 0.8


DISAPPEARANCES = [
    ("tld_pedestrian2", 0, range(35, 38), range(39, 45)),
    ("tld_pedestrian2", 50, range(103, 161), range(163, 170)),
    ("uav_person12_2", 170, range(215, 227), range(228, 240)),
    # Labelled absent from 1014 to 1283, but part of it shows again from about 1165.
    ("tld_panda", 900, range(1020, 1160), range(1284, 1330)),
]


def test_real_disappearances_are_reported_and_recovered(sequences):
    phantoms, recoveries = [], []
    for name, start, hidden, back in DISAPPEARANCES:
        sequence = sequences(name)
        frames = dict(itertools.islice(enumerate(sequence.frames()), start, back.stop))
        for preset, first in itertools.product(TUNED, range(start, start + 15, 5)):
            tracker = Tracker(preset)
            tracker.init(frames[first], sequence.labels[first], first / sequence.rate)
            results = {
                index: tracker.update(frames[index], index / sequence.rate)
                for index in range(first + 1, back.stop)
            }
            phantoms.append(np.mean([results[index].state is not State.LOST for index in hidden]))
            recoveries.append(
                any(
                    results[index].state is State.TRACKING
                    and results[index].box.iou(Box(*sequence.labels[index])) > 0.4
                    for index in back
                )
            )
    assert np.mean(phantoms) < 0.1 and np.mean(recoveries) > 0.8


def test_an_upright_walkers_box_does_not_swell_from_a_false_turn(sequences):
    swellings = []
    for sequence in map(sequences, ("Basketball", "Crossing", "David3", "Human8", "Jogging-2")):
        tracker, frames = Tracker(), itertools.islice(sequence.frames(), 250)
        first = tracker.init(next(frames), sequence.labels[0]).box
        swellings += [
            first.turned(each.angle).area / first.area for each in map(tracker.update, frames)
        ]
    assert np.mean(swellings) < 1.05
