"""Writing files whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over an input, or twice to one file."""
    taken = {path.resolve(): "an input" for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ValueError(f"{path} is {taken[path.resolve()]}; write to another file")
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name a file")
        if not path.resolve().parent.is_dir():
            raise ValueError(f"{path}: there is no folder {path.parent}")
        taken[path.resolve()] = "another output"


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` only if the block succeeds."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        yield path
        return
    path = path.resolve()
    scratch = path.with_name(f".{path.stem}.{os.getpid()}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def video_file(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that appends a BGR frame to a video. The first frame sets the size."""
    writer, size, count = cv2.VideoWriter(), (0, 0), 0

    def append(image: np.ndarray) -> None:
        nonlocal size, count
        if not count:
            size = image.shape[1], image.shape[0]
            if not writer.open(str(scratch), cv2.VideoWriter.fourcc(*"mp4v"), rate, size):
                raise ValueError(f"{path}: can't write a video there; use .mp4, .avi or .mkv")
        writer.write(cv2.resize(image, size))
        count += 1

    with whole_file(path) as scratch:
        try:
            yield append
        finally:
            writer.release()
        # OpenCV doesn't report a failed write.
        if not count or cv2.VideoCapture(str(scratch)).get(cv2.CAP_PROP_FRAME_COUNT) < count:
            raise ValueError(f"{path}: the video could not be written whole; is the disk full?")
