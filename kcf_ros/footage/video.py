"""Frames from a video file or a camera."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from kcf_ros.footage.containers import is_incomplete

VIDEO_SUFFIXES = {".mp4", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".m4v"}
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
# OpenCV 4.6 alone reads a rotation tag anticlockwise.
_TAG_SIGN = -1 if cv2.__version__.startswith("4.6.") else 1
_MAX_RETRIES = 1000  # So many reads past a failure look for a frame that follows it.


def opencv_name(path: Path) -> str:
    """Return the path in a form that OpenCV takes for a file."""
    try:
        str(path).encode()
    except UnicodeEncodeError:  # OpenCV would crash.
        raise ValueError(f"{path}: OpenCV needs a video's path in UTF-8; rename it") from None
    return os.path.join(os.curdir, path)  # FFmpeg would take what precedes a colon for a protocol.


def measure_video(path: Path) -> tuple[int, float]:
    """Return the count of frames and the rate that a video claims.

    Either may be off, or not positive.
    """
    capture = _capture(path)
    claims = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    return claims


def read_video(path: Path) -> Iterator[np.ndarray]:
    """Yield upright frames. A video that can't be read to its end raises ValueError there."""
    capture, count = _capture(path), 0
    try:
        claimed = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        turn = _TURNS.get(_TAG_SIGN * round(capture.get(cv2.CAP_PROP_ORIENTATION_META)) % 360)
        for image in _frames(capture):
            count += 1
            yield image if turn is None else cv2.rotate(image, turn)
        # OpenCV reports a frame that it can't decode as it does the end, but then goes on.
        retries = (capture.grab() for _ in range(min(claimed - count, _MAX_RETRIES)))
        if count != claimed and (is_incomplete(path) or any(retries)):
            total = f" of {claimed}" if claimed > count else ""
            raise ValueError(f"{path}: cut short or damaged; it ends after frame {count}{total}")
    finally:
        capture.release()


def read_camera(source: Path | int) -> Iterator[np.ndarray]:
    capture = _capture(source)
    try:
        yield from _frames(capture)
    finally:
        capture.release()


def _capture(source: Path | int) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(opencv_name(source) if isinstance(source, Path) else source)
    if not capture.isOpened():
        raise ValueError(f"{source}: can't be opened as a video or a camera")
    return capture


def _frames(capture: cv2.VideoCapture) -> Iterator[np.ndarray]:
    while (image := capture.read()[1]) is not None:
        yield image
