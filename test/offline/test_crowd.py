"""The crowd protocol: its files, its scores, and a floor on real footage."""

import numpy as np
import pytest
from footage_support import write_crowd

from kcf_ros import PRESETS, Box
from kcf_ros.footage.crowd import open_crowds
from kcf_ros.offline import crowd as protocol
from kcf_ros.offline.crowd import Schedule, first_sightings, play_crowd
from kcf_ros.offline.identity import identity_f1
from kcf_ros.offline.runs import Contender
from support import HOME

LEFT, RIGHT = Box(0, 0, 10, 10), Box(50, 0, 10, 10)


def labels(*rows):
    """Make labels from frame, id, box and visible share."""
    fields = [("frame", int), ("id", int), ("box", float, 4), ("visible", float)]
    return np.array([*rows], fields)


@pytest.fixture
def folder(tmp_path):
    return write_crowd(tmp_path / "mall", 3)


@pytest.mark.parametrize("is_video", [False, True])
def test_images_or_a_video_with_zero_based_rows(tmp_path, is_video):
    folder = write_crowd(tmp_path / "mall", 3, is_video)
    for (crowd,) in map(open_crowds, (tmp_path, folder)):
        assert (crowd.name, crowd.footage.rate, len([*crowd.footage.frames()])) == ("mall", 10, 3)
        for rows in (crowd.people, crowd.detections):
            assert rows["frame"].tolist() == [0, 0, 1, 1, 2, 2] and Box(*rows["box"][0]) == HOME


def test_which_rows_are_scored(folder):
    (folder / "gt/gt.txt").write_bytes(
        b"\xef\xbb\xbf1,1,1,1,9,9,1,1,0.25\r\n"
        b"1,2,1,1,9,9,0,1,1\r\n"  # not to be scored
        b"1,3,1,1,9,9,0,7,1\r\n"  # a static person
        b"1,4,1,1,9,9,1,3,1\r\n"  # a car
        b"1,5,1,1,9,9,1,4.5,7.1,0\r\n"  # MOT15's, with world coordinates
    )
    (crowd,) = open_crowds(folder)
    assert crowd.people[["id", "visible"]].tolist() == [(1, 0.25), (5, 1)]
    assert crowd.distractors["id"].tolist() == [3]


