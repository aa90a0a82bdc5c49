"""Writing files whole or not at all, and over nothing but an earlier output."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

import cv2
import numpy as np

from kcf_ros.footage.containers import is_incomplete
from kcf_ros.footage.kinds import VIDEO, Kind
from kcf_ros.footage.layouts import holds_labels
from kcf_ros.footage.video import VIDEO_SUFFIXES, measure_video, opencv_name

VIDEO_SIDE = 1920  # pixels along the longest side of an annotated video


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, to write over an input or labels, twice to one file, or in vain."""
    taken = {os.path.realpath(path): "an input" for path in inputs if path}
    for path in filter(None, outputs):
        target = Path(os.path.realpath(path))
        if str(target) in taken:
            raise ValueError(f"{path} is {taken[str(target)]}; write to another file")
        taken[str(target)] = "another output"
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name a file")
        if holds_labels(path) or holds_labels(target):
            raise ValueError(f"{path} is a label file, which is an input; write to another file")
        if _is_stream(path):
            continue
        if not target.parent.is_dir():
            raise ValueError(f"{path}: there is no folder {target.parent}")
        for place in (target, target.parent):
            if place.exists() and not os.access(place, os.W_OK):
                raise ValueError(f"{place} is read-only; write elsewhere")


def check_replaceable(path: Path, kind: Kind) -> None:
    """Refuse to replace a file that holds anything but an output of this kind."""
    if not _is_stream(path) and path.exists() and path.stat().st_size and not kind.recognises(path):
        raise ValueError(
            f"{path} exists, and is not {kind.name} from an earlier run; "
            "write to another file, or remove it first"
        )


@contextmanager
def whole_file(path: Path, kind: Kind) -> Iterator[Path]:
    """Yield a scratch path that replaces `path`, mode and owner kept, if the block succeeds."""
    if _is_stream(path):
        raise ValueError(f"{path} is a pipe or a device; name a file")
    check_outputs([path], [])
    check_replaceable(path, kind)
    target = path.resolve()
    with tempfile.TemporaryDirectory(prefix=".kcf-", dir=target.parent) as folder:
        scratch = Path(folder, f"scratch{path.suffix}")
        yield scratch
        if target.exists():
            status = target.stat()
            for owner in ((status.st_uid, -1), (-1, status.st_gid)):
                with suppress(OSError):  # Only root may give a file away.
                    os.chown(scratch, *owner)
            shutil.copymode(target, scratch)
        scratch.replace(target)


@contextmanager
def text_file(path: Path, kind: Kind) -> Iterator[TextIO]:
    """Write as `whole_file` does, but to a stream such as /dev/stdout where it stands."""
    if _is_stream(path):
        number = _descriptor(path)
        with open(path if number is None else os.dup(number), "w", encoding="utf-8") as stream:
            yield stream
    else:
        with whole_file(path, kind) as scratch, scratch.open("w", encoding="utf-8") as file:
            yield file


@contextmanager
def video_file(path: Path, rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends a BGR frame to a video. The first frame sets the size."""
    writer, size, count = cv2.VideoWriter(), (0, 0), 0
    refusal = ValueError(f"{path}: can't write a video there; use .mp4, .avi or .mkv")
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise refusal

    def append(image: np.ndarray) -> None:
        nonlocal size, count
        if not count:
            size = image.shape[1], image.shape[0]
            if not writer.open(name, cv2.VideoWriter.fourcc(*"mp4v"), rate, size):
                raise refusal
        writer.write(cv2.resize(image, size))
        count += 1

    with whole_file(path, VIDEO) as scratch:
        name = opencv_name(scratch)
        try:
            yield append
        finally:
            writer.release()
        written = 0
        with suppress(ValueError):  # OpenCV doesn't report a failed write.
            claimed, _ = measure_video(scratch)
            written = 0 if is_incomplete(scratch) else claimed
        if not count or written < count:
            raise ValueError(f"{path}: the video could not be written whole; is the disk full?")


def _is_stream(path: Path) -> bool:
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    """Return the open file that a path such as /dev/stdout or /dev/fd/3 leads to."""
    for _ in range(40):  # The kernel follows no longer chain of links.
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise ValueError(f"{path}: its links go round in a loop")
