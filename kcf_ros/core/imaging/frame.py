"""A camera frame that is only ever read through small resampled patches."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box

MAX_FRAME_SIDE = 16384
# From this many frame pixels per patch pixel, a bilinear sample skips pixels and aliases.
_ALIASING_STEP = 2.5
# Hot and dead pixels of a deep image must not set its gain.
_OUTLIER_SHARE = 0.01  # of the values, at each end, that may be such pixels
_OUTLIER_RANGES = 4.0  # ranges of the other values beyond which they are
_SUSPECT_SPREADS = 6.0  # standard deviations from which a patch is searched for them


def check_frame_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_FRAME_SIDE and 0 < height <= MAX_FRAME_SIDE):
        raise ValueError(f"image size {width}x{height} must be 1 to {MAX_FRAME_SIDE} px a side")


class Light(NamedTuple):
    level: float  # the mean grey level
    is_grey: bool


def is_grey(patch: np.ndarray) -> bool:
    """Grey video counts even with the faint tint that compression leaves."""
    # The three differences between a pixel's channels add up to twice their range.
    return cv2.norm(patch, patch.take((1, 2, 0), 2), cv2.NORM_L1) / 2 < 2 * patch.size / 3


class Frame:
    """A frame is a grey, BGR or BGRA image. It crops before it converts, so its size is free.

    Subclasses read other pixel layouts by overriding `_read`.
    """

    angle = 0.0  # by which `sample` turns each region about its centre, clockwise

    def __init__(self, image: np.ndarray) -> None:
        if not isinstance(image, np.ndarray):
            raise ValueError(f"an image is a NumPy array, got {type(image).__name__}")
        if image.ndim not in (2, 3) or (image.ndim == 3 and image.shape[2] not in (1, 3, 4)):
            raise ValueError(f"image shape {image.shape} must be HxW, HxWx1, HxWx3 or HxWx4")
        if image.dtype.kind != "f" and image.dtype.str[1:] not in ("u1", "u2"):
            raise ValueError(f"image type {image.dtype} must be uint8, uint16 or float")
        self._measure(image, image.nbytes)
        if image.dtype not in (np.uint8, np.uint16, np.float32, np.float64):
            image = image.astype(np.float32 if image.dtype.kind == "f" else np.uint16)
        elif not image[0].flags.c_contiguous or image.strides[0] % image.itemsize:
            image = np.ascontiguousarray(image)  # else OpenCV would copy it for every patch
        self._image = image

    def _measure(self, image: np.ndarray, nbytes: int) -> None:
        self.height, self.width = image.shape[:2]
        check_frame_size(self.width, self.height)
        self.bounds = Box(0.0, 0.0, float(self.width), float(self.height))
        self.nbytes = nbytes

    @staticmethod
    def of(image: np.ndarray | Frame) -> Frame:
        return image if isinstance(image, Frame) else Frame(image)

    def turned(self, angle: float) -> Frame:
        """Return a view in which a thing that has turned by this angle is upright."""
        if angle == self.angle:
            return self
        twin = object.__new__(type(self))  # `copy.copy` would take as long as a small sample
        vars(twin).update(vars(self), angle=angle)
        return twin

    def admit(self, box: Box) -> Box:
        """Clip a first box if much of it is outside. Raise ValueError if nearly all is."""
        shown = box.intersection(self.bounds)
        if min(shown.width, shown.height) < 2:
            size = f"{self.width}x{self.height}"
            raise ValueError(f"box {box} must cover at least 2x2 px of the {size} image")
        return box if shown.area > 0.75 * box.area else shown

    def sample(self, region: Box, columns: int, rows: int) -> np.ndarray:
        """Resample a region to 8-bit BGR. Outside the frame, its border is repeated."""
        patch = self._read(region, columns, rows)
        if patch.dtype != np.uint8:
            patch = self._to_eight_bits(patch)
        if patch.ndim == 2:
            return cv2.cvtColor(patch, cv2.COLOR_GRAY2BGR)
        return patch if patch.shape[2] == 3 else cv2.cvtColor(patch, cv2.COLOR_BGRA2BGR)

    @cached_property
    def light(self) -> Light:
        thumbnail = self.turned(0).sample(self.bounds, 16, 12)
        return Light(cv2.norm(thumbnail, cv2.NORM_L1) / thumbnail.size, is_grey(thumbnail))

    def _read(self, region: Box, columns: int, rows: int) -> np.ndarray:
        """Resample a region to grey, BGR or BGRA, at the frame's own bit depth."""
        return resample(self._image, region, columns, rows, self.angle)

    @cached_property
    def _white_level(self) -> float:
        step = max(1, max(self.width, self.height) // 48) | 1  # odd, to meet every Bayer colour
        values = self._image[::step, ::step]
        values = values[..., :3] if values.ndim == 3 else values
        finite = values[np.isfinite(values)]
        if not finite.size:
            return 0.0
        limit = _OUTLIER_RANGES * _inlier_range(finite)[1]
        return float((finite[finite <= np.float64(limit)] if limit > 0 else finite).max())

    def _to_eight_bits(self, patch: np.ndarray) -> np.ndarray:
        """Deep images rarely fill their range: a thermal one may span a few hundred counts."""
        values: np.ndarray = patch.astype(np.float64 if patch.dtype == np.float64 else np.float32)
        finite = np.isfinite(values)
        if not finite.all():
            values[~finite] = values[finite].min() if finite.any() else 0
        if patch.ndim == 2:
            low, high = _grey_range(values)
        else:
            # One gain for the whole frame, so that a colour is the same in every patch.
            low, high = 0.0, self._white_level
        gain = 255 / (high - low) if high > low else 0.0
        return cv2.addWeighted(values, gain, values, 0, -low * gain, dtype=cv2.CV_8U)


def _inlier_range(values: np.ndarray) -> tuple[float, float]:
    skipped = int(_OUTLIER_SHARE * values.size)
    ordered = np.partition(values, (skipped, -1 - skipped), axis=None)
    return float(ordered[skipped]), float(ordered[-1 - skipped])


def _grey_range(values: np.ndarray) -> tuple[float, float]:
    """Return the values that become black and white, bounded by their spread."""
    low, high = float(values.min()), float(values.max())
    mean, spread = (float(moment[0, 0]) for moment in cv2.meanStdDev(values))
    if max(high - mean, mean - low) > _SUSPECT_SPREADS * spread:
        # One pixel that is far enough off makes up the whole spread.
        least, most = _inlier_range(values)
        if margin := _OUTLIER_RANGES * (most - least):
            clipped = values.clip(max(least - margin, low), min(most + margin, high))
            mean, spread = (float(moment[0, 0]) for moment in cv2.meanStdDev(clipped))
    return max(low, mean - 4 * spread), min(high, mean + 4 * spread)


def resample(
    image: np.ndarray,
    region: Box,
    columns: int,
    rows: int,
    angle: float = 0.0,
    zoom: tuple[float, float] = (1, 1),
) -> np.ndarray:
    """Crop, pad, turn and resize in one step, reading as few pixels of a large region as a small.

    `zoom` is the image's resolution over that in which the region is given.
    """
    step_x, step_y = region.width / columns, region.height / rows
    cosine, sine, (zoom_x, zoom_y) = math.cos(angle), math.sin(angle), zoom
    centre_x, centre_y = region.centre
    right = cosine * step_x * zoom_x, sine * step_x * zoom_y
    below = -sine * step_y * zoom_x, cosine * step_y * zoom_y

    def warp(phase: float, interpolation: int) -> np.ndarray:
        across, down = phase - columns / 2, phase - rows / 2
        left = centre_x * zoom_x + right[0] * across + below[0] * down - 0.5
        top = centre_y * zoom_y + right[1] * across + below[1] * down - 0.5
        matrix = np.array([[right[0], below[0], left], [right[1], below[1], top]])
        flags = cv2.WARP_INVERSE_MAP | interpolation
        return cv2.warpAffine(image, matrix, (columns, rows), None, flags, cv2.BORDER_REPLICATE)

    if step_x * step_y * zoom_x * zoom_y <= _ALIASING_STEP**2:
        return warp(0.5, cv2.INTER_LINEAR)
    # Bilinear's taps are neighbours. Two that lie half a step apart cancel the first alias.
    return cv2.addWeighted(
        warp(0.25, cv2.INTER_NEAREST), 0.5, warp(0.75, cv2.INTER_NEAREST), 0.5, 0
    )
