"""Reading a ROS parameter file without ROS, to the values that rclpy gives the node."""

from __future__ import annotations

import contextlib
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from kcf_ros.core.settings.fusion import FusionConfig
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.parameters import NODE_NAME, Parameters, parameter_warnings

DEFAULT_NODE = f"/{NODE_NAME}"
_KEY = "ros__parameters"
_BOOLEANS = {
    spell(word): value
    for value, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spell in (str.lower, str.title, str.upper)
}
# Of a section's values for one name, ROS keeps the last of the type that comes first here.
_PRECEDENCE = (bool, int, float, str, list, type(None))

# Each node's name, as it is written, has its values by dotted name.
Sections = dict[str, dict[str, Any]]


class Configs(NamedTuple):
    """The fields are in the order of `MultiTracker`'s arguments."""

    tracker: TrackerConfig
    fusion: FusionConfig


def load_parameters(path: str | Path, node: str | None = None) -> Configs:
    """Read the node's YAML file, for `Tracker(configs.tracker)` or `MultiTracker(*configs)`.

    A bad file or value raises ValueError. An unknown name is a warning, as it is for the node.
    """
    explicit = read_parameter_file(Path(path), node)
    for message in parameter_warnings(explicit):
        warnings.warn(f"{path}: {message}", stacklevel=2)
    try:
        parameters = Parameters.resolve(explicit)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return Configs(parameters.tracker, parameters.fusion)


def read_parameter_file(
    path: Path, node: str | None = None, note: Callable[[str], object] | None = None
) -> dict[str, Any]:
    """Return the values that the file gives `node`, by dotted name.

    By default that is the tracker that the file is for; `note` is told if that was a choice.
    """
    try:
        sections = _read_sections(path.read_bytes())
        patterns = [_absolute(name) for name in sections]
        chosen = _absolute(node) if node else _choose_node(patterns)
        ours = [values for name, values in sections.items() if _matches(_absolute(name), chosen)]
        if not ours:
            raise ValueError(f"it has no `{_KEY}` under `/**` or `{chosen}`")
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise ValueError(f"{path}: {cause}") from None
    if note and not node and _trackers(patterns) != [DEFAULT_NODE]:
        note(f"{path}: read as the node {chosen} reads it; --node names another")
    merged = {name: value for values in ours for name, value in values.items()}
    return {name: [] if value is None else value for name, value in merged.items()}


def _absolute(name: str) -> str:
    return "/" + name.removeprefix("/")


def _matches(pattern: str, node: str) -> bool:
    """`*` stands for one part of a name, and `**` for any number."""
    return re.fullmatch(pattern.replace("/*", r"(?:/\w+)"), node) is not None


def _trackers(patterns: list[str]) -> list[str]:
    """Return the shortest tracker's name for each pattern that can mean one."""
    names = (re.sub(r"/\*\*?$", DEFAULT_NODE, pattern).replace("/**", "") for pattern in patterns)
    return sorted({name.replace("*", "any") for name in names if name.endswith(DEFAULT_NODE)})


def _choose_node(patterns: list[str]) -> str:
    """A tracker that is named in full comes before one that a wildcard allows."""
    names = _trackers([pattern for pattern in patterns if "*" not in pattern])
    names = names or _trackers(patterns)
    if not names or DEFAULT_NODE in names:
        return DEFAULT_NODE
    if len(names) > 1:
        raise ValueError(f"it has several trackers ({', '.join(names)}); choose one with --node")
    return names[0]


def _read_sections(data: bytes) -> Sections:
    sections: Sections = {}
    for keys, value, line in _entries(data):
        if _KEY not in keys[1:-1]:
            raise ValueError(f"line {line}: expected `name: value` lines in a node's `{_KEY}`")
        split = keys.index(_KEY)
        node = "/".join(key.removesuffix("/") for key in keys[:split])
        name = ".".join(keys[split + 1 :])
        if not re.fullmatch(r"(/([A-Za-z_]\w*|\*\*?))+", _absolute(node), re.ASCII):
            raise ValueError(f"line {line}: {node!r:.60} is not a node's name")
        values = sections.setdefault(node, {})
        if name:
            values[name] = min(value, values.get(name), key=lambda v: _PRECEDENCE.index(type(v)))
    return sections


def _entries(data: bytes) -> Iterator[tuple[list[str], Any, int]]:
    """Yield each value with its keys and line. A loader would drop all but one of repeated keys."""
    keys: list[str] = []
    depth = 0
    events: Iterator[Any] = yaml.parse(data, yaml.CBaseLoader)  # ROS uses libyaml too.
    for event in events:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.MappingStartEvent):
            depth += 1
            if keys[-1:] == [_KEY]:
                yield [*keys, ""], None, line  # A section counts even if it is empty.
        elif isinstance(event, yaml.MappingEndEvent):
            depth -= 1
            del keys[max(depth - 1, 0) :]
        elif isinstance(event, yaml.ScalarEvent) and len(keys) < depth:
            keys.append(event.value)
        elif isinstance(event, yaml.NodeEvent):
            yield keys, _value(event, events, line), line
            keys.pop()


def _value(event: Any, events: Iterator[Any], line: int) -> Any:
    if not isinstance(event, yaml.SequenceStartEvent):
        return _scalar(event, line)
    items = []
    while not isinstance(item := next(events), yaml.SequenceEndEvent):
        items.append(_scalar(item, line))
    if len(set(map(type, items))) > 1:
        raise ValueError(f"line {line}: ROS needs a list's items to be of one type")
    return items or None  # An empty list has no type.


def _scalar(event: Any, line: int) -> bool | int | float | str:
    """ROS reads numbers as C does, not as YAML does: `1e-4` is one, and `1_000` isn't."""
    if isinstance(event, yaml.AliasEvent):
        raise ValueError(f"line {line}: ROS doesn't read aliases (*{event.anchor}); write it out")
    if not isinstance(event, yaml.ScalarEvent):
        raise ValueError(f"line {line}: ROS reads only lists of plain values")
    text: str = event.value
    if event.style in ("'", '"') or event.tag == "tag:yaml.org,2002:str":
        return text
    if not text:
        raise ValueError(f"line {line}: ROS needs a value here; give one, or remove the name")
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    for digits, base in (("0[xX][0-9a-fA-F]+", 16), ("0[0-7]*", 8), ("[1-9][0-9]*", 10)):
        if re.fullmatch(f"[-+]?{digits}", text):
            return int(text, base)
    if re.fullmatch(r"[-+.0-9a-zA-Z]+", text):
        with contextlib.suppress(ValueError):
            return float(re.sub(r"(?i)\.(inf|nan)$", r"\1", text))
    return text
