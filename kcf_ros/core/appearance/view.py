"""All that is computed from one box of one frame, before it is compared with anything."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from kcf_ros.core.appearance.crop import Crop
from kcf_ros.core.appearance.network import BOX_CELLS, CELL, CROP_CELLS, Template, load_network
from kcf_ros.core.appearance.stripes import Colours
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.imaging.frame import Frame

_SIDE, _ZOOM = CROP_CELLS * CELL, CROP_CELLS / BOX_CELLS
_INNER = np.s_[_SIDE // 4 : -_SIDE // 4, _SIDE // 4 : -_SIDE // 4]
_NOISE = 0.03  # of log brightness, added to a contrast so that a plain box has one too


class View(NamedTuple):
    crop: Crop
    features: np.ndarray  # the network's
    template: Template
    stripes: Colours
    contrast: float  # the logarithm of the spread of brightness in the box
    is_blank: bool  # of one colour all over, which would match itself anywhere

    @classmethod
    def of(cls, frame: Frame, box: Box) -> View:
        network, patch = load_network(), frame.sample(box.resized(_ZOOM, _ZOOM), _SIDE, _SIDE)
        crop = Crop.of(patch, frame.light.level)
        features = network.features(crop.pixels[None])
        (stripes,) = Colours.of_patches(patch[_INNER][None], frame.light)
        spread = float(cv2.meanStdDev(crop.pixels[_INNER])[1].sum()) / 3
        is_blank = not cv2.meanStdDev(patch)[1].any()
        template = network.template(features)
        return cls(crop, features, template, stripes, math.log(spread + _NOISE), is_blank)
