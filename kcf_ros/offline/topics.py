"""Which of a bag's topics are the node's inputs."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Mapping

from kcf_ros.core.geometry.sensor import Sensor
from kcf_ros.decoding import read_header
from kcf_ros.footage.bag import Bag, Record, Topic
from kcf_ros.messages.compressed_depth import DEPTH_ENCODINGS
from kcf_ros.messages.images import to_depth, to_frame
from kcf_ros.messages.stamps import seconds
from kcf_ros.parameters import NODE_NAME

NONE = "none"
_IMAGE, _COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
# The `Pipeline`'s method for each type, under each option.
INPUTS = {
    "image": {_IMAGE: "image", _COMPRESSED: "image"},
    "detector": {
        "vision_msgs/msg/Detection2DArray": "detector",
        "yolo_msgs/msg/DetectionArray": "detector",
    },
    "depth": {_IMAGE: "depth", _COMPRESSED: "depth"},
    "camera-info": {"sensor_msgs/msg/CameraInfo": "camera_info"},
    "picks": {
        "vision_msgs/msg/BoundingBox2D": "init_bbox",
        "vision_msgs/msg/Detection2D": "init_detection",
        "geometry_msgs/msg/Point": "click",
    },
    "resets": {"rcl_interfaces/msg/Log": "reset"},
}
_CURES = {
    "image": "record the raw topic, or JPEG or PNG",
    "depth": "record the raw topic, or compressedDepth",
}
_CLICKS = re.compile(r"/debug/image(/compressed)?_mouse_left$")
# These match the types of ffmpeg_image_transport, Theora, Foxglove and their like.
_CAMERA_LIKE = re.compile(r"(Image|Video|VideoStream|FFMPEGPacket|theora.*/Packet|H26\d\w*)$")
# Depth's transports are preferred in this order.
_TRANSPORTS = ("", "/compressedDepth", "/compressed")
_TRIED_IMAGES = 5  # A topic is skipped if none of so many, at its start, can be read.
_ROSOUT_LIFESPAN = 10.0  # seconds for which a node keeps a line for subscribers that come later
_PRIVATE = re.compile(r"/(init_bbox|init_detection|psr|debug/(image|response).*)$")


class ResetLog:
    """A bag holds no service calls, so resets are read from the tracker's lines in `/rosout`."""

    def __init__(self, node: str | None, start: float, note: Callable[[str], None]) -> None:
        """`start` is when the recording began, in seconds."""
        self._start, self._note = start, note
        self._is_named = bool(node)
        self._logger = (node or "").strip("/").replace("/", ".")

    def is_reset(self, record: Record) -> bool:
        line = record.message
        is_ours = line.name == self._logger if self._is_named else line.name.endswith(NODE_NAME)
        if not (is_ours and line.msg == "reset"):
            return False
        # A line that comes after its lifespan is not an old one, but from a clock that is behind.
        if 0 < seconds(line) < self._start and record.time < _ROSOUT_LIFESPAN:
            self._note(f"a reset of {line.name} from before the recording is ignored")
            return False
        if self._logger not in ("", line.name):
            raise ValueError(f"{self._logger} and {line.name} were reset; choose one with --node")
        self._logger = line.name
        return True


def choose_topics(
    bag: Bag, asked: Mapping[str, list[str] | None], note: Callable[[str], None]
) -> dict[Topic, str]:
    """Return the `Pipeline`'s method for each topic, the camera first. `asked` is by option."""
    nodes = {_PRIVATE.sub("", each.name) for each in bag.topics if _PRIVATE.search(each.name)}
    chosen: dict[Topic, str] = {}
    usable = []
    for topic in filter(lambda each: each.size, bag.topics):
        if cause := _why_skipped(bag, topic, asked):
            note(f"{topic.name} is skipped: {cause}")
        else:
            usable.append(topic)
    for option, methods in INPUTS.items():
        if names := asked.get(option):
            topics = [_named(bag, name, option) for name in names if name != NONE]
        else:
            topics = [
                each
                for each in usable
                if each.kind in methods and each not in chosen
                if _suits(bag, each, option, nodes)
            ]
            if option == "depth":
                topics = _one_transport(topics, note)
            if option in ("depth", "camera-info"):
                topics = _of_camera(bag, next(iter(chosen)), topics, option, note)
            # One node may have been given several kinds of pick.
            sources = {_PRIVATE.sub("", each.name) for each in topics}
            if len(sources) > 1:
                raise ValueError(
                    f"{bag.path} has several topics for --{option}; choose from "
                    f"{', '.join(each.name for each in topics)}"
                    f"{'' if option == 'image' else f' or {NONE}'}"
                )
        if option == "image" and not topics:
            raise ValueError(f"{bag.path}: no camera's images to replay; {_contents(bag)}")
        if twice := [each.name for each in topics if each in chosen]:
            raise ValueError(f"{twice[0]} can't be both the camera and its depth")
        chosen |= {each: methods[each.kind] for each in topics}
    return chosen


