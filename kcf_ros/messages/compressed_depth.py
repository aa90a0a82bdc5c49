"""Depth images in image_transport's `compressedDepth` format, or as 16-bit PNGs."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from kcf_ros.core.imaging.frame import check_frame_size
from kcf_ros.decoding import check_decoded_size, decode_image, read_header

DEPTH_ENCODINGS = ("16UC1", "mono16", "32FC1")

# The header holds an enum, and then A and B of `metres = A / (value - B)`.
_HEADER = struct.Struct("<iff")
_RVL_SIZE = struct.Struct("<II")  # columns, rows
_PNG_START = b"\x89PNG"
_RVL_DIGIT_BITS = 3  # The fourth bit of a nibble says that another digit follows.
_RVL_MORE = 1 << _RVL_DIGIT_BITS
_RVL_MAX_DIGITS = 10  # They hold a count of all the pixels of the largest image.
_BAD_RVL = "its RVL data is corrupt or cut off"


def decode_depth(message: Any) -> tuple[np.ndarray, str]:
    """Return a `CompressedImage`'s depth values, and their encoding as an `Image` names it."""
    encoding, _, method = (part.strip() for part in message.format.partition(";"))
    data = bytes(message.data)
    if encoding not in DEPTH_ENCODINGS:
        raise ValueError(f"format {message.format!r:.60} must be of 16UC1 (mm) or 32FC1 (m)")
    if encoding != "32FC1" and data.startswith(_PNG_START):  # The transport is `compressed`.
        return _decode_png(data), encoding
    if method not in ("", "compressedDepth", "compressedDepth png", "compressedDepth rvl"):
        raise ValueError(f"format {message.format!r:.60} is neither compressedDepth nor 16-bit PNG")
    if len(data) < _HEADER.size + _RVL_SIZE.size:
        raise ValueError(f"its data has only {len(data)} bytes")
    values = (_decode_rvl if method.endswith("rvl") else _decode_png)(data[_HEADER.size :])
    if encoding != "32FC1":
        return values, encoding
    _, scale, offset = _HEADER.unpack_from(data)
    with np.errstate(all="ignore"):  # A value that is not finite counts as a hole.
        metres = np.float32(scale) / (values.astype(np.float32) - np.float32(offset))
    metres[values == 0] = np.nan
    return metres, encoding


def _decode_png(data: bytes) -> np.ndarray:
    if (header := read_header(data, ("PNG",))) is None:
        raise ValueError("its data is not a PNG")
    check_decoded_size(header.width, header.height)
    values = decode_image(data, header, upright=False)
    if values.ndim != 2 or values.dtype != np.uint16:
        raise ValueError("its PNG must have one channel of 16 bits")
    return values


def _decode_rvl(data: bytes) -> np.ndarray:
    """Decode Wilson's "Fast Lossless Depth Image Compression" (2017).

    The numbers are, over and over: a count of holes, a count of readings, and for each of those
    its difference from the reading before, with the sign in the lowest bit.
    """
    columns, rows = _RVL_SIZE.unpack_from(data)
    check_frame_size(columns, rows)
    check_decoded_size(columns, rows)
    numbers = _rvl_numbers(data[_RVL_SIZE.size :])
    runs: list[int] = []  # The counts of holes and of readings take turns.
    starts = []
    stream, position, left = numbers.data, 0, columns * rows
    while left > 0 and position + 1 < len(numbers):
        holes, readings = stream[position], stream[position + 1]
        runs += holes, readings
        starts.append(position)
        position += 2 + readings
        left -= holes + readings
    if left or position > len(numbers):
        raise ValueError(_BAD_RVL)
    steps = np.delete(numbers[:position], np.add.outer(starts, (0, 1)).ravel())
    differences = ((steps >> 1) ^ -(steps & 1)).astype(np.uint16)
    values = np.zeros(columns * rows, np.uint16)
    values[np.repeat(np.arange(len(runs)) % 2 == 1, runs)] = differences.cumsum(dtype=np.uint16)
    return values.reshape(rows, columns)


def _rvl_numbers(data: bytes) -> np.ndarray:
    """Nibbles fill each 32-bit word from the top, and a number's lowest digit comes first."""
    octets = np.frombuffer(data, "<u4", len(data) // 4).byteswap().view(np.uint8)
    nibbles = np.zeros(1 + 2 * len(octets), np.uint8)  # The first one bounds the first number.
    nibbles[1::2], nibbles[2::2] = octets >> 4, octets & 15
    ends = np.flatnonzero(nibbles < _RVL_MORE)[1:]
    numbers = nibbles[ends].astype(np.int32)
    longer = np.flatnonzero(nibbles[ends - 1] >= _RVL_MORE)
    for back in range(1, _RVL_MAX_DIGITS):
        places = ends[longer] - back
        numbers[longer] = numbers[longer] << _RVL_DIGIT_BITS | nibbles[places] - _RVL_MORE
        longer = longer[nibbles[places - 1] >= _RVL_MORE]
    if longer.size:
        raise ValueError(_BAD_RVL)
    return numbers
