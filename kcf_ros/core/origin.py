"""Noticing that a track has slid onto the background."""

from __future__ import annotations

from kcf_ros.core.boxes import Box
from kcf_ros.core.frame import Frame
from kcf_ros.core.recovery import Trusted

_DISTINCT = 0.45  # the colour separation that a first view needs, for its loss to mean anything
_FADED = 0.45  # share of that separation below which the box blends into its surroundings
_UNLIKE = 0.42  # identity with the first view
_INTERVAL, _STRIKES = 8, 3


class Origin:
    """A slow slide is learnt as it happens, so confidence never falls. Two things still show it:
    the box no longer stands out from its surroundings, and it is unlike the first view.
    """

    def __init__(self, trusted: Trusted) -> None:
        self.trusted = trusted
        self._faded_frames = self._strikes = 0

    def is_abandoned(self, frame: Frame, box: Box, separation: float) -> bool:
        model, judge, _ = self.trusted
        if model.separation < _DISTINCT or separation > _FADED * model.separation:
            self._faded_frames = self._strikes = 0
            return False
        self._faded_frames += 1
        if self._faded_frames % _INTERVAL:
            return False
        is_unlike = judge.identity(judge.assess(frame, model.locate(frame, box))) < _UNLIKE
        self._strikes = self._strikes + 1 if is_unlike else 0
        return self._strikes >= _STRIKES
