"""ROS bags without ROS, as messages with the fields of today's ROS 2."""

from __future__ import annotations

import contextlib
import errno
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from kcf_ros.footage.definitions import DEFINITIONS
from kcf_ros.footage.images import list_files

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
    """Only the types that are read are parsed, so that no other topic can spoil a bag.

    A bag that is cut short or damaged is read up to that place, and `damage` then says so.
    """

    def __init__(self, path: Path, readers: Sequence[Any], damage: str | None = None) -> None:
        """`readers` are those of the recording's consecutive parts."""
        self.path, self.damage, self._cut = path, damage, damage
        self._readers = [
            reader for reader in readers if any(each.msgcount for each in reader.connections)
        ]
        self._start_time = min((reader.start_time for reader in self._readers), default=0)
        end_time = max((reader.end_time for reader in self._readers), default=0)
        self.start: float = self._start_time * 1e-9  # seconds on the recorder's clock
        self.duration: float = (end_time - self._start_time) * 1e-9
        self.files = [*path.iterdir()] if path.is_dir() else [path]
        sizes: Counter[tuple[str, str]] = Counter()
        for reader in self._readers:
            for connection in reader.connections:  # ROS 1 has one for each publisher.
                sizes[connection.topic, connection.msgtype] += connection.msgcount
        self.topics = sorted(Topic(*key, size) for key, size in sizes.items())

    def first(self, topic: Topic) -> Any:
        for record in self.read([topic]):
            return record.message
        raise ValueError(self.damage)

    def read(self, topics: Collection[Topic]) -> Iterator[Record]:
        """Yield the topics' messages in the order in which they were recorded."""
        wanted, count = {(topic.name, topic.kind): topic for topic in topics}, 0
        for reader in self._readers:
            chosen = [each for each in reader.connections if (each.topic, each.msgtype) in wanted]
            decoders = {each.id: self._decoder(each) for each in chosen}
            for connection, time, data in self._messages(reader, chosen):
                topic, count = wanted[connection.topic, connection.msgtype], count + 1
                try:
                    message = decoders[connection.id](data)
                except _BagError as error:
                    if not self._cut:
                        raise
                    # A power loss can leave holes before the cut, too.
                    self.damage = f"{self._cut}, and {error}"
                    return
                yield Record(topic, (time - self._start_time) * 1e-9, message)
        if count < (stated := sum(topic.size for topic in topics)) and not self.damage:
            self.damage = f"{self.path} is cut short: {count} of {stated} messages are there"

    def _messages(self, reader: Any, connections: list[Any]) -> Iterator[tuple[Any, int, bytes]]:
        try:
            with _explained(f"{self.path} is damaged", f"{self.path} can't be read"):
                if connections:  # To `rosbags`, none means all.
                    yield from reader.messages(connections)
        except _BagError as error:
            self.damage = str(error)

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
    """Open a ROS 2 bag's folder, one of its files, or a ROS 1 bag."""
    path = path.parent if path.name == "metadata.yaml" else path
    _check_path(path)
    with contextlib.ExitStack() as stack:
        with _explained(f"{path} is cut short, damaged or no bag", f"{path} can't be read"):
            readers, damage = _choose_readers(path)
            for reader in readers:
                reader.open()
                stack.callback(reader.close)
        bag = Bag(path, readers, damage)
        if damage and not bag.topics:
            raise ValueError(f"{damage}, and holds no whole message")
        yield bag


def _check_path(path: Path) -> None:
    if not path.exists():
        raise ValueError(f"{path}: no such file or folder")
    if path.is_dir() and not _has_metadata(path):
        if any(path.glob("*.zstd")):
            raise ValueError(f"{path} has no metadata.yaml; unpack its files with `unzstd --rm`")
        if not list_files(path, {".mcap"}):
            raise ValueError(
                f"{path} has no metadata.yaml; "
                "if the recording was cut short, run `ros2 bag reindex`"
            )
    if path.is_file() and path.suffix == ".zstd":
        raise ValueError(f"{path} is compressed; give its bag's folder, or unpack it with `unzstd`")
    if not path.is_dir() and not (path.is_file() and path.suffix in (".mcap", ".db3", ".bag")):
        raise ValueError(f"{path}: expected a bag's folder, or a .mcap, .db3 or .bag file")


def _has_metadata(folder: Path) -> bool:
    path = folder / "metadata.yaml"
    return path.is_file() and path.stat().st_size > 0


def _choose_readers(path: Path) -> tuple[list[Any], str | None]:
    """Return a reader for each part of a bag up to the first cut, and the words for that cut."""
    try:
        from rosbags import rosbag1

        from kcf_ros.footage.cut_mcap import CutMcapReader, is_cut
        from kcf_ros.footage.storage import Ros2Reader
    except ImportError as error:
        raise _BagError(f"a bag needs `rosbags` 0.11, the `bags` extra ({error})") from None
    if _is_ros1(path):
        return [rosbag1.Reader(path)], None
    parts = list_files(path, {".mcap"}) if path.is_dir() else (path,)
    for index, part in enumerate(parts):
        if part.suffix == ".mcap" and is_cut(part):
            return [*map(Ros2Reader, parts[:index]), CutMcapReader(part)], f"{part} is cut short"
    if path.is_dir() and not _has_metadata(path):  # A recorder writes that as it closes the bag.
        return [*map(Ros2Reader, parts)], f"{path} has no metadata.yaml, so it may be cut short"
    return [Ros2Reader(path)], None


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


@cache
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