@pytest.mark.parametrize(
    ("name", "stated", "ids"),
    [("MOT20-01", "", [2]), ("mall", "MOT20-01", [2]), ("MOT17-02", "MOT17-02", [])],
)
def test_a_vehicle_without_a_motor_is_a_distractor_in_mot20(folder, name, stated, ids):
    (folder / "gt/gt.txt").write_text("1,1,1,1,9,9,1,1,1\n1,2,1,1,9,9,0,6,1\n")
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nname={stated}\nframeRate=25\n")
    (crowd,) = open_crowds(folder.rename(folder.with_name(name)))
    assert crowd.distractors["id"].tolist() == ids


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("gt/gt.txt", "1,1,1,1,9,9", "gt.txt:1: expected frame,id"),
        ("gt/gt.txt", "1,1,1,1,9,9,1,7,", "found 8"),
        ("gt/gt.txt", "0,1,1,1,9,9,1", "frames count from 1"),
        ("gt/gt.txt", "1.5,1,1,1,9,9,1", "whole numbers"),
        ("gt/gt.txt", "1,1,1,1,9,9,0", "no row is a pedestrian"),
        ("gt/gt.txt", "1,1,1,1,9,9,1\n1,1,5,5,9,9,1", "frame 1 has id 1 twice"),
        ("gt/gt.txt", "2,1,1,1,0,9,1", "in frame 2, the box of id 1"),
        ("det/det.txt", "1,-1,1,1,9,nan,1", "det.txt:1: values must be finite"),
        ("det/det.txt", "4,-1,1,1,9,9,1", "names frame 4, but there are 3"),
        ("seqinfo.ini", "[Sequence]\nframeRate=0", "seqinfo.ini: frameRate"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(folder, name, text, cause):
    (folder / name).write_text(text)
    with pytest.raises(ValueError, match=cause):
        open_crowds(folder)


def test_when_detections_arrive():
    assert Schedule().arrivals(30, 30) == {6: [0], 16: [10], 26: [20]}
    assert Schedule(phase=0.5).arrivals(20, 30) == {11: [5], 21: [15]}
    assert Schedule(rate=30, delay=0).arrivals(2, 10)[1] == [0], "once, and never before its frame"


def test_those_who_stay_longest_are_picked_once_they_show():
    people = labels(
        *((frame, id, LEFT, frame / 2) for id in range(14) for frame in range(3 + id)),
        *((frame, 99, LEFT, 0.5) for frame in range(50)),
    )
    picks = [(pick["frame"], pick["id"]) for pick in first_sightings(people)]
    assert picks == [(2, id) for id in range(13, 1, -1)]


def test_following_scores_by_hand():
    people = labels(*((frame, 1, LEFT, 0.2 if frame == 5 else 1) for frame in range(1, 7)))
    boxes = [
        RIGHT,  # before the pick
        LEFT,  # held
        LEFT.moved(7, 0),  # IoU 0.18: neither
        RIGHT,  # wrong
        None,
        None,  # hidden, so not expected
        LEFT.moved(5, 0),  # IoU 0.33: held
        LEFT,  # wrong: the person has left
        None,
    ]
    answers = [{"a": box} if box else {} for box in boxes]
    assert protocol._score_following(answers, people[0], people) == (2 / 5, 2 / 8)


def test_a_peer_follows_with_the_first_track_on_the_person():
    everyone = [{"a": LEFT}, {"b": LEFT, "a": RIGHT}, {"b": RIGHT, "c": LEFT}]
    people = labels((1, 1, LEFT, 1))
    assert protocol._one_of(everyone, people[0], people) == [{}, {"b": LEFT}, {"b": RIGHT}]


def test_a_peer_is_not_given_a_stranger_in_front_or_on_the_old_place():
    everyone = [{}, {"front": RIGHT}, {"stranger": LEFT}, {"stranger": LEFT, "own": RIGHT}]
    people = labels((0, 1, LEFT, 1), (1, 1, RIGHT, 0.1), (2, 1, RIGHT, 1), (3, 1, RIGHT, 1))
    assert protocol._one_of(everyone, people[0], people) == [{}, {}, {}, {"own": RIGHT}]


def test_idf1_by_hand():
    people = labels(*((frame, 1, LEFT, 1) for frame in range(4)))
    answers = [{"a": LEFT, "x": RIGHT}] * 3 + [{"b": LEFT}]
    assert identity_f1(answers, people, labels()) == 2 * 3 / (7 + 4)
    dummy = labels(*((frame, 2, RIGHT, 1) for frame in range(4)))
    assert identity_f1(answers, people, dummy) == 2 * 3 / (4 + 4)
    assert identity_f1([{}] * 4, people, dummy) == 0


@pytest.mark.parametrize("seed", range(5))
def test_idf1_agrees_with_motmetrics(seed):
    motmetrics = pytest.importorskip("motmetrics", reason="motmetrics is not installed")
    random, rows, answers = np.random.default_rng(seed), [], []
    accumulator, names = motmetrics.MOTAccumulator(auto_id=True), np.arange(6)
    for frame in range(40):
        if frame % 9 == 8:
            names = random.permutation(8)[:6]
        # So close together that a box may match two people.
        truth = {id: Box(id * 5 + frame, 0, 20, 40) for id in range(6) if random.random() < 0.9}
        boxes = {
            int(names[id]): Box(id * 5 + frame, 0, 20, 40).moved(*random.normal(0, 4, 2))
            for id in range(6)
            if random.random() < 0.8
        }
        rows += [(frame, id, box, 1) for id, box in truth.items()]
        answers.append({str(id): box for id, box in boxes.items()})
        # Not its `iou_matrix`, which fails on NumPy 2.
        pairs = np.array([*truth.values()])[:, None], np.array([*boxes.values()])[None]
        distances = 1 - motmetrics.distances.boxiou(*pairs)
        accumulator.update([*truth], [*boxes], np.where(distances > 0.5, np.nan, distances))
    expected = motmetrics.metrics.create().compute(accumulator, metrics=["idf1"])["idf1"].item()
    assert 0.1 < expected < 0.9
    assert identity_f1(answers, labels(*rows), labels()) == pytest.approx(expected)


def test_accuracy_on_a_real_crowd(crowds):
    scores = play_crowd(crowds("TUD-Campus"), Contender("kcf", PRESETS["kcf"]))
    assert scores["idf1"] > 0.5 and scores["held"] > 0.7 and scores["wrong"] < 0.06
