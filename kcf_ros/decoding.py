"""Decoding one compressed image, from a file or from a message."""

from __future__ import annotations

import io
import re
import threading
import warnings
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.imaging.frame import check_frame_size

MAX_DECODED_PIXELS = 40_000_000  # One message may hold so many; 8K has 33 million.

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP")
_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xda", b"\xff\xd9"
# The groups are its kind and its length.
_JPEG_SEGMENT = re.compile(rb"\xff([\xc0-\xfe])(..)", re.DOTALL)
_DECODER_BYTES = 9  # A pixel needs so many, for the image and a progressive JPEG's coefficients.
_PILLOW = threading.Lock()  # Pillow's limit and the warning filters are global.


class ImageHeader(NamedTuple):
    format: str
    width: int
    height: int
    has_pages: bool


def read_header(data: bytes, formats: tuple[str, ...] = _FORMATS) -> ImageHeader | None:
    """Read an image's size without decoding it. Return None for any other format."""
    import PIL.Image  # A node with raw frames doesn't need its memory.

    with _PILLOW, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # Pillow's own limit would hide the size, and it decodes nothing here.
        limit, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            image = PIL.Image.open(io.BytesIO(data), formats=formats)
            # A camera's JPEG may have previews after the picture.
            has_pages = image.format != "MPO" and getattr(image, "is_animated", False)
            return ImageHeader(str(image.format), image.width, image.height, has_pages)
        except (OSError, ValueError, KeyError):
            return None
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = limit


def check_decoded_size(width: int, height: int) -> None:
    """Refuse a message whose few bytes would unpack to more pixels than a camera has."""
    if width * height > MAX_DECODED_PIXELS:
        raise ValueError(f"{width}x{height} is more than {MAX_DECODED_PIXELS} pixels")


def decode_image(data: bytes, header: ImageHeader | None, *, upright: bool) -> np.ndarray:
    """Return grey or BGR at the image's own bit depth, or a ValueError that names the cause.

    `upright` applies an EXIF rotation. Some TIFFs have no `header`, and OpenCV still reads them.
    """
    if header:
        check_frame_size(header.width, header.height)
        if header.has_pages:
            raise ValueError("it holds several pictures; save each as a file")
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    flags |= 0 if upright else cv2.IMREAD_IGNORE_ORIENTATION
    if data and not _is_cut_jpeg(data):
        try:
            pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        except (cv2.error, MemoryError):
            pixels = None
        if pixels is not None:
            return pixels
        if header:
            _check_memory(header)
    raise ValueError(f"its {header.format if header else 'image'} data is corrupt or cut off")


def _check_memory(header: ImageHeader) -> None:
    """A decoder that runs out of memory fails just as it does on bad data."""
    try:
        np.empty(header.width * header.height * _DECODER_BYTES, np.uint8)
    except MemoryError:
        raise ValueError(f"out of memory for {header.width}x{header.height} pixels") from None


def _is_cut_jpeg(data: bytes) -> bool:
    """OpenCV 4 fills the missing part of a cut-off JPEG with old rows, and says nothing."""
    if not data.startswith(_JPEG_START):
        return False
    # A thumbnail before the picture has markers too, and so may a phone's video after it.
    position = len(_JPEG_START)
    while segment := _JPEG_SEGMENT.search(data, position):
        position = segment.start(2) + int.from_bytes(segment[2], "big")
        if segment[1] == _JPEG_SCAN:
            return data.find(_JPEG_END, position) < 0
    return True
