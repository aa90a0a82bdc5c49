"""Which of a bag's topics are the node's inputs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from kcf_ros.footage.bag import Bag, Topic
from kcf_ros.messages.images import to_depth
from kcf_ros.parameters import NODE_NAME

NONE = "none"
_IMAGE = "sensor_msgs/msg/Image"
# The `Pipeline`'s method for each type, under each option.
INPUTS = {
    "image": {_IMAGE: "image", "sensor_msgs/msg/CompressedImage": "image"},
    "detector": {
        "vision_msgs/msg/Detection2DArray": "detector",
        "yolo_msgs/msg/DetectionArray": "detector",
    },
    "depth": {_IMAGE: "depth"},
    "camera-info": {"sensor_msgs/msg/CameraInfo": "camera_info"},
    "picks": {
        "vision_msgs/msg/BoundingBox2D": "init_bbox",
        "vision_msgs/msg/Detection2D": "init_detection",
        "geometry_msgs/msg/Point": "click",
    },
    "resets": {"rcl_interfaces/msg/Log": "reset"},
}
_CLICKS = re.compile(r"/debug/image(/compressed)?_mouse_left$")
_PRIVATE = re.compile(r"/(init_bbox|init_detection|psr|debug/(image|response).*)$")


class ResetLog:
    """A bag holds no service calls, so resets are read from the tracker's lines in `/rosout`."""

    def __init__(self, node: str | None) -> None:
        self._is_named = bool(node)
        self._logger = (node or "").strip("/").replace("/", ".")

    def is_reset(self, line: Any) -> bool:
        is_ours = line.name == self._logger if self._is_named else line.name.endswith(NODE_NAME)
        if not (is_ours and line.msg == "reset"):
            return False
        if self._logger not in ("", line.name):
            raise ValueError(f"{self._logger} and {line.name} were reset; choose one with --node")
        self._logger = line.name
        return True


def choose_topics(bag: Bag, asked: Mapping[str, list[str] | None]) -> dict[Topic, str]:
    """The `Pipeline`'s method for each topic, the camera first. `asked` is by option."""
    nodes = {_PRIVATE.sub("", each.name) for each in bag.topics if _PRIVATE.search(each.name)}
    chosen: dict[Topic, str] = {}
    for option, methods in INPUTS.items():
        if names := asked.get(option):
            topics = [_named(bag, name, option) for name in names if name != NONE]
        else:
            topics = [
                each
                for each in bag.topics
                if each.size and each.kind in methods and each not in chosen
                if _suits(bag, each, option, nodes)
            ]
            if option == "camera-info":
                topics = _beside(next(iter(chosen)), topics) or topics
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
    if option == "detector":  # not a tracker's own output
        node, _, last = topic.name.rpartition("/")
        return not (last == "detections" and (node in nodes or node.endswith(NODE_NAME)))
    if option in ("image", "depth"):
        return not _PRIVATE.search(topic.name) and _is_depth(bag, topic) == (option == "depth")
    return INPUTS[option][topic.kind] != "click" or bool(_CLICKS.search(topic.name))


def _is_depth(bag: Bag, topic: Topic) -> bool:
    """A thermal camera has depth's encodings too, and a depth camera has colour images."""
    if "depth" not in topic.name.lower():
        return False
    message = bag.first(topic)
    if topic.kind != _IMAGE:
        return "compressedDepth" in message.format or message.format.startswith(("16UC1", "32FC1"))
    try:
        to_depth(message)
    except ValueError:
        return False
    return True


def _beside(camera: Topic, topics: list[Topic]) -> list[Topic]:
    """By image_transport's rule, `camera_info` is a sibling of the raw topic."""
    folder = camera.name.removesuffix("/compressed").rpartition("/")[0]
    return [each for each in topics if each.name == f"{folder}/camera_info"]


def _contents(bag: Bag) -> str:
    topics = [f"{each.name} ({each.kind})" for each in bag.topics if each.size]
    return f"it has {', '.join(topics) or 'no messages'}"
