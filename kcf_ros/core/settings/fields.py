"""Dataclass fields that carry a description and a range, so that a setting is defined once."""

from __future__ import annotations

import dataclasses
import difflib
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from kcf_ros.core.scalars import to_label

GroupType = TypeVar("GroupType", bound="Group")


class Rule(NamedTuple):
    """A rule says what a setting means, and which values it takes."""

    description: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]


def setting(
    default: Any,
    description: str,
    limits: tuple[float, float] | None = None,
    *,
    choices: tuple[str, ...] = (),
) -> Any:
    """Declare a field of a `Group`. Its type is that of its default."""
    rule = Rule(description, limits, choices)
    return dataclasses.field(default=default, metadata={"rule": rule})


class SettingError(ValueError):
    """A setting was refused. The message starts with its name."""


@dataclasses.dataclass(frozen=True)
class Group:
    """A group holds settings and nested groups, and checks them on construction."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if "rule" in field.metadata:
                value = _checked(field.name, value, field.default, field.metadata["rule"])
                object.__setattr__(self, field.name, value)
            elif not isinstance(value, type(field.default)):
                expected = type(field.default).__name__
                raise SettingError(f"{field.name} must be a {expected}, got {value!r:.80}")

    def walk(self) -> Iterator[tuple[str, Any, Rule]]:
        """Yield every setting's dotted name, value and rule."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, Group):
                for name, inner_value, rule in value.walk():
                    yield f"{field.name}.{name}", inner_value, rule
            else:
                yield field.name, value, field.metadata["rule"]

    def values(self) -> dict[str, Any]:
        return {name: value for name, value, _ in self.walk()}

    def override(self: GroupType, values: Mapping[str, Any]) -> GroupType:
        """Return a copy with other values, given by dotted name."""
        known = self.values()
        for name in values:
            if name not in known:
                raise SettingError(unknown_name(name, known, "setting"))
        changes = {name: value for name, value in values.items() if "." not in name}
        for group in dict.fromkeys(name.split(".")[0] for name in values if "." in name):
            prefix = f"{group}."
            inner = {
                name.removeprefix(prefix): value
                for name, value in values.items()
                if name.startswith(prefix)
            }
            try:
                changes[group] = getattr(self, group).override(inner)
            except SettingError as error:
                raise SettingError(f"{prefix}{error}") from None
        return dataclasses.replace(self, **changes)


def unknown_name(name: str, known: Iterable[str], kind: str) -> str:
    """Say that a name is unknown, and which known one is nearest."""
    nearest = difflib.get_close_matches(str(name), list(known), n=1, cutoff=0)[0]
    return f"{name} is not a {kind}; the nearest is {nearest}"


def _checked(name: str, value: Any, default: Any, rule: Rule) -> Any:
    def refuse(expected: str) -> SettingError:
        return SettingError(f"{name} must be {expected}, got {value!r:.80}")

    if isinstance(value, (np.generic, np.ndarray)):
        value = value.tolist()
    if isinstance(default, bool):
        if not isinstance(value, bool):
            raise refuse("true or false")
        return value
    if isinstance(default, str):
        if not isinstance(value, str) or (rule.choices and value not in rule.choices):
            raise refuse(f"one of {', '.join(rule.choices)}" if rule.choices else "text")
        return value
    if isinstance(default, tuple):
        items = value.split(",") if isinstance(value, str) else value
        items = items if isinstance(items, (list, tuple)) else [items]
        try:
            return tuple(filter(None, (to_label(item, name).strip() for item in items)))
        except ValueError:
            raise refuse("a list of names or whole numbers") from None
    assert rule.limits is not None
    low, high = rule.limits
    whole = isinstance(default, int)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not low <= value <= high or (whole and value != int(value)):
        raise refuse(f"a {'whole ' if whole else ''}number from {low:g} to {high:g}")
    return type(default)(value)
