"""Made-up objects: random shapes, filled with pieces of real footage, that bend between views."""

import math
from random import Random

import cv2
import numpy as np
from tiles import BOX_PIXELS, TILE_PIXELS

from kcf_ros import Box
from kcf_ros.core.imaging.frame import resample

_SIDE = 64  # pixels along a sprite's picture
_GRID = np.dstack(np.meshgrid(*[np.arange(_SIDE, dtype=np.float32)] * 2))
MIDDLE = Box.around(TILE_PIXELS / 2, TILE_PIXELS / 2, BOX_PIXELS, BOX_PIXELS)  # a tile's own box


class Sprite:
    def __init__(self, random: Random, upper: np.ndarray, lower: np.ndarray | None = None) -> None:
        """The textures are the middles of tiles. With two, it is dressed in both."""
        self._random = random
        self._kind = random.choices(("rectangle", "star", "limbed"), (0.25, 0.4, 0.35))[0]
        count = random.randint(5, 12) if self._kind == "star" else random.randint(3, 5)
        spread = random.uniform(0.1, 0.6)
        self._rays = [
            ((n + random.random() * 0.8) / count * math.tau, 1 - spread * random.random())
            for n in range(count)
        ]
        self._body = random.randint(7, 15), random.randint(9, 19)
        self._limb = random.randint(3, 8)
        zoom = random.uniform(0.9, 1.3)
        self._texture = resample(upper, MIDDLE.resized(zoom, zoom), _SIDE, _SIDE)
        if lower is not None:
            waist = random.randint(20, 44)
            self._texture[waist:] = resample(lower, MIDDLE, _SIDE, _SIDE)[waist:]

    def draw(self, change: float) -> np.ndarray:
        """Draw it as BGRA, cut to its box. At a `change` of 1 it bends as much as a walker."""
        random, texture = self._random, self._texture
        if self._kind == "rectangle" and change < 0.5:
            return cv2.cvtColor(texture, cv2.COLOR_BGR2BGRA)
        mask = self._mask(change)
        # The texture slides within the outline, as on a body that turns away.
        knots = np.array([random.gauss(0, 3.5 * change) for _ in range(32)], np.float32)
        flow = cv2.resize(knots.reshape(4, 4, 2), (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
        flow[..., 0] += random.gauss(0, 4 * change)
        bent = cv2.remap(texture, _GRID + flow, None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        picture = cv2.cvtColor(bent, cv2.COLOR_BGR2BGRA)
        picture[..., 3] = mask
        x, y, width, height = cv2.boundingRect(mask)
        return picture[y : y + height, x : x + width]

    def _mask(self, change: float) -> np.ndarray:
        random, middle = self._random, _SIDE // 2
        mask = np.zeros((_SIDE, _SIDE), np.uint8)
        swing = change * (0.4 if self._kind == "limbed" else 0.1)
        tips = []
        for angle, length in self._rays:
            angle += random.gauss(0, swing)
            length = min(length * (1 + random.gauss(0, 0.12 * change)), 1) * (middle - 2)
            tips.append(
                (round(middle + length * math.cos(angle)), round(middle + length * math.sin(angle)))
            )
        if self._kind == "rectangle":
            mask[4:-4, 4:-4] = 255
        elif self._kind == "star":
            cv2.fillPoly(mask, [np.array(tips)], 255)
        else:
            cv2.ellipse(mask, (middle, middle), self._body, 0, 0, 360, 255, cv2.FILLED)
            for tip in tips:
                cv2.line(mask, (middle, middle), tip, 255, self._limb)
        return mask


def paste(
    image: np.ndarray, picture: np.ndarray, place: Box, shown: np.ndarray | None = None
) -> None:
    """Blend a BGRA picture into a tile, and take what it covers out of the mask `shown`."""
    x, y, width, height = map(round, place)
    left, top, columns, rows = map(
        int, Box(x, y, width, height).intersection(Box(0, 0, *image.shape[1::-1]))
    )
    if not (columns and rows):
        return
    picture = cv2.resize(picture, (width, height))[top - y :, left - x :][:rows, :columns]
    alpha = picture[..., 3] * np.float32(1 / 255)
    part = np.s_[top : top + rows, left : left + columns]
    image[part] = cv2.blendLinear(
        cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR), image[part], alpha, 1 - alpha
    )
    if shown is not None:
        shown[part] *= 1 - alpha
