"""The built-in scene: a face that passes behind a wall, and then has a cat slide over it.

It is put together from the photographs that come with scikit-image.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cache, partial

import cv2
import numpy as np

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.footage.sequence import Sequence
from kcf_ros.footage.staging import paste

LENGTH = 450
_CROSSING = 300  # frames in which the face crosses the picture; then it nearly rests
_WIDTH, _HEIGHT = 640, 480
_MIN_FACE_SCORE = 0.8  # The detector needs this correlation with the photograph.
_WALL = Box(330, 0, 135, _HEIGHT)


def builtin_scene(width: int = _WIDTH, height: int = _HEIGHT) -> Sequence:
    """The target is labelled absent while less than half of it shows."""
    labels = np.full((LENGTH, 4), np.nan)
    for index in range(LENGTH):
        box = _target(index)
        if max(box.intersection(cover).area for cover in (_WALL, _slider(index))) < box.area / 2:
            labels[index] = box.zoomed(width / _WIDTH, height / _HEIGHT)
    return Sequence("built-in scene", partial(_render, width, height), LENGTH, labels=labels)


def _target(index: int) -> Box:
    time = min(index / _CROSSING, 1) + max(index / _CROSSING - 1, 0) / 8
    size = 74 + 20 * math.sin(2 * math.pi * 1.3 * time)
    x = np.interp(time, (0, 0.2, 0.4, 0.75, 1), (90, 220, 200, 550, 570))
    return Box.around(float(x), 240 + 90 * math.sin(2 * math.pi * 1.5 * time), size, size * 1.2)


def _slider(index: int) -> Box:
    """It rises from below the picture, takes two seconds to cover the face, stays, and sinks."""
    drop = np.interp(index - _CROSSING, (-40, -10, 50, 80, 115), (330, 120, 0, 0, 330))
    return _target(index).resized(1.35, 1.2).moved(0, float(drop))


def _render(width: int, height: int) -> Iterator[np.ndarray]:
    zoom = width / _WIDTH, height / _HEIGHT
    panorama = cv2.resize(
        cv2.cvtColor(_photograph("rocket"), cv2.COLOR_RGB2BGR), (width * 5 // 4, height)
    )
    left, _, wall_width, _ = (round(value) for value in _WALL.zoomed(*zoom))
    bricks = cv2.resize(_photograph("brick")[:, :150], (wall_width, height))
    wall = (bricks[..., None] * (0.8, 0.95, 0.9)).astype(np.uint8)
    cat = cv2.cvtColor(_photograph("chelsea")[40:280, 110:370], cv2.COLOR_RGB2BGR)
    for index in range(LENGTH):
        pan = index * (width // 4) // LENGTH
        image = panorama[:, pan : pan + width]
        for picture, box in ((_face(), _target(index)), (cat, _slider(index))):
            image = paste(image, box.zoomed(*zoom), picture, Box(0, 0, *picture.shape[1::-1]))
        image[:, left : left + wall_width] = wall
        yield image


def find_face(image: np.ndarray) -> list[Detection]:
    """Detect this scene's face crudely, by matching its photograph at several sizes."""
    zoom = 160 / image.shape[1]
    small = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    found = []
    for width in range(13, 25):
        template = cv2.resize(_face(), (width, round(width * 1.2)), interpolation=cv2.INTER_AREA)
        _, score, _, (x, y) = cv2.minMaxLoc(
            cv2.matchTemplate(small, template, cv2.TM_CCOEFF_NORMED)
        )
        box = Box(x, y, width, len(template)).zoomed(1 / zoom, 1 / zoom)
        found.append(Detection(box, score, "face"))
    best = max(found, key=lambda detection: detection.score)
    return [best] if best.score > _MIN_FACE_SCORE else []


@cache
def _face() -> np.ndarray:
    return cv2.cvtColor(_photograph("astronaut")[20:200, 150:300], cv2.COLOR_RGB2BGR)


def _photograph(name: str) -> np.ndarray:
    from skimage import data  # An old scikit-image loads SciPy, which would slow every command.

    return getattr(data, name)()
