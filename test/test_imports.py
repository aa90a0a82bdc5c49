import subprocess
import sys


def test_messages_needs_no_drawing_footage_or_ros():
    script = (
        "import importlib, pkgutil, sys, kcf_ros.messages as package;"
        "[importlib.import_module(each.name) for each in"
        " pkgutil.iter_modules(package.__path__, 'kcf_ros.messages.')]; print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "kcf_ros.messages.pipeline" in loaded
    assert not loaded & {"kcf_ros.drawing", "kcf_ros.footage", "kcf_ros.ros", "rclpy"}
