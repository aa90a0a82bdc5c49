"""How far the whole scene has moved between two frames."""

from __future__ import annotations

from weakref import WeakKeyDictionary, ref

import cv2
import numpy as np

from kcf_ros.core.imaging.frame import Frame

_SIZE = 96, 64
_TAPER = cv2.createHanningWindow(_SIZE, cv2.CV_32F)
_LEAST_PEAK = 0.12  # of the phase correlation; a lower one is chance

# Kept while a frame lives, so that the work is done once for all targets.
_THUMBNAILS: WeakKeyDictionary[Frame, np.ndarray] = WeakKeyDictionary()
_SHIFTS: WeakKeyDictionary[Frame, tuple[ref[Frame], tuple[float, float]]] = WeakKeyDictionary()


def scene_shift(before: Frame, frame: Frame) -> tuple[float, float]:
    """Return the shift in pixels of the later frame, or zero if the two share too little."""
    if frame not in _SHIFTS or _SHIFTS[frame][0]() is not before:
        (x, y), peak = cv2.phaseCorrelate(_thumbnail(before), _thumbnail(frame))
        shift = x * frame.width / _SIZE[0], y * frame.height / _SIZE[1]
        _SHIFTS[frame] = ref(before), shift if peak > _LEAST_PEAK else (0.0, 0.0)
    return _SHIFTS[frame][1]


def _thumbnail(frame: Frame) -> np.ndarray:
    if frame not in _THUMBNAILS:
        grey = cv2.cvtColor(frame.sample(frame.bounds, *_SIZE), cv2.COLOR_BGR2GRAY)
        _THUMBNAILS[frame] = (grey - np.float32(grey.sum() / grey.size)) * _TAPER
    return _THUMBNAILS[frame]
