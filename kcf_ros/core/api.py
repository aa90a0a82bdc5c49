"""The names that `kcf_ros` exports."""

from kcf_ros.core.boxes import Box as Box
from kcf_ros.core.config import TrackerConfig as TrackerConfig
from kcf_ros.core.detections import Detection as Detection
from kcf_ros.core.fusion_config import FusionConfig as FusionConfig
from kcf_ros.core.multi_tracker import MultiTracker as MultiTracker
from kcf_ros.core.presets import PRESETS as PRESETS
from kcf_ros.core.presets import preset_config as preset_config
from kcf_ros.core.tracker import Result as Result
from kcf_ros.core.tracker import State as State
from kcf_ros.core.tracker import Tracker as Tracker
