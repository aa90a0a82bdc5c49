"""The settings for keeping targets and fusing a detector. Times are seconds of image stamps."""

from __future__ import annotations

from dataclasses import dataclass

from kcf_ros.core.imaging.frame import MAX_FRAME_SIDE
from kcf_ros.core.settings.fields import Group, setting


@dataclass(frozen=True)
class DetectorConfig(Group):
    classes: tuple[str, ...] = setting(
        (), "Class names or numbers that may start a target; empty is all."
    )
    min_score: float = setting(0.3, "Detections that score less are ignored.", (0, 1))
    prefer: str = setting(
        "score",
        "Which detection starts a target: the surest, the largest or the most central.",
        choices=("score", "size", "centre"),
    )
    width: int = setting(
        0,
        "Width of the image that the detector's boxes refer to; 0 is the camera's.",
        (0, MAX_FRAME_SIDE),
    )
    height: int = setting(0, "Its height; 0 is the camera's.", (0, MAX_FRAME_SIDE))
    letterbox: bool = setting(False, "That image is padded evenly to its size, not stretched.")
    crop: bool = setting(False, "That image is a crop of the camera's middle, not stretched.")
    start: bool = setting(
        True, "Detections may start targets. If false, they only correct and find what was picked."
    )
    required: bool = setting(
        False, "A pick must be on a detection, and a target is LOST while the detector is silent."
    )
    confirm_timeout: float = setting(
        2.0,
        "Drop a target that the detector started and hasn't seen for this long; 0 is never.",
        (0, 3600),
    )
    patience: float = setting(
        1.5,
        "How long a target that was lost among others keeps its place before one may take it.",
        (0, 3600),
    )


@dataclass(frozen=True)
class HistoryConfig(Group):
    seconds: float = setting(1.5, "How long frames are kept for late detections.", (0, 60))
    megabytes: int = setting(256, "The most memory that those frames may take.", (0, 8192))


@dataclass(frozen=True)
class FusionConfig(Group):
    """It holds all settings of a `MultiTracker`, apart from those of its trackers."""

    max_targets: int = setting(1, "How many targets are followed at once.", (1, 100))
    lost_timeout: float = setting(
        60.0, "Give a lost target up after this long; 0 is never.", (0, 86400)
    )
    detector: DetectorConfig = DetectorConfig()
    history: HistoryConfig = HistoryConfig()
