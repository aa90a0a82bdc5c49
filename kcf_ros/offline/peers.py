"""OpenCV's trackers behind our interface, to measure against."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.core.result import Result, State

PEERS = ("opencv-kcf", "opencv-csrt", "opencv-mosse")
REFERENCE = PEERS[0]


def has_peers() -> bool:
    return hasattr(cv2, "TrackerKCF_create")


class Peer:
    """It holds the last box while it reports a failure."""

    def __init__(self, name: str, admits_loss: bool) -> None:
        self._name, self._admits_loss = name, admits_loss

    def init(self, image: np.ndarray, box: Iterable[float], stamp: float | None = None) -> None:
        self._box = Box(*box)
        self._tracker = self._create()
        try:
            self._tracker.init(image, tuple(round(value) for value in self._box))
        except cv2.error:  # A box that it can't start on scores as a failure.
            self._tracker = None

    def update(self, image: np.ndarray, stamp: float | None = None) -> Result:
        try:
            is_found, box = self._tracker.update(image) if self._tracker else (False, ())
        except cv2.error:
            is_found = False
        if is_found:
            self._box = Box(*box)
        state = State.TRACKING if is_found else State.LOST
        return Result(self._box, state, float(is_found), 0.0, np.zeros((1, 1)))

    def _create(self) -> Any:
        contrib: Any = cv2
        if self._name == "opencv-csrt":
            return contrib.TrackerCSRT_create()
        if self._name == "opencv-mosse":
            return contrib.legacy.TrackerMOSSE_create()
        parameters = contrib.TrackerKCF_Params()
        if not self._admits_loss:
            # Otherwise it skips its work on the frames that it has lost.
            parameters.detect_thresh = 0
        return contrib.TrackerKCF_create(parameters)
