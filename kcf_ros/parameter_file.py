"""Reading a ROS parameter file without ROS."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from kcf_ros.parameters import NODE_NAME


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
