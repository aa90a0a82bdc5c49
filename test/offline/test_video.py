import os
import struct
from pathlib import Path

import numpy as np
import pytest
from footage_support import write_video

from kcf_ros.footage.output import check_outputs
from kcf_ros.footage.sequence import open_footage

LATIN_1 = os.fsdecode(b"caf\xe9.mp4")


def frames(path):
    return list(open_footage(str(path)).frames())


@pytest.mark.parametrize("is_padded", [False, True])
@pytest.mark.parametrize("suffix", [".avi", ".mkv"])
def test_a_video_that_is_cut_short_says_where_it_ends(tmp_path, suffix, is_padded):
    path = write_video(tmp_path / f"clip{suffix}", 40)
    assert len(frames(path)) == 40
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data) * is_padded, b"\0"))
    images = []
    with pytest.raises(ValueError, match="cut short") as refusal:
        for image in open_footage(str(path)).frames():
            images.append(image)
    assert f"after frame {len(images)} of 40" in str(refusal.value)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_video_with_a_hole_is_an_error(tmp_path, suffix):
    path = write_video(tmp_path / f"clip{suffix}", 40)
    data = bytearray(path.read_bytes())
    third = len(data) // 3
    data[third : 2 * third] = bytes(third)
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"damaged; it ends after frame \d+ of 40"):
        frames(path)


def test_a_whole_video_that_claims_too_many_frames_is_read(tmp_path):
    path = write_video(tmp_path / "clip.mkv", 10)
    data = bytearray(path.read_bytes())
    duration = data.index(b"\x44\x89\x88") + 3
    data[duration : duration + 8] = struct.pack(">d", 2000)  # as if its sound lasted for 2 s
    path.write_bytes(data)
    assert open_footage(str(path)).length == 60 and len(frames(path)) == 10


@pytest.mark.parametrize(("turns", "cosine", "sine"), [(1, 0, 1), (2, -1, 0), (3, 0, -1)])
def test_a_rotation_tag_turns_the_picture_clockwise(tmp_path, turns, cosine, sine):
    path = write_video(tmp_path / "phone.mp4", 1)
    (stored,) = frames(path)
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(
        ">5i", *(v << 16 for v in (cosine, sine, 0, -sine, cosine))
    )
    path.write_bytes(data)
    np.testing.assert_array_equal(frames(path)[0], np.rot90(stored, -turns))


@pytest.mark.parametrize(
    "name", ["2027-01-03T12:30:00.mp4", "50%d.mp4", "café.mp4", "a" * 250 + ".mp4"]
)
def test_odd_names_are_written_and_read(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    assert len(frames(write_video(Path(name), 2))) == 2 and os.listdir() == [name]


def test_a_name_that_is_not_utf_8_is_refused(tmp_path):
    path = write_video(tmp_path / "clip.mp4", 2).rename(tmp_path / LATIN_1)
    with pytest.raises(ValueError, match="UTF-8; rename it"):
        frames(path)


def test_a_pipe_is_refused_rather_than_read_in_part(tmp_path):
    os.mkfifo(tmp_path / "clip.mkv")
    with pytest.raises(ValueError, match="is a pipe"):
        frames(tmp_path / "clip.mkv")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_not_replaced(tmp_path):
    (tmp_path / "kept.mp4").touch(0o444)
    with pytest.raises(ValueError, match="read-only"):
        check_outputs([tmp_path / "kept.mp4"], [])
