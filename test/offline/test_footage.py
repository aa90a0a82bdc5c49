import io
import struct
import zlib

import cv2
import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcf_ros.footage.labels import read_labels
from kcf_ros.footage.output import video_file
from kcf_ros.footage.sequence import open_dataset, open_sequence


def read(folder, data):
    (folder / "labels.txt").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_labels(folder / "labels.txt")


def write_frames(folder, numbers):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        cv2.imwrite(str(folder / f"frame{number}.png"), np.full((8, 8), number, np.uint8))


@given(
    st.lists(
        st.one_of(st.none(), st.tuples(*[st.integers(1, 4000).map(lambda n: n / 4)] * 4)),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from([",", ", ", "\t", " ", "  ", ";"]),
    st.sampled_from(["\n", "\r\n", "\n\n", " \n", "\r", ",\n"]),
    st.sampled_from(["", "\ufeff", "x,y,w,h\n", "# boxes\n"]),
)
def test_labels_read_the_same_however_they_are_saved(tmp_path, rows, separator, ending, start):
    text = start + "".join(separator.join(map(str, row or ["NaN"] * 4)) + ending for row in rows)
    expected = np.array([row or [np.nan] * 4 for row in rows]) - (1, 1, 0, 0)
    np.testing.assert_array_equal(read(tmp_path, text), expected)


@given(st.one_of(st.binary(max_size=60), st.text("0123456789,.;-e \t\nNa", max_size=60)))
def test_any_file_gives_boxes_or_a_message_that_names_it(tmp_path, data):
    try:
        labels = read(tmp_path, data)
    except ValueError as error:
        assert "labels.txt" in str(error)
    else:
        assert labels.shape[1] == 4 and not (labels[:, 2:] <= 0).any()


def test_polygons_and_absent_targets(tmp_path):
    labels = read(tmp_path, "11,1,21,11,11,31,1,21\n0,0,0,0\nnan\n")
    assert labels[0].tolist() == [0, 0, 20, 30] and np.isnan(labels[1:]).all()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1,2,3", "found 3 values"),
        ("1,2,x,4", "only numbers"),
        ("1,5;2,5;3,5;4,5", "decimals"),
        ("1,5;2,5", "decimals"),
        ("1,nan,3,4", "all finite"),
        ("#VALUE!,#VALUE!,#VALUE!,#VALUE!", "spreadsheet"),
        ('"#DIV/0!",2,3,4', "spreadsheet"),
        ("#N/A\t#N/A\t#N/A\t#N/A", "spreadsheet"),
        ("#NV;#NV;#NV;#NV", "spreadsheet"),
        ("1,2,3,4,#NAME?,6,7,8", "spreadsheet"),
        ("###,###,###,###", "spreadsheet"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(ValueError, match=rf"labels\.txt:3: .*{cause}"):
        read(tmp_path, f"1,2,3,4\n\n{line}\n")


@pytest.mark.parametrize("comment", ["#1,2,3,4", "########", "#TODO! check", "#NB", "# Really?"])
def test_a_comment_is_not_taken_for_a_spreadsheet_s_error(tmp_path, comment):
    assert read(tmp_path, f"{comment}\n1,1,3,4 {comment}\n").tolist() == [[0, 0, 3, 4]]


@pytest.mark.parametrize(
    "names",
    [
        ["1798945799.96", "1798945800.0", "1798945800.04", "1798945800.08", "1798945800.2"],
        ["t_9.900", "t_9.950", "t_10.000"],
        ["cam1.2", "cam1.9", "cam1.10", "cam1.11"],
        ["12.30.05.08", "12.30.05.2", "12.30.06.1"],
        ["a", "B", "c"],
    ],
)
def test_frames_named_by_time_or_count_play_in_order(tmp_path, names):
    for index, name in enumerate(names):
        cv2.imwrite(str(tmp_path / f"{name}.png"), np.full((8, 8), index, np.uint8))
    shades = [image[0, 0] for image in open_sequence(str(tmp_path)).frames()]
    assert shades == list(range(len(names)))


@pytest.mark.parametrize("twin", ["frame2.jpg", "frame02.png", "frame2_depth.png", "right2.png"])
def test_two_files_for_one_frame_are_named(tmp_path, twin):
    write_frames(tmp_path, [1, 2])
    (tmp_path / twin).write_bytes((tmp_path / "frame2.png").read_bytes())
    with pytest.raises(ValueError, match="same frame number") as refusal:
        open_sequence(str(tmp_path))
    assert twin in str(refusal.value) and "frame2.png" in str(refusal.value)


def read_one(folder, name, data):
    (folder / name).write_bytes(data)
    (image,) = open_sequence(str(folder)).frames()
    return image


def saved(kind, **options):
    data = io.BytesIO()
    noise = np.random.default_rng(0).integers(0, 255, (32, 64, 3), np.uint8)
    PIL.Image.fromarray(noise).save(data, kind, **options)
    return data.getvalue()


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_ends_where_its_own_picture_does(tmp_path, progressive):
    picture = saved("JPEG", progressive=progressive)
    thumbnail = b"\xff\xe5" + struct.pack(">H", len(picture) + 2) + picture
    data = picture[:2] + thumbnail + picture[2:]
    assert read_one(tmp_path, "1.jpg", data + b"ftypmp42\xff\xda video").shape == (32, 64, 3)
    with pytest.raises(ValueError, match="cut off"):
        read_one(tmp_path, "1.jpg", data[:-200])


def test_a_photograph_is_turned_upright(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    assert read_one(tmp_path, "1.jpg", saved("JPEG", exif=exif)).shape == (64, 32, 3)


@pytest.mark.parametrize("suffix", [".bmp", ".pgm", ".png", ".tif", ".webp"])
def test_every_format_is_read(tmp_path, suffix):
    pixels = np.full((8, 6), 9, np.uint8 if suffix in (".bmp", ".webp") else np.uint16)
    image = read_one(tmp_path, f"1{suffix}", cv2.imencode(suffix, pixels)[1].tobytes())
    assert image.dtype == pixels.dtype and image.shape[:2] == (8, 6) and (image == 9).all()


def test_a_stack_of_pictures_is_not_read_as_its_first(tmp_path):
    data = saved("TIFF", save_all=True, append_images=[PIL.Image.new("RGB", (64, 32))])
    with pytest.raises(ValueError, match="several pictures"):
        read_one(tmp_path, "1.tif", data)


@pytest.mark.parametrize("height", [8, 16385])
def test_a_huge_image_is_refused_from_its_header(tmp_path, height):
    data = bytearray(saved("PNG"))  # its pixels don't fit the new size, so it can't be decoded
    data[16:24] = struct.pack(">II", 16385, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(ValueError, match=rf"1\.png.*16385x{height}"):
        read_one(tmp_path, "1.png", data)


def test_frames_sort_by_number_and_hidden_files_are_left_out(tmp_path):
    write_frames(tmp_path / "img", [10, 2, 1])
    (tmp_path / "img/._frame1.png").write_text("macOS")
    assert [image[0, 0] for image in open_sequence(str(tmp_path)).frames()] == [1, 2, 10]


def test_numbered_label_files_are_several_targets(tmp_path):
    write_frames(tmp_path / "pair/img", [1])
    for number, text in ((1, "1,1,2,2"), (2, "3,3,4,4"), (3, "")):
        (tmp_path / f"pair/groundtruth_rect.{number}.txt").write_text(text)
    assert [sequence.name for sequence in open_dataset(tmp_path)] == ["pair-1", "pair-2"]
    assert open_sequence(str(tmp_path / "pair"), target=2).first_label() == (0, (2, 2, 4, 4))
    with pytest.raises(ValueError, match="several label files"):
        open_sequence(str(tmp_path / "pair"))


@pytest.mark.parametrize("is_video", [False, True])
def test_a_count_mismatch_names_file_and_line(tmp_path, is_video):
    if is_video:
        with video_file(tmp_path / "clip.mp4", 30) as record:
            for _ in range(3):
                record(np.zeros((32, 32, 3), np.uint8))
    else:
        write_frames(tmp_path, [1, 2, 3])
    (tmp_path / "groundtruth.txt").write_text("1,1,2,2\n" * 2)
    with pytest.raises(ValueError, match=r"groundtruth\.txt:3: 2 labels, but .* 3 readable"):
        open_sequence(str(tmp_path))


def test_an_unreadable_frame_is_named(tmp_path):
    write_frames(tmp_path, [1, 2])
    (tmp_path / "frame2.png").write_text("not an image")
    with pytest.raises(ValueError, match=r"frame2\.png: frame 2"):
        list(open_sequence(str(tmp_path)).frames())
