"""An error that nobody foresaw costs one part, and not the node."""

import sys

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rig import Rig
from ros_support import PATIENT, health, overlap, start, values
from sensor_msgs.msg import CompressedImage, Image

from kcf_ros import Box
from support import HOME, scene

FAR = Box(230, 150, 48, 56)
# The node, with errors planted in one output, in the second target and in frames of one size.
FAULTY = """
from kcf_ros import entry
entry.prepare_process()
from kcf_ros.core.fusion.multi_tracker import MultiTracker
from kcf_ros.core.fusion.target_tracker import TargetTracker
from kcf_ros.ros import outputs

step, answer = TargetTracker.step, MultiTracker.answer
outputs.to_message = lambda *_: int("planted")
TargetTracker.step = lambda it, *rest, **more: [][0] if it.id == "2" else step(it, *rest, **more)
MultiTracker.answer = lambda it, frame, at: 1 / 0 if frame.width == 64 else answer(it, frame, at)
entry.tracker_node()
"""


def test_errors_are_logged_once_and_shown_and_the_rest_goes_on():
    with Rig(defaults=PATIENT) as rig:
        settings = {"max_targets": 2, "debug.rate": 1000}
        rig.launch(settings, program=[sys.executable, "-c", FAULTY]).connect()
        reports = rig.listen("/diagnostics", DiagnosticArray)
        image = scene(HOME, FAR, kinds=["face", "cat"])
        start(rig, image)

        def assert_shown(text, tracebacks):
            entry = health(rig, reports, lambda entry: text in entry.message)
            assert entry.level == DiagnosticStatus.ERROR and text in values(entry)["latest error"]
            assert rig.log.count("Traceback") == tracebacks, rig.log

        rig.pick(FAR)
        assert overlap(rig.show(image), HOME) > 0.9
        assert_shown("target 2 failed: IndexError", 1)

        assert not rig.show(scene(size=(64, 48))).detections
        assert_shown("tracking failed: ZeroDivisionError", 2)

        rig.listen("~/debug/image", Image)
        packed = rig.listen("~/debug/image/compressed", CompressedImage)
        rig.wait(lambda: overlap(rig.show(image), HOME) > 0.9 and len(packed) > 3, "the JPEGs")
        assert_shown("~/debug/image failed: ValueError", 3)
        assert rig.stop() == 0
