"""ROS bags without ROS, as messages with the fields of today's ROS 2."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from kcf_ros.footage.definitions import DEFINITIONS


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
        with _explained(f"{self.path} is damaged"):
            for connection, time, data in self._reader.messages([each for each, _ in chosen]):
                topic, decode = sources[connection.id]
                count += 1
                yield Record(topic, (time - start) * 1e-9, decode(data))
        if count < (stated := sum(topic.size for topic in topics)):
            raise ValueError(f"{self.path} is cut short: {count} of {stated} messages are there")

    def _decoder(self, connection: Any) -> Callable[[bytes], Any]:
        kind, text = connection.msgtype, connection.msgdef.data
        refusal = f"{self.path}: {connection.topic} can't be read as {kind}"
        with _explained(refusal):
            store = _store(kind, text, connection.msgdef.format.name) if text else _known_types()
        is_ros1 = _is_ros1(self.path)

        def decode(data: bytes) -> Any:
            with _explained(refusal):
                if is_ros1:
                    return _from_ros1(store.deserialize_ros1(data, kind))
                return store.deserialize_cdr(data, kind)

        return decode


@contextlib.contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """A ROS 2 bag's folder, one of its files, or a ROS 1 bag."""
    try:
        from rosbags import rosbag1, rosbag2
    except ImportError:
        raise ValueError("a bag needs the package `rosbags` (the `bags` extra)") from None
    path = path.parent if path.name == "metadata.yaml" else path
    if not path.exists():
        raise ValueError(f"{path}: no such file or folder")
    if path.is_dir() and not (path / "metadata.yaml").is_file():
        raise ValueError(
            f"{path} has no metadata.yaml; if the recording was cut short, run `ros2 bag reindex`"
        )
    if not path.is_dir() and not (path.is_file() and path.suffix in (".mcap", ".db3", ".bag")):
        raise ValueError(f"{path}: expected a bag's folder, or a .mcap, .db3 or .bag file")
    with _explained(f"{path} is cut short, damaged or no bag"):
        reader: Any = rosbag1.Reader(path) if _is_ros1(path) else rosbag2.Reader(path)
        reader.open()
    with contextlib.closing(reader):
        yield Bag(path, reader)


class _BagError(ValueError):
    pass


@contextlib.contextmanager
def _explained(what: str) -> Iterator[None]:
    """Damage comes as any error of rosbags, SQLite, a decompressor or `struct`."""
    try:
        yield
    except (_BagError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise _BagError(f"{what} ({' '.join(str(error).split()):.200})") from None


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
