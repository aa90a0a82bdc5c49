"""Whether a video file is all there.

A count of frames can't tell: it is too high in whole files that were trimmed without re-encoding,
that have a varying rate, or whose sound lasts longer. The lengths in bytes that they state can.
OpenCV reports the same of a cut Matroska file as of a whole one with a longer sound track.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

_BLANK_BYTES = 4096
_MP4_BOXES = b"ftyp moov mdat moof free skip wide uuid sidx styp meta".split()
_MATROSKA, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"


def is_incomplete(path: Path) -> bool:
    """Tell whether an MP4, QuickTime, AVI, Matroska or WebM file is shorter than it states."""
    size = path.stat().st_size
    with path.open("rb") as file:
        # A download reserves its space first, so an unfinished one ends in zeros.
        if not any(_read(file, max(size - _BLANK_BYTES, 0), _BLANK_BYTES)):
            return True
        start = _read(file, 0, 4)
        if start == _MATROSKA:
            return not _is_whole_matroska(file, size)
        return _stated_size(file, size, _riff_chunk if start == b"RIFF" else _mp4_box) > size


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _stated_size(file: BinaryIO, size: int, measure: Callable[[bytes], int]) -> int:
    """`measure` gives the length of the part that starts with some bytes, or 0 if it has none."""
    position = 0
    while position < size and (length := measure(_read(file, position, 16))):
        position += length
    return position


def _mp4_box(head: bytes) -> int:
    length = int.from_bytes(head[:4], "big") if head[4:8] in _MP4_BOXES else 0
    return int.from_bytes(head[8:], "big") if length == 1 else length


def _riff_chunk(head: bytes) -> int:
    length = int.from_bytes(head[4:8], "little")
    return 8 + length if head.startswith(b"RIFF") and length != 0xFFFFFFFF else 0


def _is_whole_matroska(file: BinaryIO, end: int) -> bool:
    """Step over every frame, because FFmpeg silently skips from a broken one to the next group."""
    position = 0
    while position < end:
        head = _read(file, position, 12).ljust(18, b"\0")
        # An element is an id and a length. The leading zeros of each tell its width.
        id_width = 9 - head[0].bit_length()
        width = 9 - head[id_width].bit_length()
        if id_width > 4 or width > 8:
            return False
        unknown = (1 << 7 * width) - 1  # A live recording leaves all bits set.
        length = int.from_bytes(head[id_width : id_width + width], "big") & unknown
        position += id_width + width
        has_children = head[:4] in (_SEGMENT, _CLUSTER)
        if has_children and length == unknown:
            continue
        if position + length > end:
            return False
        if head[:4] == _SEGMENT:
            end = position + length
        position += 0 if has_children else length
    return True
