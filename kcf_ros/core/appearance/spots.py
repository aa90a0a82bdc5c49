"""Where a whole frame has the target's colours, at a cost that ignores its size."""

from __future__ import annotations

import math

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.colours import describe_colours, nearest_bins
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.model.response import top_peaks

_COUNT = 4
_SAMPLES = 4  # along the target's side
_MOST_SAMPLES = 160 * 90


def colour_spots(frame: Frame, histogram: np.ndarray, box: Box) -> list[Box]:
    """Return a few boxes of this size, best first."""
    step = max(box.side / _SAMPLES, math.sqrt(frame.bounds.area / _MOST_SAMPLES))
    columns, rows = math.ceil(frame.width / step), math.ceil(frame.height / step)
    patch = frame.turned(0).sample(frame.bounds, columns, rows)
    bins = nearest_bins(describe_colours(patch, frame.light.level).reshape(3, rows, columns))
    everywhere = (np.bincount(bins.ravel(), minlength=len(histogram)) + 1) / bins.size
    posterior = (histogram / (histogram + everywhere)).astype(np.float32).take(bins)
    width, height = (math.ceil(length / step / 2) for length in box[2:])
    middle, around = (cv2.blur(posterior, (width * n | 1, height * n | 1)) for n in (1, 6))
    blobs = middle - around / 2  # A wide area of those colours is no target.
    return [
        Box.around((x + 0.5) / columns * frame.width, (y + 0.5) / rows * frame.height, *box[2:])
        for y, x in top_peaks(blobs, _COUNT, 4 * height, 4 * width)
    ]
