"""Bags as a crash or a power loss leaves them."""

import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rosbags", reason="replay needs the `bags` extra")
from bag_support import Recorder, write_mcap
from rosbags import rosbag2

from kcf_ros.footage.bag import open_bag
from kcf_ros.footage.sequence import open_footage
from support import scene, walk

PICK = "--box=100,80,48,56"
FRAME_BYTES = 320 * 240 * 3


def record(path, frames=range(12), **options):
    boxes = walk(max(frames) + 1)
    with Recorder(path, **options) as bag:
        for index in frames:
            bag.image(100 + index / 30, scene(boxes[index]))
    return path / f"{path.name}.mcap"


def cut(file, size, is_padded=False):
    data = file.read_bytes()
    file.write_bytes(data[:size].ljust(len(data) * is_padded, b"\0"))


def replay_cut(kcf, source, output, cause="is cut short"):
    with pytest.raises(ValueError, match=cause) as error:
        kcf("replay", source, PICK, "-o", output)
    rows = [*csv.DictReader(output.read_text().splitlines())]
    assert f"frame {len(rows) + 1}," in str(error.value) and rows[-1]["stamp"] in str(error.value)
    return rows


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("source", ["file", "folder", "folder without metadata"])
def test_every_whole_frame_before_the_cut_is_replayed(tmp_path, kcf, source, is_padded):
    file = record(tmp_path / "run")
    whole = kcf("replay", file, PICK)
    cut(file, round(8.5 * FRAME_BYTES), is_padded)  # This is inside the second chunk.
    if source == "folder without metadata":
        file.with_name("metadata.yaml").unlink()
    assert replay_cut(kcf, file if source == "file" else file.parent, tmp_path / "o") == whole[:7]


@pytest.mark.parametrize("compression", ["MESSAGE", "STORAGE"])
def test_a_compressed_bag_is_replayed_up_to_the_cut(tmp_path, kcf, compression):
    file = record(tmp_path / "run", compression=compression)
    whole = kcf("replay", file, PICK)
    cut(file, round(file.stat().st_size * 0.75))
    rows = replay_cut(kcf, file.parent, tmp_path / "o")
    assert 6 <= len(rows) < len(whole) and rows == whole[: len(rows)]


@pytest.mark.parametrize("last_size", [0, 5, 40, round(2.5 * FRAME_BYTES), None])
def test_the_parts_of_a_split_bag_play_in_order(tmp_path, kcf, last_size):
    folder = tmp_path / "split"
    folder.mkdir()
    for number, frames in ((9, range(4)), (10, range(4, 8))):
        last = shutil.move(
            record(tmp_path / "abc"[number - 9], frames), folder / f"run_{number}.mcap"
        )
    cut(last, last_size)
    cause = "has no metadata.yaml" if last_size is None else "run_10.mcap is cut short"
    rows = replay_cut(kcf, folder, tmp_path / "o", cause)
    count = 8 if last_size is None else 4 + last_size // FRAME_BYTES
    assert rows == kcf("replay", record(tmp_path / "whole", range(count)), PICK)


@pytest.mark.parametrize("is_chunked", [True, False])
def test_a_cut_at_any_byte_gives_only_whole_messages(tmp_path, is_chunked):
    with Recorder(tmp_path / "run") as bag:
        for index in range(1, 4):
            bag.image(index, np.full((4, 4, 3), index, np.uint8))
    with rosbag2.Reader(bag.path) as reader:
        messages = [(time, data) for _, time, data in reader.messages()]
    file = write_mcap(tmp_path / "a.mcap", messages, is_chunked=is_chunked)
    data = file.read_bytes()
    ends = [data.index(cdr) + len(cdr) for _, cdr in messages]
    for size in [*range(0, ends[0], 7), *range(ends[0], len(data))]:
        file.write_bytes(data[:size])
        if not (count := sum(end <= size for end in ends)):
            with pytest.raises(ValueError, match="holds no whole message"), open_bag(file):
                pass
            continue
        with open_bag(file) as bag:
            pixels = [each.message.data.tolist() for each in bag.read(bag.topics)]
            assert pixels == [[index + 1] * 48 for index in range(count)] and bag.damage


def test_a_hole_before_the_cut_does_not_cost_the_frames_before_it(tmp_path, kcf):
    file = record(tmp_path / "run")
    whole, data = kcf("replay", file, PICK), bytearray(file.read_bytes())
    place = data.index(b"bgr8", round(6.5 * FRAME_BYTES)) - 30
    data[place : place + 4096] = bytes(4096)
    file.write_bytes(data[: 10 * FRAME_BYTES])
    assert replay_cut(kcf, file, tmp_path / "o")[:6] == whole[:6]


def test_a_closed_bag_is_replayed_up_to_its_damage(tmp_path, kcf):
    file = record(tmp_path / "run", compression="STORAGE")
    whole, data = kcf("replay", file, PICK), bytearray(file.read_bytes())
    place = len(data) * 2 // 3
    data[place : place + 50_000] = bytes(50_000)
    file.write_bytes(data)
    assert replay_cut(kcf, file, tmp_path / "o", "is damaged") == whole[:4]


def test_the_command_writes_every_output_and_fails(tmp_path):
    cut(record(tmp_path / "run"), round(6.5 * FRAME_BYTES))
    command = [sys.executable, "-m", "kcf_ros.entry", "kcf", "replay", "run", PICK]
    outputs = ["-o=o.csv", "--events=e.txt", "--video=v.mp4", "--plot=p.svg"]
    done = subprocess.run(command + outputs, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.splitlines()[-1] == (
        "error: run/run.mcap is cut short; the outputs end with frame 6, 0.17 s into the bag, "
        "at stamp 100.166666667"
    )
    assert (tmp_path / "o.csv").read_text().count("TRACKING") == 5
    assert "picked" in (tmp_path / "e.txt").read_text()
    assert "run (cut short)" in (tmp_path / "p.svg").read_text()
    assert len([*open_footage(str(tmp_path / "v.mp4")).frames()]) == 6
