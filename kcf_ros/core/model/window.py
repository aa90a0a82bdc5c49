"""The search window: a fixed grid of cells that follows the target's position and size."""

from __future__ import annotations

import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.fourier import centred, fourier, hann, odd
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.settings.tracker import WindowConfig

_MIN_SIDE = 40.0  # pixels; a tiny target moves by many times its own size


class Window:
    """The grid and the target's size on it never change, so neither does the cost of a frame."""

    def __init__(self, config: WindowConfig, box: Box) -> None:
        extent = max(config.extent, min(_MIN_SIDE / box.side, config.cells / 3))

        def reach(length: float) -> float:
            """Return the window's length over the target's; a long thin target must still fit."""
            ratio = extent * (box.side / length) ** (1 - config.elongation)
            return max(ratio, min(extent, 1.5))

        across, down = reach(box.width), reach(box.height)
        stretch = np.clip(np.sqrt(box.width * across / box.height / down), 0.5, 2)
        self.rows, self.columns = odd(config.cells / stretch), odd(config.cells * stretch)
        self._reach = min(across, self.columns / 2), min(down, self.rows / 2)  # two cells thick
        self.cell_size = config.cell_size
        self.target_columns = self.columns / self._reach[0]
        self.target_rows = self.rows / self._reach[1]
        self.target_side = (self.target_columns * self.target_rows) ** 0.5
        self.middle = (  # the target's part of a patch
            _middle(self.rows * self.cell_size, self.target_rows * self.cell_size),
            _middle(self.columns * self.cell_size, self.target_columns * self.cell_size),
        )
        self.fourier = fourier(self.rows, self.columns)
        self.taper = hann(self.rows)[:, None] * hann(self.columns)

        # Coarse cells get a response of twice their resolution, for a truer peak.
        self.density = 2 if config.cell_size > 3 else 1
        self.response_fourier = fourier(self.rows, self.columns, None, self.density)
        rows, columns = self.response_fourier.shape
        radius = (centred(rows)[:, None] * 2 / rows) ** 2 + (centred(columns) * 2 / columns) ** 2
        self.prior = np.maximum(1 - config.centre_bias * radius, 0)

    def region(self, box: Box) -> Box:
        return box.resized(*self._reach)

    def sample(self, frame: Frame, box: Box) -> np.ndarray:
        return frame.sample(
            self.region(box), self.columns * self.cell_size, self.rows * self.cell_size
        )

    def move(self, box: Box, angle: float, shift_x: float, shift_y: float) -> Box:
        """Move a box by a shift in cells."""
        return box.moved_along(
            angle,
            shift_x * box.width / self.target_columns,
            shift_y * box.height / self.target_rows,
        )


def _middle(pixels: int, length: float) -> slice:
    """Keep a multiple of four pixels, which is quickest to shrink."""
    kept = max(int(length) // 4 * 4, 4)
    return slice((pixels - kept) // 2, (pixels + kept) // 2)
