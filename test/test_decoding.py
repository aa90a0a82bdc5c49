"""The faster way to decode a JPEG must give what OpenCV gives."""

import io

import cv2
import numpy as np
import PIL.Image
import pytest

from kcf_ros import decoding
from support import HOME, scene


def jpeg(mode, **options):
    file = io.BytesIO()
    PIL.Image.fromarray(scene(HOME)[:203, :301]).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def decode(monkeypatch, data, *, prefers_pillow):
    monkeypatch.setattr(decoding, "_HAS_SLOW_JPEG", prefers_pillow)
    return decoding.decode_image(data, decoding.read_header(data), upright=False)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_both_decoders_give_the_same_pixels(monkeypatch, mode, subsampling, progressive):
    data = jpeg(mode, subsampling=subsampling, progressive=progressive)
    expected = decode(monkeypatch, data, prefers_pillow=False)
    if mode != "CMYK":
        monkeypatch.delattr(cv2, "imdecode")
    np.testing.assert_array_equal(decode(monkeypatch, data, prefers_pillow=True), expected)


@pytest.mark.parametrize("prefers_pillow", [False, True])
def test_both_decoders_refuse_a_damaged_jpeg(monkeypatch, prefers_pillow):
    data = jpeg("RGB")
    without_tables = data.replace(b"\xff\xdb", b"\xff\xfe")
    for damaged in (data[: len(data) // 2], without_tables):
        with pytest.raises(ValueError, match="corrupt or cut off"):
            decode(monkeypatch, damaged, prefers_pillow=prefers_pillow)
