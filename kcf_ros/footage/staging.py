"""Events that a robot meets, staged on labelled footage at any frame rate."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from collections.abc import Sequence as Frames
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.footage.sequence import Sequence

_CLIP_FRAMES = 100
_BEFORE, _AFTER = 2.0, 1.5  # seconds in plain view
_EXPOSURE = 0.008  # seconds


class Shot(NamedTuple):
    stamp: float
    image: np.ndarray
    label: Box
    shown: float  # the share of the target that can be seen


class Clip(NamedTuple):
    """A clip holds labelled BGR frames, which are played to and fro for as long as needed."""

    images: Frames[np.ndarray]
    labels: np.ndarray
    rate: float

    @classmethod
    def of(cls, sequence: Sequence, limit: int | None = None) -> Clip:
        """Take the frames from the first label on, until the target is absent."""
        assert sequence.labels is not None
        start = sequence.first_label()[0]
        labels = sequence.labels[start:limit][:_CLIP_FRAMES]
        labels = labels[np.logical_and.accumulate(~np.isnan(labels[:, 0]))]
        frames = map(Frame, itertools.islice(sequence.frames(), start, start + len(labels)))
        images = [frame.sample(frame.bounds, frame.width, frame.height) for frame in frames]
        return cls(images, labels, sequence.rate)

    def at(self, stamp: float) -> tuple[np.ndarray, Box]:
        last = len(self.labels) - 1
        index = last - abs(int(stamp * self.rate + 1e-6) % max(2 * last, 1) - last)
        return self.images[index], Box(*self.labels[index].tolist())


def still(clip: Clip, rate: float, seconds: float = 60, noise: float = 3) -> Iterator[Shot]:
    """The first frame repeats, with so many grey levels of sensor noise."""
    image, label = clip.at(0)
    random = np.random.default_rng(0)
    # Drawing each frame's noise afresh would take far longer than tracking it.
    grain = random.normal(0, noise, 2 * image.size).round().astype(np.int8)
    for stamp in _stamps(seconds, rate):
        part = grain[random.integers(image.size) :][: image.size].reshape(image.shape)
        yield Shot(stamp, cv2.add(image, part, dtype=cv2.CV_8U), label, 1.0)


def passer(
    clip: Clip,
    other: Clip,
    slide: float,
    stay: float,
    rate: float,
    size: float = 1.4,
    heading: tuple[float, float] = (1, 0),
) -> Iterator[Shot]:
    """The other clip's target slides over this one, stays on it, and leaves by the other side."""
    for stamp in _stamps(_BEFORE + 2 * slide + stay + _AFTER, rate):
        image, label = clip.at(stamp)
        if stamp < _BEFORE:
            yield Shot(stamp, image, label, 1.0)
            continue
        arrival = stamp - _BEFORE - slide
        way = (arrival - min(max(arrival, 0), stay)) / slide * (1 + size) / 2  # touching at 1 slide
        cover = label.resized(size, size).moved(
            way * heading[0] * label.width, way * heading[1] * label.height
        )
        image = paste(image, cover, *other.at(stamp))
        yield Shot(stamp, image, label, 1 - cover.intersection(label).area / label.area)


def away(clip: Clip, other: Clip, pan: float, stay: float, rate: float) -> Iterator[Shot]:
    """The view pans to the other clip, which is placed beside this one, and back."""
    times = np.cumsum([_BEFORE, pan, stay, pan])
    for stamp in _stamps(times[-1] + _AFTER, rate):
        image, label = clip.at(stamp)
        height, width = image.shape[:2]
        shift, later = np.interp([stamp, stamp + _EXPOSURE], times, [0, width, width, 0])
        if left := round(shift):
            beside = cv2.resize(other.at(stamp)[0], (width, height), None, 0, 0, cv2.INTER_NEAREST)
            image = _blur(np.hstack((image[:, left:], beside[:, :left])), later - shift)
        yield _shot(stamp, image, label.moved(-left, 0))


def jerks(clip: Clip, swing: float, rate: float, count: int = 4) -> Iterator[Shot]:
    """Once a second the view swings by a quarter of its width, to and fro."""
    times = (_BEFORE + np.arange(count)[:, None] + (0, swing)).ravel()
    height, width = clip.images[0].shape[:2]
    # It turns towards the side on which the target has more room.
    side = 1 if np.mean(clip.labels[:, 0] + clip.labels[:, 2] / 2) < width / 2 else -1
    shifts = np.resize([0, 1, 1, 0], len(times)) * side * width / 4
    for stamp in _stamps(times[-1] + _AFTER, rate):
        image, label = clip.at(stamp)
        shift, later = np.interp([stamp, stamp + _EXPOSURE], times, shifts).tolist()
        if shift:
            view = Box(-round(shift), 0, width, height)
            image = _blur(Frame(image).sample(view, width, height), later - shift)
        yield _shot(stamp, image, label.moved(round(shift), 0))


def roll(clip: Clip, rate: float, turn: float = math.pi / 2, seconds: float = 2) -> Iterator[Shot]:
    """The view turns about the target. The label is the upright box around the turned one."""
    for stamp in _stamps(_BEFORE + seconds + _AFTER, rate):
        image, label = clip.at(stamp)
        if angle := turn * min(max((stamp - _BEFORE) / seconds, 0), 1):
            matrix = cv2.getRotationMatrix2D(
                label.moved(-0.5, -0.5).centre, -math.degrees(angle), 1
            )
            image = cv2.warpAffine(
                image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE
            )
        yield _shot(stamp, image, label.corners_turned(angle))


def _stamps(seconds: float, rate: float) -> Iterator[float]:
    return (index / rate for index in range(round(seconds * rate)))


def _shot(stamp: float, image: np.ndarray, label: Box) -> Shot:
    bounds = Box(0, 0, *image.shape[1::-1])
    return Shot(stamp, image, label, label.intersection(bounds).area / label.area)


def _blur(image: np.ndarray, pixels: float) -> np.ndarray:
    length = math.ceil(abs(pixels)) | 1
    return cv2.blur(image, (length, 1)) if length > 1 else image


def paste(image: np.ndarray, place: Box, source: np.ndarray, part: Box) -> np.ndarray:
    """Return a copy of the image with a part of the source stretched over a place."""
    x, y, width, height = map(round, place)
    left, top, columns, rows = map(
        int, Box(x, y, width, height).intersection(Box(0, 0, *image.shape[1::-1]))
    )
    if not (columns and rows):
        return image
    patch = Frame(source).sample(part, width, height)[top - y :, left - x :]
    image = image.copy()
    image[top : top + rows, left : left + columns] = patch[:rows, :columns]
    return image
