"""The readers of `rosbags` for ROS 2, extended to sound files that they refuse or misread."""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Generator
from pathlib import Path
from types import MappingProxyType, SimpleNamespace
from typing import Any
from urllib.parse import quote

from rosbags.rosbag2.reader import DirectoryReader, Reader
from rosbags.rosbag2.storage_mcap import DECOMPRESSORS, McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # CDR begins with a zero.
_PROFILE_OFFSET = 17  # bytes of MCAP's magic, and of its header's opcode and length
_ROS2_PROFILE = b"\x04\0\0\0ros2"


def decompressed(data: bytes) -> bytes:
    """Only `metadata.yaml` says that messages are compressed, and a single file comes without."""
    return DECOMPRESSORS["zstd"](data, 0) if data[:4] == _ZSTD_MAGIC else data


class _Sqlite(Sqlite3Reader):
    def __init__(self, path: Any) -> None:
        path.open("rb").close()  # SQLite doesn't say why it can't open a file
        # The path goes into a URI as it is, where `#`, `?` and `%` have a meaning.
        super().__init__(Path(quote(os.fsencode(path.resolve()))))


class _WithRos2Profile(io.BufferedReader):
    """An MCAP's profile is optional, and Foxglove leaves it empty, but `rosbags` demands it."""

    def read(self, size: int | None = -1, /) -> bytes:
        is_header = self.tell() == _PROFILE_OFFSET
        data = super().read(size)
        return _ROS2_PROFILE + data[len(_ROS2_PROFILE) :] if is_header else data


class _Mcap(McapReader):
    def __init__(self, path: Any) -> None:
        file = _WithRos2Profile(io.FileIO(path))
        source: Any = SimpleNamespace(open=lambda mode: file)
        super().__init__(source)

    def open(self) -> None:
        try:
            super().open()
        except KeyError as encoding:
            raise ValueError(f"schemas in {encoding} are not supported, only ROS 2's") from None
        except UnicodeDecodeError:
            raise ValueError("binary schemas, such as Protobuf's, are not supported") from None

    def read_index(self) -> None:
        """Each part of the summary is optional, and so are the indexes of a chunk's messages."""
        super().read_index()
        counts = self.statistics and self.statistics.channel_message_counts
        if not (self.schemas and self.channels and counts):
            self.connections.clear()  # Otherwise those without a schema would stay so.
            self.meta_scan()
        for chunk in self.chunks:
            if not chunk.message_index_offsets:  # It may then hold any channel.
                chunk.channel_count.update(dict.fromkeys(self.channels, 1))

    def messages(
        self, connections: Collection[Any], start: int | None = None, stop: int | None = None
    ) -> Generator[tuple[Any, int, bytes], None, None]:
        """Without chunks they come in the file's order, which needn't be quite that of time."""
        read = super().messages if self.chunks else self.messages_scan
        return read(connections, start, stop)


class _Folder(DirectoryReader):
    STORAGE_PLUGINS = MappingProxyType({"mcap": _Mcap, "sqlite3": _Sqlite})


class Ros2Reader(Reader):
    STORAGE_PLUGINS = MappingProxyType({"dir": _Folder, ".mcap": _Mcap, ".db3": _Sqlite})
