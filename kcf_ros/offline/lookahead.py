"""JPEG frames and compressed depth, decoded ahead on other cores, since that outlasts tracking."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace
from typing import Any

import numpy as np

from kcf_ros.decoding import decode_image, read_header
from kcf_ros.footage.bag import Record, Topic
from kcf_ros.messages.compressed_depth import decode_depth

_THREADS = 3  # More threads would wait for the tracker.
_MAX_PIXELS = 10_000_000  # It bounds the memory of the frames that wait.
_MAX_RECORDS = 16  # At most so many wait, of all topics together.
# Formats whose pixels need no interpreting, unlike a mosaic's or those stored as RGB.
_PLAIN = re.compile(r"jpe?g|(rgba?|bgra?|mono)8; jpeg compressed ?(bgr8|mono8)?")


def decode_ahead(
    records: Iterable[Record], camera: Topic, depth: Topic | None = None
) -> Iterator[Record]:
    """Yield the same records in the same order, with depth and plain JPEGs as raw images."""
    waiting: deque[Future[Record] | Record] = deque()

    def oldest() -> Record:
        entry = waiting.popleft()
        return entry.result() if isinstance(entry, Future) else entry

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS)) as pool:
        for record in records:
            kind = getattr(record.message, "format", "")
            if record.topic == camera and _PLAIN.fullmatch(kind):
                waiting.append(pool.submit(_decoded, record, _decode_jpeg))
            elif record.topic == depth and kind:
                waiting.append(pool.submit(_decoded, record, decode_depth))
            else:
                waiting.append(record)
            if len(waiting) >= _MAX_RECORDS or not isinstance(waiting[0], Future):
                yield oldest()
        while waiting:
            yield oldest()


def _decode_jpeg(message: Any) -> tuple[np.ndarray, str]:
    data = bytes(message.data)
    header = read_header(data, ("JPEG",))
    if not header or header.width * header.height > _MAX_PIXELS:
        raise ValueError("it is not a JPEG of a size that may wait in memory")
    pixels = decode_image(data, header, upright=False)
    return pixels, f"{'mono' if pixels.ndim == 2 else 'bgr'}{8 * pixels.itemsize}"


def _decoded(record: Record, decode: Callable[[Any], tuple[np.ndarray, str]]) -> Record:
    """Anything unusual is left as it is, for the pipeline to read or refuse."""
    try:
        pixels, encoding = decode(record.message)
    except ValueError:
        return record
    image = SimpleNamespace(
        header=record.message.header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=encoding,
        is_bigendian=False,
        step=pixels.strides[0],
        data=pixels.reshape(-1).view("u1"),
    )
    return record._replace(message=image)
