"""A walking person, drawn flat and seen from behind."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.drawing import Colour

WIDTH, HEIGHT = 0.6, 1.72  # in metres
_SCALE = 120  # pixels a metre
_STRIDES_PER_SECOND = 0.9
_SKIN, _SHOES = (135, 165, 215), (35, 35, 40)


class Outfit(NamedTuple):
    """Its colours are BGR."""

    jacket: Colour
    trim: Colour
    trousers: Colour
    hair: Colour


OUTFITS = {
    "person": Outfit((40, 110, 235), (225, 235, 240), (105, 65, 40), (30, 45, 75)),
    "stranger": Outfit((150, 70, 125), (200, 160, 190), (70, 70, 70), (35, 30, 30)),
}


def draw_figure(outfit: Outfit, time: float, speed: float) -> np.ndarray:
    """Draw a BGRA picture of WIDTH by HEIGHT metres, whose limbs swing more at a higher speed."""
    picture = np.zeros((round(HEIGHT * _SCALE), round(WIDTH * _SCALE), 4), np.uint8)

    def stroke(colour: Colour, thickness: float, *points: tuple[float, float]) -> None:
        """The points are metres to the right of the middle, and above the floor."""
        pixels = (np.array(points) * (1, -1) + (WIDTH / 2, HEIGHT)) * _SCALE
        line = [pixels.round().astype(np.int32)]
        cv2.polylines(picture, line, False, (*colour, 255), round(thickness * _SCALE), cv2.LINE_AA)

    swing = min(speed, 1) * math.sin(2 * math.pi * _STRIDES_PER_SECOND * time)
    for side in (-1, 1):
        lift = 0.25 * max(side * swing, 0)
        foot, hand = (side * 0.11, 0.06 + lift), (side * 0.255, 0.85 - 0.12 * side * swing)
        stroke(
            outfit.trousers, 0.15, (side * 0.09, 0.9), (side * 0.11, 0.5), (foot[0], foot[1] + 0.08)
        )
        stroke(_SHOES, 0.11, foot, (side * 0.13, foot[1]))
        stroke(outfit.jacket, 0.1, (side * 0.17, 1.37), (side * 0.24, 1.12), hand)
        stroke(_SKIN, 0.07, hand, (hand[0], hand[1] - 0.05))
        stroke(outfit.jacket, 0.2, (side * 0.08, 0.95), (side * 0.09, 1.34))
    stroke(outfit.jacket, 0.2, (0, 0.95), (0, 1.35))
    for height in (1.1, 1.25):
        stroke(outfit.trim, 0.04, (-0.16, height), (0.16, height))
    stroke(_SKIN, 0.09, (0, 1.47), (0, 1.55))
    stroke(outfit.hair, 0.19, (0, 1.58), (0, 1.62))
    return picture
