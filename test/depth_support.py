"""Depth as image_transport compresses it, written the plain and slow way."""

import itertools
import struct

import cv2
import numpy as np

FORMATS = [
    "16UC1; compressedDepth",
    "16UC1; compressedDepth png",
    "16UC1; compressedDepth rvl",
    "32FC1; compressedDepth png",
    "32FC1; compressedDepth rvl",
    "16UC1; png compressed ",
]


def compress_depth(millimetres, form):
    scale = 100 * 101  # These are the plugin's defaults: a quantization of 100, and 10 m at most.
    offset, values = 1 - scale / 10, millimetres
    if form.startswith("32FC1"):
        inverse = scale / (np.maximum(millimetres, 1) / 1000) + offset
        values = np.where(millimetres > 0, inverse, 0).astype(np.uint16)
    data = rvl(values) if form.endswith("rvl") else cv2.imencode(".png", values)[1].tobytes()
    header = struct.pack("<iff", 0, scale, offset) if "compressedDepth" in form else b""
    return np.frombuffer(header + data, np.uint8)


def rvl(values):
    numbers, previous, holes = [], 0, 0
    for is_reading, run in itertools.groupby(values.ravel().tolist(), bool):
        run = [*run]
        if not is_reading:
            holes = len(run)
            continue
        numbers += holes, len(run)
        for value in run:
            step, previous, holes = value - previous, value, 0
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
    numbers += [holes, 0] * bool(holes)
    digits = []
    for number in numbers:
        *lower, highest = reversed(f"{number:o}")
        digits += [*(f"{int(digit) + 8:x}" for digit in lower), highest]
    text = "".join(digits) + "0" * (-len(digits) % 8)
    words = np.frombuffer(bytes.fromhex(text), ">u4").astype("<u4")
    return struct.pack("<II", *values.shape[::-1]) + words.tobytes()
