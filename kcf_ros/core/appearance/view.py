"""All that is computed from one box of one frame, before it is compared with anything."""

from __future__ import annotations

from functools import cached_property

from kcf_ros.core.appearance.crop import Crop
from kcf_ros.core.appearance.network import BOX_CELLS, CELL, CROP_CELLS, Template, load_network
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame

_SIDE, _ZOOM = CROP_CELLS * CELL, CROP_CELLS / BOX_CELLS


class View:
    def __init__(self, crop: Crop) -> None:
        self.crop, self.features = crop, load_network().features(crop.pixels[None])

    @classmethod
    def of(cls, frame: Frame, box: Box) -> View:
        patch = frame.sample(box.resized(_ZOOM, _ZOOM), _SIDE, _SIDE)
        return cls(Crop.of(patch, frame.light.level))

    @cached_property
    def template(self) -> Template:
        return load_network().template(self.features)
