"""An MCAP file that its recorder never closed, read up to the cut.

`rosbags` starts from a file's footer, which is written last. This reads from the front instead.
"""

from __future__ import annotations

import io
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from lz4.frame import LZ4FrameDecompressor
from rosbags.interfaces import Connection, ConnectionExtRosbag2
from rosbags.rosbag2.storage_mcap import Schema, get_msgdef, read_bytes, read_string, zstd

_MAGIC = b"\x89MCAP0\r\n"  # A whole file begins and ends with it.
_INVALID, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 0x00, 0x03, 0x04, 0x05, 0x06, 0x0F
_RECORD_HEAD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, time of recording
_CHUNK_HEAD = struct.Struct("<24xII")  # checksum, length of the compression's name
_LENGTH_BYTES = 8  # of the field before a chunk's records
_BLOCK_BYTES = 1 << 20  # read at a time in the search for the end of the data
_DECOMPRESSORS: dict[bytes, Any] = {b"zstd": zstd.ZstdDecompressor, b"lz4": LZ4FrameDecompressor}


def is_cut(path: Path) -> bool:
    """Tell whether a file begins as an MCAP, or is still blank, and doesn't end as one."""
    with path.open("rb") as file:
        if not _MAGIC.startswith(file.read(len(_MAGIC)).rstrip(b"\0")):
            return False
        file.seek(max(path.stat().st_size - len(_MAGIC), len(_MAGIC)))
        return file.read() != _MAGIC


class CutMcapReader:
    """It has the members of a `rosbags` reader that `Bag` uses, and keeps the file's order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.connections: list[Connection] = []
        self.start_time, self.end_time = 2**63, 0  # nanoseconds

    def open(self) -> None:
        """Read the whole file once, to find its topics and count their messages."""
        schemas, channels, counts = {}, {}, Counter[int]()
        for opcode, body in self._records():
            if opcode == _MESSAGE:
                channel, time = _MESSAGE_HEAD.unpack_from(body)
                counts[channel] += 1
                self.start_time, self.end_time = (
                    min(self.start_time, time),
                    max(self.end_time, time),
                )
            elif opcode == _SCHEMA:
                (id,), fields = struct.unpack_from("<H", body), io.BytesIO(body[2:])
                name, encoding = read_string(fields), read_string(fields)
                is_ros = encoding in ("ros2msg", "ros2idl")  # Others are refused only if read.
                text = read_bytes(fields).decode() if is_ros else ""
                schemas[id] = Schema(id, name, encoding if is_ros else "", text)
            elif opcode == _CHANNEL:
                (id, schema), fields = struct.unpack_from("<HH", body), io.BytesIO(body[4:])
                channels[id] = schemas.get(schema), read_string(fields), read_string(fields)
        for id, (schema, topic, encoding) in channels.items():
            kind, extra = schema.name if schema else "", ConnectionExtRosbag2(encoding, [])
            self.connections.append(
                Connection(id, topic, kind, get_msgdef(schema), "", counts[id], extra, self)
            )

    def close(self) -> None:
        self.connections = []

    def messages(self, connections: Collection[Connection]) -> Iterator[tuple[Any, int, bytes]]:
        wanted = {each.id: each for each in connections}
        for opcode, body in self._records():
            if opcode == _MESSAGE:
                channel, time = _MESSAGE_HEAD.unpack_from(body)
                if channel in wanted:
                    yield wanted[channel], time, body[_MESSAGE_HEAD.size :]

    def _records(self) -> Iterator[tuple[int, bytes]]:
        """Yield each whole record, also from the chunk that the cut goes through."""
        with self._path.open("rb") as file:
            end = _end_of_data(file)
            file.seek(len(_MAGIC))
            for opcode, body, is_whole in _split(file, end):
                if opcode != _CHUNK:
                    if is_whole:
                        yield opcode, body
                    continue
                if (data := _unpack_chunk(body, is_whole)) is None:
                    return
                for opcode, body, is_whole in _split(io.BytesIO(data), len(data)):
                    if is_whole:
                        yield opcode, body


def _end_of_data(file: BinaryIO) -> int:
    """After a power loss, the part of a file that never reached the disk may read as zeros."""
    end = file.seek(0, io.SEEK_END)
    while end:
        start = file.seek(max(end - _BLOCK_BYTES, 0))
        if data := file.read(end - start).rstrip(b"\0"):
            return start + len(data)
        end = start
    return 0


def _split(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes, bool]]:
    """Yield each record's opcode and body, and whether all of the body lies before `end`."""
    while (left := end - file.tell() - _RECORD_HEAD.size) >= 0:
        opcode, length = _RECORD_HEAD.unpack(file.read(_RECORD_HEAD.size))
        if opcode in (_INVALID, _DATA_END):
            return
        yield opcode, file.read(min(length, left)), length <= left


def _unpack_chunk(body: bytes, is_whole: bool) -> bytes | None:
    """Return as much of a chunk's records as there is, or None if they are damaged."""
    if len(body) < _CHUNK_HEAD.size:
        return None
    checksum, name_length = _CHUNK_HEAD.unpack_from(body)
    name_end = _CHUNK_HEAD.size + name_length
    compression, data = body[_CHUNK_HEAD.size : name_end], body[name_end + _LENGTH_BYTES :]
    if compression:
        try:
            data = _DECOMPRESSORS[compression]().decompress(data)
        except (KeyError, RuntimeError, zstd.ZstdError):  # lz4 raises RuntimeError.
            return None
    return None if is_whole and checksum and zlib.crc32(data) != checksum else data
