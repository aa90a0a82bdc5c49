"""From a box in a depth image to a distance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kcf_ros.core.geometry.sensor import Sensor
from kcf_ros.core.imaging.boxes import Box

_GRID = 24  # depth samples along each side
_REACH = 1.5  # of the sampled region over the box; the part outside shows the background's depth
_OFFSETS = ((np.arange(_GRID) + 0.5) / _GRID - 0.5) * _REACH
_INSIDE = np.maximum.outer(np.abs(_OFFSETS), np.abs(_OFFSETS)) < 0.5
_WEIGHTS = np.exp(-np.add.outer(_OFFSETS**2, _OFFSETS**2) / (2 * 0.25**2)) * _INSIDE
_WEIGHTS /= _WEIGHTS.sum()
_THICKNESS = 0.06  # depths within this ratio of each other are one surface


class Depth(NamedTuple):
    values: np.ndarray
    unit: float  # in metres
    frame_id: str = ""

    @property
    def sensor(self) -> Sensor:
        rows, columns = self.values.shape
        return Sensor(self.frame_id, columns, rows)


def target_depth(depth: np.ndarray, box: Box) -> float | None:
    """The depth of the surface that fills a box's middle and not its surroundings, if any does."""
    centre_x, centre_y = box.centre
    rows = np.floor(centre_y + _OFFSETS * box.height).astype(int)
    columns = np.floor(centre_x + _OFFSETS * box.width).astype(int)
    shown = np.outer(
        (rows >= 0) & (rows < depth.shape[0]), (columns >= 0) & (columns < depth.shape[1])
    )
    values = depth[rows.clip(0, depth.shape[0] - 1)[:, None], columns.clip(0, depth.shape[1] - 1)]
    valid = shown & np.isfinite(values) & (values > 0)
    if values.dtype.kind == "u":  # some sensors mark a hole with the largest value
        valid &= values < np.iinfo(values.dtype).max
    inner = values[valid & _INSIDE].astype(float)
    if not inner.size:
        return None
    order = inner.argsort()
    inner = inner[order]
    weights = np.concatenate(([0], _WEIGHTS[valid & _INSIDE][order].cumsum()))
    outer = np.sort(values[valid & ~_INSIDE])
    near, far = inner * (1 - _THICKNESS), inner * (1 + _THICKNESS)
    first, last = inner.searchsorted(near), inner.searchsorted(far, "right")
    share = weights[last] - weights[first]
    outside = (outer.searchsorted(far, "right") - outer.searchsorted(near)) / max(outer.size, 1)
    # A surface that goes on outside the box is background, unless it is all there is: a poster.
    plausible = (share > 0.1) & ((outside < 0.3) | (share > 0.6 * weights[-1]) & (share > 0.5))
    if not plausible.any():
        return None
    best = np.where(plausible, share - 0.7 * outside, -1).argmax()
    return float(np.median(inner[first[best] : last[best]]))