def _named(bag: Bag, name: str, option: str) -> Topic:
    found = [each for each in bag.topics if each.name.lstrip("/") == name.lstrip("/") and each.size]
    if not found:
        raise ValueError(f"{bag.path} has no messages on {name}; {_contents(bag)}")
    for topic in found:
        if topic.kind in INPUTS[option]:
            return topic
    raise ValueError(f"{name} is a {found[0].kind}; --{option} takes {' or '.join(INPUTS[option])}")


def _suits(bag: Bag, topic: Topic, option: str, nodes: set[str]) -> bool:
    if option == "detector":  # A tracker's own output is no detector.
        node, _, last = topic.name.rpartition("/")
        return not (last == "detections" and (node in nodes or node.endswith(NODE_NAME)))
    if option in ("image", "depth"):
        return not _PRIVATE.search(topic.name) and _is_depth(bag, topic) == (option == "depth")
    return INPUTS[option][topic.kind] != "click" or bool(_CLICKS.search(topic.name))


def _is_depth(bag: Bag, topic: Topic) -> bool:
    """Tell depth by its name and its encoding, since a thermal camera has the same encodings."""
    if "depth" not in topic.name.lower():
        return False
    message = bag.first(topic)
    if topic.kind != _IMAGE:
        is_deep = message.format.startswith(DEPTH_ENCODINGS)
        return is_deep or "compressedDepth" in f"{topic.name} {message.format}"
    try:
        to_depth(message)
    except ValueError:
        return False
    return True


def _why_skipped(bag: Bag, topic: Topic, asked: Mapping[str, list[str] | None]) -> str | None:
    """Give the cause and the cure if a topic is a camera's, but can't be decoded, as with H.264."""
    if _PRIVATE.search(topic.name) or not _CAMERA_LIKE.search(topic.kind):
        return None
    if topic.kind not in INPUTS["image"]:
        return f"{topic.kind} can't be decoded; {_CURES['image']}"
    option, cause = "depth" if _is_depth(bag, topic) else "image", None
    if asked.get(option):  # The user has made the choice.
        return None
    for record in itertools.islice(bag.read([topic]), _TRIED_IMAGES):
        try:
            (to_depth if option == "depth" else to_frame)(record.message)
        except ValueError as error:
            cause = f"{error}; {_CURES[option]}"
        else:
            return None
    return cause


def _one_transport(topics: list[Topic], note: Callable[[str], None]) -> list[Topic]:
    """Keep one copy of a stream that was recorded both raw and compressed."""
    copies = {}
    for topic in topics:
        base = re.sub("/compressed(Depth)?$", "", topic.name)
        better = _TRANSPORTS[: _TRANSPORTS.index(topic.name.removeprefix(base))]
        for other in topics:
            if other.name in (base + suffix for suffix in better):
                copies[topic] = other
    for topic, other in copies.items():
        note(f"{topic.name} is skipped: it is a copy of {other.name}")
    return [topic for topic in topics if topic not in copies]


def _of_camera(
    bag: Bag, camera: Topic, topics: list[Topic], option: str, note: Callable[[str], None]
) -> list[Topic]:
    """Keep the topics that fit the camera, since another sensor's would give wrong positions."""
    if not topics:
        return []
    if beside := _beside(camera, topics):
        return beside
    own, sensors = _sensor(bag, camera), {topic: _sensor(bag, topic) for topic in topics}
    # Unlike the node, which was told its topics, a guess can't trust a missing `frame_id`.
    if fitting := [
        topic
        for topic, sensor in sensors.items()
        if sensor.frame_id == own.frame_id and not sensor.differs_from(own)
    ]:
        return fitting
    for topic, sensor in sensors.items():
        note(
            f"{topic.name} is left out: it is of {sensor}, and the camera is {own}; "
            f"if it fits the camera's pixels all the same, name it with --{option}"
        )
    return []


def _sensor(bag: Bag, topic: Topic) -> Sensor:
    """A size that can't be read is zero, which fits any proportions."""
    message = bag.first(topic)
    size = read_header(bytes(message.data)) if topic.kind == _COMPRESSED else message
    if not size:  # `compressedDepth` doesn't begin as an image file does.
        with contextlib.suppress(ValueError):
            size = to_depth(message).sensor
    width, height = (size.width, size.height) if size else (0, 0)
    return Sensor(message.header.frame_id.lstrip("/"), width, height)


def _beside(camera: Topic, topics: list[Topic]) -> list[Topic]:
    """By image_transport's rule, `camera_info` is a sibling of the raw topic."""
    folder = camera.name.removesuffix("/compressed").rpartition("/")[0]
    return [each for each in topics if each.name == f"{folder}/camera_info"]


def _contents(bag: Bag) -> str:
    topics = [f"{each.name} ({each.kind})" for each in bag.topics if each.size]
    contents = f"it has {', '.join(topics) or 'no messages'}"
    return f"{contents}; {bag.damage}" if bag.damage else contents
