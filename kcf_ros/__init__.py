"""A fast correlation-filter tracker that admits a loss."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kcf_ros.core.api import *  # noqa: F403
    from kcf_ros.parameter_file import load_parameters as load_parameters

__all__ = [  # noqa: F405
    "PRESETS",
    "Box",
    "Detection",
    "FusionConfig",
    "MultiTracker",
    "Result",
    "State",
    "Tracker",
    "TrackerConfig",
    "load_parameters",
    "preset_config",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, because the programs must limit BLAS threads before NumPy is imported.
    if name == "opencv":
        return importlib.import_module("kcf_ros.opencv")
    if name == "load_parameters":
        return importlib.import_module("kcf_ros.parameter_file").load_parameters
    if name in __all__:
        return getattr(importlib.import_module("kcf_ros.core.api"), name)
    raise AttributeError(f"module 'kcf_ros' has no attribute {name!r}")
