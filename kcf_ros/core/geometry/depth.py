"""From a box in a depth image to a distance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kcf_ros.core.geometry.sensor import Sensor
from kcf_ros.core.imaging.boxes import Box

_GRID = 24  # depth samples along each side
_SAMPLED_SIDES = 1.5  # box sides; the part outside the box shows the background's depth
_CENTRE_SIGMA = 0.25  # box sides; a Gaussian gives the box's middle the most weight
_OFFSETS = ((np.arange(_GRID) + 0.5) / _GRID - 0.5) * _SAMPLED_SIDES  # box sides from the centre
_INSIDE = np.maximum.outer(np.abs(_OFFSETS), np.abs(_OFFSETS)) < 0.5
_WEIGHTS = np.exp(-np.add.outer(_OFFSETS**2, _OFFSETS**2) / (2 * _CENTRE_SIGMA**2)) * _INSIDE
_WEIGHTS /= _WEIGHTS.sum()
_THICKNESS = 0.06  # Depths that differ by less than this share of the distance are one surface.

# A surface is the target's only if it holds over this share of the box's weight.
_MIN_BOX_SHARE = 0.1
# It is background if it also holds this share of the readings around the box, or more.
_MAX_SURROUND_SHARE = 0.3
# A flat target on a wall, such as a poster, counts all the same. It must hold over these shares
# of the weight of the box's readings, and of the whole box's weight, holes included.
_FLAT_READINGS_SHARE = 0.6
_FLAT_BOX_SHARE = 0.5
# In the choice among surfaces, each share of the surroundings costs this share of the box.
_SURROUND_PENALTY = 0.7


class Depth(NamedTuple):
    values: np.ndarray
    unit: float  # in metres
    frame_id: str = ""

    @property
    def sensor(self) -> Sensor:
        rows, columns = self.values.shape
        return Sensor(self.frame_id, columns, rows)


def target_depth(depth: np.ndarray, box: Box) -> float | None:
    """Return the depth of the surface that fills a box's middle and not its surroundings."""
    centre_x, centre_y = box.centre
    rows = np.floor(centre_y + _OFFSETS * box.height).astype(int)
    columns = np.floor(centre_x + _OFFSETS * box.width).astype(int)
    shown = np.outer(
        (rows >= 0) & (rows < depth.shape[0]), (columns >= 0) & (columns < depth.shape[1])
    )
    values = depth[rows.clip(0, depth.shape[0] - 1)[:, None], columns.clip(0, depth.shape[1] - 1)]
    valid = shown & np.isfinite(values) & (values > 0)
    if values.dtype.kind == "u":  # Some sensors mark a hole with the largest value.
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
    is_flat_target = (share > _FLAT_READINGS_SHARE * weights[-1]) & (share > _FLAT_BOX_SHARE)
    plausible = (share > _MIN_BOX_SHARE) & ((outside < _MAX_SURROUND_SHARE) | is_flat_target)
    if not plausible.any():
        return None
    best = np.where(plausible, share - _SURROUND_PENALTY * outside, -1).argmax()
    return float(np.median(inner[first[best] : last[best]]))
