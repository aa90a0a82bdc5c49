"""JPEG frames decoded ahead on other cores, since that takes longer than tracking them."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from types import SimpleNamespace

from kcf_ros.footage.bag import Record, Topic
from kcf_ros.footage.decoding import decode_image, read_header

_THREADS = 3  # more would wait for the tracker
_MAX_PIXELS = 10_000_000  # bounds the memory of those that wait
_MAX_RECORDS = 10
# Formats whose pixels need no interpreting, unlike a mosaic's or those stored as RGB.
_PLAIN = re.compile(r"jpe?g|(rgba?|bgra?|mono)8; jpeg compressed ?(bgr8|mono8)?")


def decode_ahead(records: Iterable[Record], camera: Topic) -> Iterator[Record]:
    """The same records in the same order, with the camera's plain JPEGs as raw images."""
    waiting: deque[Future[Record] | Record] = deque()

    def oldest() -> Record:
        entry = waiting.popleft()
        return entry.result() if isinstance(entry, Future) else entry

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS)) as pool:
        for record in records:
            kind = getattr(record.message, "format", "") if record.topic == camera else ""
            waiting.append(pool.submit(_decoded, record) if _PLAIN.fullmatch(kind) else record)
            if len(waiting) >= _MAX_RECORDS or not isinstance(waiting[0], Future):
                yield oldest()
        while waiting:
            yield oldest()


def _decoded(record: Record) -> Record:
    """Anything unusual is left as it is, for the pipeline to read or refuse."""
    data = bytes(record.message.data)
    header = read_header(data, ("JPEG",))
    if not header or header.width * header.height > _MAX_PIXELS:
        return record
    try:
        pixels = decode_image(data, header, upright=False)
    except ValueError:
        return record
    image = SimpleNamespace(
        header=record.message.header,
        height=pixels.shape[0],
        width=pixels.shape[1],
        encoding=f"{'mono' if pixels.ndim == 2 else 'bgr'}{8 * pixels.itemsize}",
        is_bigendian=False,
        step=pixels.strides[0],
        data=pixels.reshape(-1).view("u1"),
    )
    return record._replace(message=image)
