"""Decoding one compressed image, from a file or from a message."""

from __future__ import annotations

import cv2
import numpy as np

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


def decode_image(data: bytes) -> np.ndarray | None:
    """Grey or BGR at the image's own bit depth; None if it is corrupt or cut off."""
    # OpenCV 4 fills the missing part of a cut-off JPEG with old rows, and says nothing.
    if not data or (
        data.startswith(_JPEG_START) and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN)
    ):
        return None
    try:
        return cv2.imdecode(
            np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
        )
    except cv2.error:
        return None
