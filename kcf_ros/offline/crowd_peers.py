"""Trackers by detection from the `trackers` package, to measure against."""

from __future__ import annotations

import importlib
import importlib.util

import numpy as np

from kcf_ros.core.fusion.detections import Detection
from kcf_ros.core.imaging.boxes import Box

_CLASSES = {"bytetrack": "ByteTrackTracker", "botsort": "BoTSORTTracker"}
CROWD_PEERS = tuple(_CLASSES)


def has_crowd_peers() -> bool:
    return importlib.util.find_spec("trackers") is not None


class CrowdPeer:
    """A peer keeps its own defaults, but for the frame rate."""

    def __init__(self, name: str, rate: float) -> None:
        self._tracker = getattr(importlib.import_module("trackers"), _CLASSES[name])(
            frame_rate=rate
        )
        self._reads_frames = name == "botsort"  # It measures the camera's motion.

    def update(self, image: np.ndarray, detections: list[Detection]) -> dict[str, Box]:
        corners = np.array([each.box for each in detections]).reshape(-1, 4)
        corners[:, 2:] += corners[:, :2]
        scores = np.array([each.score for each in detections])
        given = importlib.import_module("supervision").Detections(corners, confidence=scores)
        tracked = self._tracker.update(given, image if self._reads_frames else None)
        return {
            str(id): Box(left, top, right - left, bottom - top)
            for id, (left, top, right, bottom) in zip(
                tracked.tracker_id, tracked.xyxy.tolist(), strict=True
            )
            if id >= 0
        }
