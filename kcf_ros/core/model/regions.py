"""A colour model that splits the box into a core and a related region around it.

The core always counts as the target. A pixel of the related region counts as far as it has the
core's colours, or moves with the core and not with the background. This is a reconstruction of a
tracker that was described in prose alone.
"""

from __future__ import annotations

import cv2
import numpy as np

from kcf_ros.core.model.colour import ColourModel, count_colours
from kcf_ros.core.model.window import Window
from kcf_ros.core.settings.tracker import ColourConfig

_CORE = 0.5  # of the box's side
_LEAST_MASS = 0.4  # share of the usual foreground in the box, under which the target is covered
_NOISE = 4.0  # grey levels by which two views of one thing differ anyway


class Regions(ColourModel):
    def __init__(self, config: ColourConfig, window: Window, patch: np.ndarray) -> None:
        super().__init__(config, window, patch)
        self._before: tuple[np.ndarray, tuple[float, float]] | None = None
        self._mass = 0.0

    def is_covered(self, bins: np.ndarray, shift: tuple[float, float]) -> bool:
        return self._mass > 0 and self._mass_in(bins, shift) < _LEAST_MASS * self._mass

    def learn(
        self, patch: np.ndarray, bins: np.ndarray, /, shift: tuple[float, float], rate_scale: float
    ) -> None:
        super().learn(patch, bins, shift, rate_scale)
        rate = min(self._config.learning_rate * rate_scale, 1) if self._mass else 1.0
        self._mass += (self._mass_in(bins, shift) - self._mass) * rate

    def _count(
        self, patch: np.ndarray, bins: np.ndarray, x: float, y: float
    ) -> tuple[np.ndarray, np.ndarray]:
        box, core = self._slices(bins, x, y, 1.0), self._slices(bins, x, y, _CORE)
        own, ring = count_colours(bins[core]), super()._count(patch, bins, x, y)[1].clip(0)
        own /= max(own.sum(), 1)
        belonging = (own / (own + ring / max(ring.sum(), 1) + 1e-4)).take(bins)
        grey = cv2.resize(
            cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY), bins.shape[::-1], None, 0, 0, cv2.INTER_AREA
        )
        grey = grey.astype(np.float32)
        if self._before:
            before, (old_x, old_y) = self._before
            belonging = (belonging + motion_cue(before, grey, (x - old_x, y - old_y), box)).clip(
                0, 1
            )
        self._before = grey, (x, y)
        belonging[core] = 1
        return count_colours(bins[box], belonging[box]), ring + count_colours(
            bins[box], 1 - belonging[box]
        )

    def _mass_in(self, bins: np.ndarray, shift: tuple[float, float]) -> float:
        x, y = (part * self._window.density for part in shift)
        inside = bins[self._slices(bins, x, y, 1.0)]
        return float(self._probability.take(inside).sum()) / max(inside.size, 1)


def motion_cue(
    before: np.ndarray, after: np.ndarray, shift: tuple[float, float], box: tuple[slice, slice]
) -> np.ndarray:
    """Score each pixel from 1, if it moved with the target, to -1, if with the background."""
    outside: np.ndarray = cv2.createHanningWindow(after.shape[::-1], cv2.CV_32F) ** 0.5
    outside[box] = 0
    outside = cv2.blur(outside, (5, 5))
    background, _ = cv2.phaseCorrelate(
        *((each - each.mean()) * outside for each in (before, after))
    )

    def difference(x: float, y: float) -> np.ndarray:
        matrix = np.array([[1, 0, x], [0, 1, y]], float)
        moved = cv2.warpAffine(before, matrix, after.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        return cv2.blur(cv2.absdiff(moved, after), (3, 3))

    with_target, with_background = difference(*shift), difference(*background)
    return (with_background - with_target) / (with_background + with_target + _NOISE)
