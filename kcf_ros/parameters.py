"""All of the node's parameters, free of ROS, so that the command line reads the same files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kcf_ros.core.config import TrackerConfig
from kcf_ros.core.fusion_config import FusionConfig
from kcf_ros.core.presets import PRESETS, preset_config
from kcf_ros.core.settings import Group, Rule, setting, unknown_name

NODE_NAME = "kcf_tracker"
_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


@dataclass(frozen=True)
class DebugConfig(Group):
    rate: float = setting(10.0, "The most debug images a second.", (0.1, 1000))
    max_side: int = setting(
        416,
        "Longest side of the debug image. At the default, both debug images fit Fast DDS's 512 kB "
        "of shared memory; larger ones may push `~/detections` out of it.",
        (320, 4096),
    )
    click_size: float = setting(
        48.0, "Side of the box that a click starts, in pixels of the debug image.", (4, 4096)
    )


@dataclass(frozen=True)
class NodeConfig(Group):
    preset: str = setting(
        "kcf", "The tracker. It supplies the defaults of all tracker settings.", choices=(*PRESETS,)
    )
    autostart: bool = setting(True, "Activate at start-up, without a lifecycle manager.")
    image_transport: str = setting(
        "raw", "`compressed` reads `image/compressed`.", choices=("raw", "compressed")
    )
    image_reliability: str = setting(
        "auto",
        "QoS of the image and depth subscriptions; `auto` matches the publishers.",
        choices=("auto", "reliable", "best_effort"),
    )
    image_geometry: str = setting(
        "auto",
        "Whether frames still have the lens's distortion. `auto` takes a topic with `rect` in its "
        "name as rectified.",
        choices=("auto", "raw", "rectified"),
    )
    stall_timeout: float = setting(
        1.0, "Seconds of wall time without a frame before the target is reported gone.", (0.1, 3600)
    )
    depth_max_age: float = setting(
        0.2, "The most seconds between the stamps of a frame and its depth image.", (0, 60)
    )
    debug: DebugConfig = DebugConfig()


class Parameters(NamedTuple):
    node: NodeConfig
    fusion: FusionConfig
    tracker: TrackerConfig

    @classmethod
    def resolve(cls, explicit: Mapping[str, Any]) -> Parameters:
        """The preset's values with the explicit ones on top. Unknown names are left out."""

        def apply(group: Any) -> Any:
            return group.override(
                {name: explicit[name] for name in group.values() if name in explicit}
            )

        node = apply(NodeConfig())
        return cls(node, apply(FusionConfig()), apply(preset_config(node.preset)))

    def walk(self) -> Iterator[tuple[str, Any, Rule]]:
        for group in self:
            yield from group.walk()


def misspellings(explicit: Mapping[str, Any]) -> list[str]:
    """A message for each unknown name. They aren't errors: `/**` may hold other nodes' too."""
    known = [name for name, _, _ in Parameters.resolve({}).walk()]
    return [
        unknown_name(name, known, "parameter")
        for name in explicit
        if name not in known and not name.startswith(_OF_ROS)
    ]


class _Loader(yaml.SafeLoader):
    """Reads `1e-4` as a number, as ROS does and YAML 1.1 doesn't."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+0123456789.")
)


def read_parameter_file(path: Path) -> dict[str, Any]:
    """The values that a ROS parameter file gives the tracker, by dotted name."""
    try:
        document = yaml.load(path.read_bytes(), _Loader)
        sections = dict(_sections(document, ""))
        named = [node for node in sections if "*" not in node and node.endswith(f"/{NODE_NAME}")]
        if len(named) > 1:
            raise ValueError(f"it has several trackers ({', '.join(named)}); keep one")
        ours = [
            values
            for node, values in sections.items()
            if node.rsplit("/", 1)[1] in ("**", "*", NODE_NAME)
        ]
        if not ours:
            raise ValueError(f"it has no `ros__parameters` under `/**` or `{NODE_NAME}`")
        return {name: value for values in ours for name, value in _flatten(values, "")}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None


def _sections(document: Any, node: str) -> Iterator[tuple[str, Any]]:
    for key, value in document.items() if isinstance(document, dict) else ():
        if key == "ros__parameters" and node:
            yield node, value
        else:
            yield from _sections(value, f"{node}/{str(key).strip('/')}")


def _flatten(values: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(values, dict | None):
        raise ValueError(f"expected `name: value` lines, found {values!r:.60}")
    for key, value in (values or {}).items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
