import contextlib
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from depth_support import FORMATS, compress_depth
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from kcf_ros.messages.images import to_depth

RVL = "16UC1; compressedDepth rvl"
RAMP = np.arange(500, 9500, 15, dtype=np.uint16).reshape(20, 30) * (np.arange(30) % 7 > 1)


def read(form, data):
    return to_depth(SimpleNamespace(header=SimpleNamespace(frame_id=""), format=form, data=data))


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_gives_the_metres_and_the_holes(form):
    values, unit, _ = read(form, compress_depth(RAMP, form))
    np.testing.assert_allclose(np.nan_to_num(values * unit), RAMP / 1000, rtol=1e-3)


def test_rvl_worked_by_hand():
    """Two holes, then 2 readings: +9 is 18, or the nibbles A 2; and -1 is 1."""
    data = bytes(12) + struct.pack("<III", 4, 1, 0x22A21000)
    assert read(RVL, data).values.tolist() == [[0, 0, 9, 8]]


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=12)))
def test_rvl_is_lossless(values):
    np.testing.assert_array_equal(read(RVL, compress_depth(values, RVL)).values, values)


@given(st.binary(max_size=40))
def test_any_bytes_are_an_image_of_the_stated_size_or_a_refusal(data):
    with contextlib.suppress(ValueError):
        assert read(RVL, bytes(12) + struct.pack("<II", 3, 2) + data).values.shape == (2, 3)


@pytest.mark.parametrize("form", FORMATS)
def test_cut_data_is_refused(form):
    data = compress_depth(RAMP, form)
    with pytest.raises(ValueError, match="corrupt or cut off"):
        read(form, data[: len(data) // 2])


@pytest.mark.parametrize(
    ("form", "data", "cause"),
    [
        (RVL, bytes(12) + struct.pack("<III", 16000, 16000, 0), "more than 40000000 pixels"),
        (RVL, b"", "only 0 bytes"),
        ("16UC1; jpeg compressed mono8", bytes(99), "neither compressedDepth nor"),
        ("bgr8; compressedDepth png", bytes(99), "must be of 16UC1"),
        (FORMATS[0], compress_depth(RAMP.astype(np.uint8), FORMATS[0]), "16 bits"),
    ],
    ids=["huge", "empty", "lossy", "colour", "shallow"],
)
def test_a_refusal_names_its_cause(form, data, cause):
    with pytest.raises(ValueError, match=cause):
        read(form, data)
