"""Soft assignment of colours to the eleven basic English colour names.

The table is derived here from a few prototype shades of each name, by distance in Lab. It is not
the table that van de Weijer and others learnt from photographs, whose licence is unclear.
"""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

PROTOTYPES_RGB = {
    "black": [(10, 10, 10), (35, 35, 38)],
    "blue": [(30, 60, 200), (100, 160, 225), (25, 40, 100)],
    "brown": [(120, 75, 40), (165, 125, 85)],
    "grey": [(95, 95, 95), (155, 155, 155)],
    "green": [(40, 160, 50), (55, 95, 45), (145, 195, 105)],
    "orange": [(240, 135, 30)],
    "pink": [(240, 150, 180), (230, 70, 150)],
    "purple": [(120, 50, 160), (160, 125, 195)],
    "red": [(210, 30, 30), (135, 25, 30)],
    "white": [(245, 245, 245), (210, 210, 210)],
    "yellow": [(240, 220, 50), (225, 215, 130)],
}
_SOFTNESS = 14.0  # in Lab units


def _lab(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb.astype(np.float32)[None] / 255, cv2.COLOR_RGB2Lab)[0]


@cache
def name_table() -> np.ndarray:
    """Return each name's probability for each 15-bit colour, as (32768, 11)."""
    colours = _lab(np.indices((32, 32, 32)).reshape(3, -1).T * 8 + 4)
    distances = np.array(
        [
            ((colours - _lab(np.array(shades))[:, None]) ** 2).sum(axis=2).min(axis=0)
            for shades in PROTOTYPES_RGB.values()
        ]
    )
    weights = np.exp((distances.min(axis=0) - distances) / (2 * _SOFTNESS**2))
    return np.ascontiguousarray((weights / weights.sum(axis=0)).T, np.float32)


def colour_names(patch: np.ndarray) -> np.ndarray:
    """Return the name probabilities of a BGR patch, as (rows, columns, 11)."""
    return name_table().take(cv2.cvtColor(patch, cv2.COLOR_BGR2BGR555).view(np.uint16)[..., 0], 0)
