"""Image messages to frames, without copying or converting them whole."""

from __future__ import annotations

import math
import re
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from kcf_ros.core.geometry.depth import Depth
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame, check_frame_size, resample
from kcf_ros.decoding import check_decoded_size, decode_image, read_header
from kcf_ros.messages.compressed_depth import decode_depth

_CHANNELS = {"mono": 1, "bgr": 3, "rgb": 3, "bgra": 4, "rgba": 4}
_METRES = {"16UC1": 0.001, "mono16": 0.001, "32FC1": 1.0}
_TYPES = {"8U": "u1", "16U": "u2", "32F": "f4", "64F": "f8"}
# OpenCV names a pattern by its second row.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_SPARSE_STEP = 3  # Demosaicing adds no detail from so many frame pixels per patch pixel on.
# The numbers say where Y lies in each pixel, and U and V in each pair of pixels.
_PACKED = {"yuv422": (1, 0, 2), "uyvy": (1, 0, 2), "yuv422_yuy2": (0, 1, 3), "yuyv": (0, 1, 3)}
# The numbers are the pixels along a chroma sample's side, and where U and V lie in it.
_PLANAR = {"nv12": (2, 0, 1), "nv21": (2, 1, 0), "nv24": (1, 0, 1)}
# Cameras send BT.601 with video range.
_BGR_OF_YUV = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_BGR_OF_YUV = np.column_stack((_BGR_OF_YUV, -_BGR_OF_YUV @ (16, 128, 128)))


class _RgbFrame(Frame):
    def _read(self, region: Box, columns: int, rows: int) -> np.ndarray:
        return cv2.cvtColor(super()._read(region, columns, rows), cv2.COLOR_RGB2BGR)


