"""All of the node's parameters, free of ROS, so that the command line reads the same files."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from kcf_ros.core.settings.fields import Group, Rule, setting, unknown_name
from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.presets import PRESETS, preset_config
from kcf_ros.core.settings.tracker import TrackerConfig

NODE_NAME = "kcf_tracker"
OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")
_EVEN_CHANCE = 0.5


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
        "Whether frames still have the lens's distortion. `auto` takes a topic with the word "
        "`rect`, `rectified` or `undistorted` in its name as rectified.",
        choices=("auto", "raw", "rectified"),
    )
    field_of_view: float = setting(
        0.0,
        "The frames' horizontal field of view in degrees, which stands in for a missing "
        "calibration; 0 is none. A calibration on `camera_info` beats it.",
        (0, 170),
    )
    stall_timeout: float = setting(
        1.0,
        "Seconds of wall time without a fresh frame before the target is reported gone. A slow "
        "camera gets 2.5 of its own periods.",
        (0.1, 3600),
    )
    depth_max_age: float = setting(
        0.02,
        "The most seconds between the stamps of a frame and its depth image. Half the period of "
        "the faster stream is a limit too.",
        (0, 60),
    )
    publish_tf: bool = setting(True, "Send each pose to `/tf` too, as `<node's full name>/target`.")
    debug: DebugConfig = DebugConfig()


class Parameters(NamedTuple):
    node: NodeConfig
    fusion: FusionConfig
    tracker: TrackerConfig

    @classmethod
    def resolve(cls, explicit: Mapping[str, Any]) -> Parameters:
        """Return the preset's values with the explicit ones on top. Unknown names are left out."""

        def apply(group: Any) -> Any:
            return group.override(
                {name: explicit[name] for name in group.values() if name in explicit}
            )

        node = apply(NodeConfig())
        return cls(node, apply(FusionConfig()), apply(preset_config(node.preset)))

    def walk(self) -> Iterator[tuple[str, Any, Rule]]:
        for group in self:
            yield from group.walk()


def parameter_warnings(explicit: Mapping[str, Any]) -> list[str]:
    """Return what to tell the user about values that load, but may not do what was meant."""
    return [*_unknown_names(explicit), *_low_confidences(explicit), *_radians(explicit)]


def _unknown_names(explicit: Mapping[str, Any]) -> list[str]:
    """Name the unknown parameters. They aren't errors, since `/**` may hold other nodes' too."""
    known = [name for name, _, _ in Parameters.resolve({}).walk()]
    return [
        unknown_name(name, known, "parameter")
        for name in explicit
        if name not in known and not name.startswith(OF_ROS)
    ]


def _radians(explicit: Mapping[str, Any]) -> list[str]:
    """ROS has angles in radians elsewhere, and hardly a lens is this narrow."""
    value = explicit.get("field_of_view")
    if not (isinstance(value, int | float) and 0 < value < math.pi):
        return []
    return [
        f"field_of_view is {value:g} degrees; if you meant radians, write {math.degrees(value):.0f}"
    ]


def _low_confidences(explicit: Mapping[str, Any]) -> list[str]:
    """Files from 0.1.0 have such values, from before confidence was a chance."""
    defaults = TrackerConfig().values()
    low = [
        f"{name} is {value:g} (default {defaults[name]:g})"
        for name in ("loss.min_confidence", "loss.resume_confidence")
        if isinstance(value := explicit.get(name), int | float) and 0 <= value < _EVEN_CHANCE
    ]
    is_psr_alone = explicit.get("loss.min_psr") and explicit.get("loss.min_confidence") == 0
    if not low or is_psr_alone or explicit.get("loss.enabled") is False:
        return []
    return [
        f"{' and '.join(low)}: confidence is the chance that the box is on the target, so this "
        "accepts boxes that are more likely wrong than right; remove values copied from 0.1.0"
    ]
