"""Named trackers. Each is only a set of values for the one tracking loop."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from kcf_ros.core.settings.fields import SettingError
from kcf_ros.core.settings.tracker import TrackerConfig

Changes = dict[str, Any]

TUNED = ("kcf", "fast", "robust")

_CONSTRAINED: Changes = {
    "window.elongation": 0.2,
    "filter.kind": "constrained",
    "filter.learning_rate": 1.0,
    "filter.interval": 2,
    "colour.learning_rate": 0.08,
}
# The classic trackers start from a bare filter, without the aids that their papers don't have.
_BARE: Changes = {
    "window.elongation": 1.0,
    "window.cells": 21,
    "window.interval": 1,
    "window.momentum": 0.0,
    "window.centre_bias": 0.0,
    "features.compression": 0,
    "features.colour_weight": 0.7,
    "filter.interval": 1,
    "filter.learning_rate": 0.04,
    "filter.label_sigma": 1 / 16,
    "colour.kind": "none",
    "colour.learning_rate": 0.08,
    "colour.adaptation": 0.0,
    "scale.kind": "none",
    "scale.interval": 1,
    "scale.count": 7,
    "scale.step": 1.07,
    "scale.edges": 0.0,
    "scale.aspect": 0.0,
    "scale.rotation": 0.0,
    "scale.reuse_sample": False,
    "loss.search_cells": 36,
}
_PIXELS: Changes = {
    **_BARE,
    "window.extent": 2.0,
    "window.cells": 55,
    "window.cell_size": 1,
    "features.gradient": "none",
    "features.colour": "grey",
    "filter.learning_rate": 0.075,
    "filter.regularisation": 0.01,
    "kernel.sigma": 2.5,
}
_HENRIQUES: Changes = {
    **_BARE,
    "window.extent": 2.5,
    "window.cells": 29,
    "features.colour": "none",
    "filter.learning_rate": 0.02,
    "filter.label_sigma": 0.1,
    "filter.regularisation": 1e-4,
    "kernel.sigma": 4.0,
}
_DSST: Changes = {
    **_BARE,
    "window.extent": 2.0,
    "window.cells": 33,
    "features.colour": "grey",
    "filter.kind": "linear",
    "filter.regularisation": 0.01,
    "scale.kind": "filter",
    "scale.count": 33,
    "scale.step": 1.02,
    "scale.cells": 6,
    "scale.context": 1.0,
    "scale.sigma": 1.44,
    "scale.learning_rate": 0.025,
}
_BACF: Changes = {
    **_BARE,
    "window.extent": 5.0,
    "window.elongation": 0.0,
    "window.cells": 49,
    "features.colour": "none",
    "filter.kind": "constrained",
    "filter.learning_rate": 0.013,
    "constraint.extent": 1.0,
    "constraint.temporal_weight": 0.0,
    "scale.kind": "pool",
    "scale.count": 5,
    "scale.step": 1.01,
    "scale.penalty": 1.0,
}
_COLOURS_ONLY: Changes = {
    **_BARE,
    "window.extent": 3.0,
    "window.elongation": 0.5,
    "window.cells": 33,
    "window.centre_bias": 1.0,
    "filter.kind": "none",
    "colour.inner": 0.9,
    "colour.surround": 1.9,
}
_CHANGES: dict[str, Changes] = {
    "kcf": {},
    "fast": {
        **_CONSTRAINED,
        "window.cells": 21,
        "window.extent": 2.3,
        "window.cell_size": 2,
        "window.interval": 20,
        "features.colour_weight": 1.2,
        "filter.interval": 4,
        "constraint.iterations": 1,
        "constraint.temporal_weight": 3.5,
        "colour.weight": 0.33,
        "colour.inner": 0.68,
        "loss.interval": 14,
    },
    "robust": {
        **_CONSTRAINED,
        "window.interval": 4,
        "window.cells": 25,
        "window.extent": 2.6,
        "constraint.iterations": 1,
        "constraint.temporal_weight": 2.5,
        "scale.interval": 6,
        "loss.interval": 6,
        "loss.search_cells": 44,
    },
    "mosse": {
        **_PIXELS,
        "features.colour": "log_grey",
        "filter.kind": "linear",
        "filter.learning_rate": 0.125,
        "filter.warps": 8,
    },
    "csk": _PIXELS,
    "cn": {
        **_PIXELS,
        "features.colour": "names",
        "features.compression": 3,
        "features.compression_rate": 0.15,
        "kernel.average_ratio": True,
    },
    "kcf_paper": _HENRIQUES,
    "dcf": {**_HENRIQUES, "kernel.kind": "linear", "filter.regularisation": 1e-3},
    "mkcf": {**_HENRIQUES, "kernel.kind": "sum", "kernel.degree": 9},
    "mfkcf": {**_HENRIQUES, "kernel.kind": "sum", "kernel.degree": 9, "features.rules": 3},
    "regions": {
        **_HENRIQUES,
        "colour.kind": "regions",
        "colour.weight": 0.3,
        "colour.grey_weight": 0.3,
    },
    "kcf_hog9": {
        **_HENRIQUES,
        "window.cells": 25,
        "features.gradient": "hog9",
        "filter.learning_rate": 0.012,
        "scale.kind": "pool",
        "scale.count": 5,
        "scale.step": 1.025,
        "scale.penalty": 0.99,
    },
    "samf": {
        **_HENRIQUES,
        "features.colour": "names",
        "filter.learning_rate": 0.01,
        "scale.kind": "pool",
        "scale.count": 7,
        "scale.step": 1.005,
        "scale.penalty": 1.0,
    },
    "dsst": _DSST,
    "fdsst": {
        **_DSST,
        "window.extent": 3.0,
        "features.compression": 18,
        "features.compression_rate": 0.025,
        "scale.count": 17,
        "scale.step": 1.02 ** (33 / 17),
        "scale.sigma": 17 / 16,
    },
    "staple": {
        **_DSST,
        "window.elongation": 0.5,
        "window.cells": 37,
        "filter.learning_rate": 0.01,
        "filter.regularisation": 1e-3,
        "colour.kind": "histogram",
        "colour.weight": 0.3,
        "colour.learning_rate": 0.04,
        "colour.inner": 0.8,
        "colour.surround": 2.0,
    },
    "srdcf": {
        **_BACF,
        "window.extent": 4.0,
        "filter.learning_rate": 0.025,
        "constraint.support": "smooth",
        "constraint.iterations": 4,
        "scale.count": 7,
    },
    "cflb": {
        **_PIXELS,
        "window.extent": 3.0,
        "window.cells": 81,
        "filter.kind": "constrained",
        "filter.learning_rate": 0.025,
        "constraint.extent": 1.0,
        "constraint.temporal_weight": 0.0,
    },
    "bacf": _BACF,
    "csr_dcf": {
        **_DSST,
        "window.extent": 4.0,
        "window.elongation": 0.25,
        "window.cells": 41,
        "features.colour": "names",
        "filter.kind": "constrained",
        "filter.learning_rate": 0.02,
        "constraint.support": "segmentation",
        "constraint.extent": 1.0,
        "constraint.iterations": 4,
        "constraint.temporal_weight": 0.0,
        "constraint.channel_weights": True,
        "colour.kind": "histogram",
        "colour.weight": 0.0,
        "colour.grey_weight": 0.0,
        "colour.inner": 0.7,
        "colour.learning_rate": 0.04,
    },
    "dat": {**_COLOURS_ONLY, "colour.kind": "distractor_aware"},
    "asms": {
        **_COLOURS_ONLY,
        "colour.kind": "histogram",
        "colour.learning_rate": 0.0,
        "scale.kind": "mean_shift",
    },
}

PRESETS: Mapping[str, TrackerConfig] = MappingProxyType(
    {name: TrackerConfig().override(changes) for name, changes in _CHANGES.items()}
)


def preset_config(name: str, overrides: Mapping[str, Any] | None = None) -> TrackerConfig:
    """Return a preset's settings, with values by dotted name on top: `{"scale.interval": 1}`."""
    if not isinstance(name, str) or name not in PRESETS:
        raise SettingError(f"preset must be one of {', '.join(PRESETS)}, got {name!r:.80}")
    return PRESETS[name].override(overrides) if overrides else PRESETS[name]
