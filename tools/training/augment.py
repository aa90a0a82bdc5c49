"""What cameras, light and overlays do to a picture."""

import math
from random import Random

import cv2
import numpy as np

_GREY = np.tile([0.114, 0.587, 0.299], (3, 1))
_CROSS = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / 3**0.5  # turns a colour about grey
_GRAIN = np.random.default_rng(0).normal(0, 1, 1 << 17).astype(np.float32)


class Camera:
    """All crops of one example share a camera. Other colours make a known target a new one."""

    def __init__(self, random: Random) -> None:
        self._random = random
        hue = random.uniform(0, math.tau) if random.random() < 0.7 else 0.0
        saturation = 0.0 if random.random() < 0.12 else 1.5 ** random.gauss(0, 1)
        chroma = (math.cos(hue) * np.eye(3) + math.sin(hue) * _CROSS) @ (np.eye(3) - _GREY)
        self._matrix = _GREY + saturation * chroma
        self._is_grey = not saturation
        self._is_negative = random.random() < 0.15
        self._gain = 2 ** random.uniform(-1.5, 0.3) if random.random() < 0.3 else 1.0
        self._coarseness = 2 ** random.uniform(0.5, 2.7) if random.random() < 0.15 else 1.0
        self._noise = random.uniform(1, 6) if random.random() < 0.25 else 0.0
        self._overlay = random.getrandbits(32) if random.random() < 0.05 else None

    def shoot(self, patch: np.ndarray, level: float) -> tuple[np.ndarray, float]:
        """Return a crop under its own light and blur, and the frame's mean level."""
        random, side = self._random, len(patch)
        if self._is_negative:
            patch, level = ~patch, 255 - level
        if random.random() < 0.06:
            patch = _shade(random, patch)
        exposure = self._gain * 2 ** random.gauss(0, 0.15)
        matrix = _GREY if random.random() < 0.015 else self._matrix
        if not self._is_grey and matrix is not _GREY:
            tint = 0.12 if random.random() < 0.1 else 0.02
            matrix = matrix * [[1 + random.gauss(0, tint)] for _ in range(3)]
        patch = cv2.transform(patch, matrix * exposure)
        level *= exposure * 2 ** random.gauss(0, 0.6 if random.random() < 0.15 else 0.12)
        if random.random() < 0.12:
            patch = cv2.blur(patch, (random.choice((1, 3, 5, 7)), random.choice((1, 3, 5))))
        if self._coarseness > 1:
            small = round(side / max(self._coarseness * 2 ** random.gauss(0, 0.3), 1))
            patch = cv2.resize(cv2.resize(cv2.blur(patch, (3, 3)), (small, small)), (side, side))
        if self._noise:
            grain = _GRAIN[random.randrange(1 << 16) :][: patch.size].reshape(patch.shape)
            patch = cv2.addWeighted(patch, 1, grain, self._noise, 0, dtype=cv2.CV_8U)
        if self._overlay is not None and random.random() < 0.8:
            _burn_in(Random(self._overlay), patch)
        if random.random() < 0.03:
            _fence(random, patch)
        return patch, min(level, 255)


def _shade(random: Random, patch: np.ndarray) -> np.ndarray:
    """Cast a shadow of up to three stops, whose straight edge may lie anywhere."""
    angle, steps = random.uniform(0, math.tau), np.linspace(-1, 1, len(patch), dtype=np.float32)
    depth = np.add.outer(steps * math.sin(angle), steps * math.cos(angle)) + random.uniform(-0.5, 1)
    gain = 1 - (depth * random.uniform(3, 30)).clip(0, 1) * (1 - 2 ** -random.uniform(0.7, 3))
    return (patch * gain[..., None]).astype(np.uint8)


def _burn_in(random: Random, patch: np.ndarray) -> None:
    """Draw a crosshair or text in the middle, where it stays for a tracker that sticks to it."""
    colour = random.choice([(255,) * 3, (0,) * 3, tuple(random.choices((0, 255), k=3))])
    x, y = (len(patch) // 2 + random.randint(-6, 6) for _ in range(2))
    thickness = random.randint(1, 3)
    if random.random() < 0.5:
        cv2.drawMarker(patch, (x, y), colour, cv2.MARKER_CROSS, random.randint(16, 90), thickness)
    else:
        text, size = str(random.getrandbits(20)), random.uniform(0.4, 1)
        cv2.putText(patch, text, (x - 30, y + 6), cv2.FONT_HERSHEY_SIMPLEX, size, colour, thickness)


def _fence(random: Random, patch: np.ndarray) -> None:
    period = random.randint(7, 28)
    is_bar = (np.arange(len(patch)) + random.randrange(period)) % period < period * random.uniform(
        0.15, 0.4
    )
    (patch if random.random() < 0.5 else patch.swapaxes(0, 1))[is_bar] = random.randint(10, 230)
