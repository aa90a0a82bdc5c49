"""Each public dataset in its own layout, in miniature. A frame's shade is its number."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kcf_ros.footage.labels import read_vot_labels
from kcf_ros.footage.layouts import list_dataset
from kcf_ros.footage.sequence import open_dataset, open_footage, open_sequence

BOX = "3,4,8,9\n"


def write(folder, count=0, images="", **files):
    (folder / images).mkdir(parents=True, exist_ok=True)
    for number in range(1, count + 1):
        image = np.full((24, 24), number % 256, np.uint8)
        cv2.imwrite(str(folder / images / f"{number:08}.png"), image)
    for name, text in files.items():
        (folder / name.replace("__", ".")).write_text(text)
    return folder


def hidden(sequence):
    return np.flatnonzero(np.isnan(sequence.labels[:, 0])).tolist()


def shades(sequence):
    return [int(image[0, 0]) for image in sequence.frames()]


def test_lasot_hides_flagged_frames_that_have_a_box(tmp_path):
    flags = {"full_occlusion__txt": "0,1,0,0", "out_of_view__txt": "0,0,0,1\n"}
    for name in ("cat/cat-1", "cat/cat-10", "dog/dog-2"):
        write(tmp_path / name, 4, "img", groundtruth__txt=BOX * 4, nlp__txt="a cat", **flags)
    dataset = open_dataset(tmp_path)
    assert [each.name for each in dataset] == ["cat-1", "cat-10", "dog-2"]
    assert hidden(dataset[0]) == hidden(open_sequence(str(tmp_path / "cat/cat-1/img"))) == [1, 3]
    assert dataset[0].first_label() == (0, (2, 3, 8, 9))


@pytest.mark.parametrize(("flags", "cause"), [("0,1", "2 flags, but 3"), ("0,2,0", "0 to 1")])
def test_bad_flags_are_named(tmp_path, flags, cause):
    write(tmp_path, 3, groundtruth__txt=BOX * 3, out_of_view__txt=flags)
    with pytest.raises(ValueError, match=rf"out_of_view\.txt.*{cause}"):
        open_dataset(tmp_path)


def test_got10k_is_scored_where_visible_and_its_test_split_is_only_tracked(tmp_path):
    flags = {"absence__label": "0\n1\n0\n0\n", "cover__label": "8\n1\n0\n1\n"}
    write(tmp_path / "val/GOT-10k_Val_000001", 4, groundtruth__txt=BOX * 4, **flags)
    (sequence,) = open_dataset(tmp_path / "val")
    assert (hidden(sequence), sequence.rate) == ([1, 2], 10)
    test = write(tmp_path / "test/GOT-10k_Test_000001", 3, groundtruth__txt=BOX)
    assert shades(open_sequence(str(test))) == [1, 2, 3]
    with pytest.raises(ValueError, match="withheld"):
        open_dataset(tmp_path / "test")
    write(tmp_path / "train/GOT-10k_Train_000001", 4, groundtruth__txt=BOX * 4)
    names, notes = [each.name for each in open_dataset(tmp_path)], []
    assert names == ["GOT-10k_Train_000001", "GOT-10k_Val_000001"]
    list_dataset(tmp_path, notes.append)
    assert notes == [f"{tmp_path}/test is left out: GOT-10k's test labels are withheld"]


@pytest.mark.parametrize(("group", "rate"), [("UAV123", 30), ("UAV123_10fps", 10)])
def test_uav123_cuts_a_folder_into_its_parts(tmp_path, group, rate):
    frames = tmp_path / "data_seq" / group
    for name, count in (("bird1", 7), ("car1", 2), ("car1_s", 1)):
        write(frames / name, count)
    labels = {"bird1_1": BOX * 2, "bird1_2": BOX + "NaN,NaN,NaN,NaN\n" + BOX}
    labels |= {"car1": BOX * 2, "car1_s": BOX}
    write(tmp_path / "anno" / group, images="att", **{f"{k}__txt": v for k, v in labels.items()})
    with pytest.raises(ValueError, match=r"configSeqs\.m must say"):
        open_dataset(tmp_path)
    row = "struct('name','{}','path','D:\\bird1\\','startFrame',{},'endFrame',{},'nz',6),...\n"
    parts = ("bird1_1", 1, 2), ("bird1_2", 13, 21), ("bird1_2", 5, 7)
    write(tmp_path, configSeqs__m="".join(row.format(*part) for part in parts))
    for root in (tmp_path, frames, tmp_path / "anno" / group):
        found = {each.name: shades(each) for each in open_dataset(root)}
        assert found == {"bird1_1": [1, 2], "bird1_2": [5, 6, 7], "car1": [1, 2], "car1_s": [1]}
    part = open_sequence(str(frames / "bird1"), target=2)
    assert (shades(part), hidden(part), part.rate) == ([5, 6, 7], [1], rate)


def test_vot_counts_from_zero_and_states_its_rate(tmp_path):
    lines = BOX + "0\n" + "3,4,11,4,11,13,3,13\n" + "m3,4,4,3,5,2,2,1\n" + "m0,0,0,0,0\n"
    folder = write(tmp_path / "sequences/ball", 5, "color", groundtruth__txt=lines)
    write(folder, sequence="channels.color=color/%08d.png\nfps=25\n")
    (sequence,) = open_dataset(tmp_path)
    assert sequence.labels[[0, 2, 3]].tolist() == [[3, 4, 8, 9], [3, 4, 8, 9], [4, 5, 2, 2]]
    assert (hidden(sequence), sequence.rate, open_footage(str(folder)).rate) == ([1, 4], 25, 25)


def test_vot_s_frames_are_where_its_channels_say(tmp_path):
    folder = write(tmp_path / "car", 2, "ir", groundtruth__txt=BOX * 2)
    write(folder, sequence="channels.ir=ir/%08d.png\nfps=20\n")
    for sequence in (*open_dataset(tmp_path), open_sequence(str(folder / "ir"))):
        assert (shades(sequence), sequence.rate) == ([1, 2], 20)
        assert sequence.first_label() == (0, (3, 4, 8, 9))
    write(folder, 2, "color", sequence="channels.ir=ir/%08d.png\nchannels.color=color/%08d.png")
    assert open_sequence(str(folder)).files[0].parent.name == "color"


@given(arrays(np.uint8, (4, 5), elements=st.integers(0, 1)).filter(np.any))
def test_a_mask_gives_the_box_around_its_pixels(tmp_path, mask):
    edges = np.flatnonzero(np.diff([0, *mask.ravel().tolist(), 2]))
    write(tmp_path, mask__txt="m0,0,5,4," + ",".join(map(str, np.diff([0, *edges]))))
    assert read_vot_labels(tmp_path / "mask.txt").tolist() == [list(cv2.boundingRect(mask))]


@pytest.mark.parametrize(
    ("name", "frames", "labels", "first"),
    [("David", 770, 471, 300), ("Football1", 81, 74, 1), ("David", 471, 471, 1)],
)
def test_otb_is_trimmed_to_its_labels_unless_it_was(tmp_path, name, frames, labels, first):
    write(tmp_path / name, frames, "img", groundtruth_rect__txt=BOX * labels)
    (sequence,) = open_dataset(tmp_path)
    assert shades(sequence) == [number % 256 for number in range(first, first + labels)]


def test_two_sequences_of_one_name_stay_apart(tmp_path):
    for year in ("2018", "2019"):
        write(tmp_path / year / "ball", 1, groundtruth__txt=BOX)
    assert [each.name for each in list_dataset(tmp_path)] == ["2018/ball", "2019/ball"]


def test_bench_names_what_it_leaves_out_and_reads_only_what_it_runs(tmp_path):
    for name, labels in (("good", BOX * 2), ("bad", "what"), ("empty", "")):
        write(tmp_path / name, 2, groundtruth__txt=labels)
    command = [sys.executable, "-m", "kcf_ros.entry", "kcf", "bench", str(tmp_path), "--peers"]
    options = ["--preset", "kcf", "--sequence", "good"]
    done = subprocess.run(command + options, capture_output=True, text=True)
    assert done.returncode == 0 and "empty is left out" in done.stderr
