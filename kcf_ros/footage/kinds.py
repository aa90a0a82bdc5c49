"""The kinds of file that are written, each known by its content, since any name may be given."""

from __future__ import annotations

import mmap
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from kcf_ros.footage.layouts import is_labelled_video

_HEAD_BYTES = 4096  # also the longest line, so that a large binary file is never read whole
# FFmpeg signs an MPEG-4 Part 2 stream so, in any container. Cameras use other codecs.
_MPEG4_SIGNATURE = b"\0\0\1\xb2Lavc"


class Kind(NamedTuple):
    name: str  # It completes "the file is not ...".
    recognises: Callable[[Path], bool]


def beginning_with(name: str, pattern: str) -> Kind:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.match(pattern.encode(), file.read(_HEAD_BYTES)))

    return Kind(name, recognises)


def of_lines(name: str, pattern: str) -> Kind:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            lines = iter(partial(file.readline, _HEAD_BYTES), b"")
            return all(re.fullmatch(pattern.encode(), line.rstrip(b"\r\n")) for line in lines)

    return Kind(name, recognises)


def _contains(signature: bytes, path: Path) -> bool:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(signature) >= 0


def _is_annotated_video(path: Path) -> bool:
    return _contains(_MPEG4_SIGNATURE, path) and not is_labelled_video(path.resolve())


VIDEO = Kind("an annotated video", _is_annotated_video)
PLOT = Kind("a plot", partial(_contains, b"matplotlib.org"))
