"""ROS bags without ROS, as messages with the fields of today's ROS 2."""

from __future__ import annotations

import contextlib
import errno
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from kcf_ros.footage.definitions import DEFINITIONS

_UNSUPPORTED = re.compile("not supported|unsupported", re.IGNORECASE)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Topic(NamedTuple):
    name: str
    kind: str  # such as sensor_msgs/msg/Image
    size: int  # messages


class Record(NamedTuple):
    topic: Topic
    time: float  # seconds from the start of the recording
    message: Any


class Bag:
    """Only the types that are read are parsed, so that no other topic can spoil a bag."""

    def __init__(self, path: Path, reader: Any) -> None:
        self.path, self._reader = path, reader
        self.start: float = reader.start_time * 1e-9  # seconds on the recorder's clock
        self.duration: float = reader.duration * 1e-9
        self.files = [*path.iterdir()] if path.is_dir() else [path]
        # ROS 1 has a connection for each publisher.
        groups: dict[tuple[str, str], list[Any]] = {}
        for connection in reader.connections:
            groups.setdefault((connection.topic, connection.msgtype), []).append(connection)
        self._connections = {
            Topic(*key, sum(each.msgcount for each in group)): group
            for key, group in groups.items()
        }
        self.topics = sorted(self._connections)

    def first(self, topic: Topic) -> Any:
        return next(self.read([topic])).message

    def read(self, topics: Collection[Topic]) -> Iterator[Record]:
        """In the order in which they were recorded."""
        chosen = [(each, topic) for topic in topics for each in self._connections[topic]]
        sources = {each.id: (topic, self._decoder(each)) for each, topic in chosen}
        count, start = 0, self._reader.start_time
        with _explained(f"{self.path} is damaged", f"{self.path} can't be read"):
            for connection, time, data in self._reader.messages([each for each, _ in chosen]):
                topic, decode = sources[connection.id]
                count += 1
                yield Record(topic, (time - start) * 1e-9, decode(data))
        if count < (stated := sum(topic.size for topic in topics)):
            raise ValueError(f"{self.path} is cut short: {count} of {stated} messages are there")

    def _decoder(self, connection: Any) -> Callable[[bytes], Any]:
        from kcf_ros.footage.storage import decompressed

        kind, text = connection.msgtype, connection.msgdef.data
        refusal = f"{self.path}: {connection.topic} can't be read as {kind}"
        with _explained(refusal):
            if (encoding := getattr(connection.ext, "serialization_format", "cdr")) != "cdr":
                raise ValueError(f"they are in {encoding}, not in CDR")
            store = _store(kind, text, connection.msgdef.format.name) if text else _known_types()
        is_ros1 = _is_ros1(self.path)

        def decode(data: bytes) -> Any:
            with _explained(refusal):
                if is_ros1:
                    return _from_ros1(store.deserialize_ros1(data, kind))
                return store.deserialize_cdr(decompressed(data), kind)

        return decode


@contextlib.contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """A ROS 2 bag's folder, one of its files, or a ROS 1 bag."""
    try:
        from rosbags import rosbag1

        from kcf_ros.footage.storage import Ros2Reader
    except ImportError as error:
        raise ValueError(f"a bag needs `rosbags` 0.11, the `bags` extra ({error})") from None
    path = path.parent if path.name == "metadata.yaml" else path
    if not path.exists():
        raise ValueError(f"{path}: no such file or folder")
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        raise ValueError(
            f"{path} has no metadata.yaml; if the recording was cut short, run `ros2 bag reindex`"
        )
    if path.is_file() and path.suffix == ".zstd":
        raise ValueError(f"{path} is compressed; give its bag's folder, or unpack it with `unzstd`")
    if not path.is_dir() and not (path.is_file() and path.suffix in (".mcap", ".db3", ".bag")):
        raise ValueError(f"{path}: expected a bag's folder, or a .mcap, .db3 or .bag file")
    with _explained(f"{path} is cut short, damaged or no bag", f"{path} can't be read"):
        reader: Any = rosbag1.Reader(path) if _is_ros1(path) else Ros2Reader(path)
        reader.open()
    with contextlib.closing(reader):
        yield Bag(path, reader)


class _BagError(ValueError):
    pass


@contextlib.contextmanager
def _explained(what: str, if_unsupported: str = "") -> Iterator[None]:
    """Damage comes as any error of rosbags, SQLite, a decompressor or `struct`."""
    try:
        yield
    except (_BagError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            what = "there is no room to unpack the bag; set TMPDIR to a folder that has some"
        elif if_unsupported and _UNSUPPORTED.search(cause):
            what = if_unsupported
        raise _BagError(f"{what} ({cause:.200})") from None


def _is_ros1(path: Path) -> bool:
    return path.suffix == ".bag" and path.is_file()


def _store(kind: str, text: str, language: str) -> Any:
    from rosbags import typesys

    store = typesys.get_typestore(typesys.Stores.EMPTY)
    if language == "MSG":
        store.register(typesys.get_types_from_msg(text, kind))
    else:
        for part in filter(str.strip, re.split(r"={80}\nIDL: .*\n", text)):
            store.register(typesys.get_types_from_idl(part))
    return store


@cache
def _known_types() -> Any:
    from rosbags import typesys

    store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
    for kind, text in DEFINITIONS.items():
        store.register(typesys.get_types_from_msg(text, kind))
    return store


def _from_ros1(message: Any) -> Any:
    """Add the fields that ROS 2 spells otherwise."""
    if hasattr(message, "K"):
        message.d, message.k, message.r, message.p = message.D, message.K, message.R, message.P
    elif hasattr(message, "size_x"):
        centre = message.center
        message.center = SimpleNamespace(position=centre, theta=centre.theta)
    elif hasattr(message, "results"):
        _from_ros1(message.bbox)
        message.id = ""
        for result in message.results:
            result.hypothesis = SimpleNamespace(class_id=str(result.id), score=result.score)
    for detection in getattr(message, "detections", ()):
        _from_ros1(detection)
    return message