class _BayerFrame(Frame):
    def __init__(self, mosaic: np.ndarray, pattern: str) -> None:
        super().__init__(mosaic)
        if min(self.width, self.height) < 4:
            raise ValueError(
                f"a {self.width}x{self.height} Bayer image is too small to hold colour"
            )
        self._pattern = pattern

    def _read(self, region: Box, columns: int, rows: int) -> np.ndarray:
        is_sparse = min(region.width / columns, region.height / rows) >= _SPARSE_STEP
        return (self._read_cells if is_sparse else self._demosaic)(region, columns, rows)

    def _read_cells(self, region: Box, columns: int, rows: int) -> np.ndarray:
        """Take each 2x2 cell as one pixel, at a cost that ignores the region's size."""
        cells = self._image[: self.height & ~1, : self.width & ~1]
        halves = (cells[row::2].reshape(self.height // 2, -1, 2) for row in (0, 1))
        patch = cv2.merge(
            [resample(half, region, columns, rows, self.angle, (0.5, 0.5)) for half in halves]
        )
        shares = [
            [(site == colour) / self._pattern.count(colour) for site in self._pattern]
            for colour in "bgr"
        ]
        return cv2.transform(patch, np.array(shares))

    def _demosaic(self, region: Box, columns: int, rows: int) -> np.ndarray:
        def span(start: float, length: float, limit: int) -> slice:
            first = min(max(math.floor(start) - 2, 0), limit - 4) & ~1  # Even keeps the pattern.
            return slice(first, max(math.ceil(start + length) + 2, first + 4))

        x, y, width, height = region.corners_turned(self.angle)
        down, across = span(y, height, self.height), span(x, width, self.width)
        part = cv2.cvtColor(self._image[down, across], _BAYER[self._pattern])
        return resample(part, region.moved(-across.start, -down.start), columns, rows, self.angle)


class _YuvFrame(Frame):
    def __init__(
        self, luma: np.ndarray, chroma: np.ndarray, places: tuple[int, int, int], size: int
    ) -> None:
        self._measure(luma, size)
        self._luma, self._chroma, self._places = luma, chroma, places

    def _read(self, region: Box, columns: int, rows: int) -> np.ndarray:
        chroma_rows, chroma_columns = self._chroma.shape[:2]
        zoom = (chroma_columns / self.width, chroma_rows / self.height)
        luma = np.atleast_3d(resample(self._luma, region, columns, rows, self.angle))
        chroma = resample(self._chroma, region, columns, rows, self.angle, zoom)
        y, u, v = self._places
        return cv2.transform(np.dstack((luma[..., y], chroma[..., u], chroma[..., v])), _BGR_OF_YUV)


def to_frame(message: Any) -> Frame:
    """Read an `Image` or a `CompressedImage`, or raise a ValueError that names the cause."""
    if hasattr(message, "format"):
        return _decode(message)
    encoding = message.encoding.lower()
    if encoding in _PACKED:
        luma = _view(message, "u1", 2)
        if message.width < 2:
            raise ValueError(f"a {encoding} image must be at least 2 px wide")
        chroma = luma[:, : message.width // 2 * 2].reshape(message.height, -1, 4)
        return _YuvFrame(luma, chroma, _PACKED[encoding], len(message.data))
    if encoding in _PLANAR:
        return _planar_frame(message, *_PLANAR[encoding])
    frame = _frame_of(to_array(message), encoding)
    frame.nbytes = len(message.data)  # The view keeps the padding alive too.
    return frame


def to_depth(message: Any) -> Depth:
    """Read an `Image` or a `CompressedImage` of depth, or raise a ValueError with the cause."""
    if hasattr(message, "format"):
        values, encoding = decode_depth(message)
        return Depth(values, _METRES[encoding], message.header.frame_id)
    if message.encoding not in _METRES:
        raise ValueError(f"encoding {message.encoding!r:.40} must be 16UC1 (mm) or 32FC1 (m)")
    return Depth(to_array(message), _METRES[message.encoding], message.header.frame_id)


def to_array(message: Any) -> np.ndarray:
    """Return a view of the pixels.

    cv_bridge would misread rows that are padded by part of a pixel.
    """
    kind, channels = _layout(message.encoding)
    pixels = _view(message, kind, channels)
    return pixels[..., 0] if channels == 1 else pixels


@lru_cache(maxsize=8)
def _layout(name: str) -> tuple[str, int]:
    """Return an encoding's type of value, and its channels."""
    pattern = r"(mono|bgra?|rgba?|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)"
    if match := re.fullmatch(pattern, name.lower()):
        return _TYPES[f"{match[2]}U"], _CHANNELS.get(match[1], 1)
    if match := re.fullmatch(r"(8U|16U|32F|64F)C([134])", name.upper()):
        return _TYPES[match[1]], int(match[2])
    raise ValueError(f"encoding {name!r:.40} is not supported")


def _frame_of(pixels: np.ndarray, encoding: str) -> Frame:
    if pixels.ndim == 2 and encoding.startswith("bayer_") and encoding[6:10] in _BAYER:
        return _BayerFrame(pixels, encoding[6:10])
    return _RgbFrame(pixels) if pixels.ndim == 3 and encoding.startswith("rgb") else Frame(pixels)


def _view(message: Any, kind: str, channels: int) -> np.ndarray:
    check_frame_size(message.width, message.height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    return _plane(message, dtype, (message.height, message.width, channels), message.step, 0)


def _plane(
    message: Any, dtype: np.dtype, shape: tuple[int, int, int], step: int, offset: int
) -> np.ndarray:
    rows, columns, channels = shape
    pixel = dtype.itemsize * channels
    if step < columns * pixel:
        raise ValueError(f"step {step} is less than a row of {columns} {message.encoding} pixels")
    if len(message.data) < offset + rows * step:
        raise ValueError(
            f"data has {len(message.data)} bytes, but a {message.encoding} image of height "
            f"{message.height} and step {message.step} needs {offset + rows * step}"
        )
    return np.ndarray(shape, dtype, message.data, offset, (step, pixel, dtype.itemsize))


def _planar_frame(message: Any, factor: int, u: int, v: int) -> Frame:
    width, height, step = message.width, message.height, message.step
    check_frame_size(width, height)
    # Some drivers count the chroma into the step, to keep to `len(data) == height * step`.
    luma_step = step * factor**2 // (factor**2 + 2)
    if len(message.data) == height * step and luma_step >= width:
        step = luma_step
    luma = _plane(message, np.dtype("u1"), (height, width, 1), step, 0)
    shape = math.ceil(height / factor), math.ceil(width / factor), 2
    chroma_step = max(step * 2 // factor, 2 * shape[1])
    chroma = _plane(message, np.dtype("u1"), shape, chroma_step, height * step)
    return _YuvFrame(luma, chroma, (0, u, v), len(message.data))


def _decode(message: Any) -> Frame:
    data = bytes(message.data)
    header = read_header(data, ("JPEG", "PNG"))
    if header is None:
        raise ValueError(f"its data (format {message.format!r:.40}) is not a JPEG or PNG")
    check_decoded_size(header.width, header.height)
    pixels = decode_image(data, header, upright=False)  # camera_info is of the sensor's own rows
    # The format reads "<camera's encoding>; jpeg compressed <stored encoding>". A mosaic that was
    # stored as it came names no second encoding.
    original, _, method = message.format.lower().partition(";")
    stored = method.partition("compressed")[2].strip()
    return _frame_of(pixels, stored or (original if "bayer" in original else ""))
