"""Named trackers. Each is only a set of values for the one tracking loop."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from kcf_ros.core.config import TrackerConfig
from kcf_ros.core.settings import SettingError

Changes = dict[str, Any]

TUNED = ("kcf", "fast", "robust")

_CONSTRAINED: Changes = {
    "window.elongation": 0.2,
    "window.centre_bias": 0.4,
    "filter.kind": "constrained",
    "filter.learning_rate": 1.0,
    "filter.label_sigma": 0.08,
    "scale.kind": "filter",
    "scale.step": 1.06,
    "scale.aspect": 0.5,
}
_CHANGES: dict[str, Changes] = {
    "kcf": {},
    "fast": {
        **_CONSTRAINED,
        "window.cells": 21,
        "window.extent": 3.0,
        "filter.interval": 3,
        "scale.count": 9,
        "loss.search_cells": 36,
    },
    "robust": {
        **_CONSTRAINED,
        "window.cells": 31,
        "window.extent": 3.3,
        "features.compression": 14,
        "scale.count": 13,
        "scale.cells": 7,
        "scale.interval": 2,
    },
}

PRESETS: Mapping[str, TrackerConfig] = MappingProxyType(
    {name: TrackerConfig().override(changes) for name, changes in _CHANGES.items()}
)


def preset_config(name: str, overrides: Mapping[str, Any] | None = None) -> TrackerConfig:
    """A preset's settings, with values by dotted name on top: `{"scale.interval": 1}`."""
    if not isinstance(name, str) or name not in PRESETS:
        raise SettingError(f"preset must be one of {', '.join(PRESETS)}, got {name!r:.80}")
    return PRESETS[name].override(overrides) if overrides else PRESETS[name]
