"""Whether a camera is frozen: a stuck driver goes on sending its last image."""

from __future__ import annotations

from typing import Any

import numpy as np

from kcf_ros.messages.stamps import seconds

_SAMPLE_STRIDE = 997  # bytes; a sample tells most images apart, without reading them whole


class RepeatedFrameError(ValueError):
    """A frame and its stamp are those of the one before."""


class Repeats:
    """It compares each image of a stream with the one before."""

    def __init__(self) -> None:
        self.same_pixels = 0  # So many images in a row had the same pixels.
        self.same_message = 0  # So many in a row had the same stamp too.
        self._data: np.ndarray = np.zeros(0, np.uint8)
        self._sample, self._stamp = b"", 0.0

    def add(self, message: Any) -> None:
        data, stamp = np.frombuffer(message.data, np.uint8), seconds(message.header)
        sample = data[::_SAMPLE_STRIDE].tobytes()
        is_same = sample == self._sample and np.array_equal(data, self._data)
        self.same_pixels = self.same_pixels + 1 if is_same else 0
        self.same_message = self.same_message + 1 if is_same and stamp == self._stamp else 0
        self._data, self._sample, self._stamp = data, sample, stamp
