"""The names that `kcf_ros` exports."""

from kcf_ros.core.fusion.detections import Detection as Detection
from kcf_ros.core.fusion.multi_tracker import MultiTracker as MultiTracker
from kcf_ros.core.imaging.boxes import Box as Box
from kcf_ros.core.result import Result as Result
from kcf_ros.core.result import State as State
from kcf_ros.core.settings.fusion import FusionConfig as FusionConfig
from kcf_ros.core.settings.presets import PRESETS as PRESETS
from kcf_ros.core.settings.presets import preset_config as preset_config
from kcf_ros.core.settings.tracker import TrackerConfig as TrackerConfig
from kcf_ros.core.tracker import Tracker as Tracker
