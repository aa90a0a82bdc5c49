"""Small synthetic scenes whose truth is known exactly."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from kcf_ros import Box

ROOT = Path(__file__).resolve().parent.parent
HOME = Box(100, 80, 48, 56)


@cache
def photograph(name):
    crops = {
        "face": lambda: data.astronaut()[20:200, 150:300],
        "cat": lambda: data.chelsea()[40:280, 110:370],
        "cup": lambda: data.coffee()[20:320, 150:430],
        "sky": data.rocket,
    }
    return cv2.cvtColor(crops[name](), cv2.COLOR_RGB2BGR)


def scene(*boxes, size=(320, 240), kinds=None):
    """A BGR frame with a photograph, by default the face, in each box."""
    image = cv2.resize(photograph("sky"), size)
    for box, kind in zip(boxes, kinds or ["face"] * len(boxes), strict=True):
        x, y, width, height = box
        source = cv2.resize(
            photograph(kind), (round(width), round(height)), interpolation=cv2.INTER_AREA
        )
        matrix = np.array([[width / source.shape[1], 0, x], [0, height / source.shape[0], y]])
        cv2.warpAffine(source, matrix, size, image, borderMode=cv2.BORDER_TRANSPARENT)
    return image


def walk(count, step=(2, 1), start=HOME):
    return [start.moved(step[0] * index, step[1] * index) for index in range(count)]
