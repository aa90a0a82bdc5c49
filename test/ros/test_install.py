"""The package as colcon installs it, its launch files, and the demo."""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys

import cv2
import pytest
from ament_index_python.packages import get_packages_with_prefixes
from rig import Rig
from ros_support import overlap, start
from screen import virtual_screen

from kcf_ros import PRESETS
from support import HOME, ROOT, scene

needs_launch = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")),
    reason="needs ros2 launch, which only a sourced ROS has",
)


def build(workspace, *options):
    if not importlib.util.find_spec("colcon_ros"):
        pytest.skip("colcon is not installed")
    ignored = shutil.ignore_patterns(
        ".*", "build", "install", "log", "*.egg-info", "__pycache__", "*.mp4"
    )
    shutil.copytree(ROOT, workspace / "src/kcf_ros", ignore=ignored)
    environment = {**os.environ, "PYTHONPATH": os.environ["PYTHONPATH"].replace(str(ROOT), "", 1)}
    done = subprocess.run(
        [sys.executable, "-m", "colcon", "build", *options],
        cwd=workspace,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    # As a user would: source the workspace, away from the checkout, and run a command.
    script = 'cd "$0" && PYTHONPATH="$1" && shift && . install/local_setup.sh && exec "$@"'
    return ["sh", "-c", script, workspace, environment["PYTHONPATH"]]


@pytest.fixture(scope="module")
def sourced(tmp_path_factory):
    return build(tmp_path_factory.mktemp("workspace"))


@pytest.mark.parametrize("is_symlinked", [False, True])
def test_the_installed_node_tracks_in_a_namespace_with_the_shipped_file(
    rig, sourced, tmp_path, is_symlinked
):
    prefix = build(tmp_path, "--symlink-install") if is_symlinked else sourced
    rig.launch(
        {"preset": "fast"},
        ["--params-file", "install/kcf_ros/share/kcf_ros/config/tracker.yaml"],
        [*prefix, "install/kcf_ros/lib/kcf_ros/tracker_node"],
    )
    start(rig.connect())
    assert overlap(rig.show(scene(HOME.moved(5, 3))), HOME.moved(5, 3)) > 0.75
    assert rig.get("window.cells") == PRESETS["fast"].window.cells
    assert rig.stop() == 0


def test_kcf_is_on_the_path_of_a_workspace(sourced):
    command = [*sourced, "sh", "-c", "command -v kcf && kcf --help"]
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    said = subprocess.check_output(command, env={**os.environ, "PATH": path}, text=True)
    assert "install/kcf_ros/bin/kcf\nusage: kcf" in said


def ros2_launch(rig, sourced, *arguments):
    return rig.spawn(
        [*sourced, "ros2", "launch", "kcf_ros", *arguments, f"namespace:={rig.namespace}"]
    )


@needs_launch
@pytest.mark.parametrize("key", ["/**", "/**/kcf_tracker"])
@pytest.mark.parametrize("given", [False, True])
def test_a_launch_argument_beats_the_file_only_if_given(rig, sourced, tmp_path, key, given):
    (tmp_path / "mine.yaml").write_text(
        f"{key}:\n  ros__parameters: {{preset: robust, use_sim_time: true}}\n"
    )
    extra = ["preset:=fast", "use_sim_time:=false"] if given else []
    rig.process = ros2_launch(
        rig,
        sourced,
        "tracker.launch.py",
        "image_topic:=front/image",
        f"params_file:={tmp_path}/mine.yaml",
        *extra,
    )
    assert (rig.get("preset"), rig.get("use_sim_time")) == (
        ("fast", False) if given else ("robust", True)
    )
    assert start(rig.connect(), topic="front/image").id == "1"
    assert rig.node.count_subscribers("front/camera_info") == 1
    assert rig.stop(signal.SIGINT) == 0


@needs_launch
def test_an_argument_beats_a_later_section_without_a_namespace(sourced, tmp_path):
    section = "{ros__parameters: {preset: robust}}"
    (tmp_path / "mine.yaml").write_text(f"/**: {section}\nkcf_tracker: {section}\n")
    with Rig("/") as rig:
        arguments = ["tracker.launch.py", "preset:=fast", f"params_file:={tmp_path}/mine.yaml"]
        rig.spawn([*sourced, "ros2", "launch", "kcf_ros", *arguments])
        assert rig.get("preset") == "fast"


@needs_launch
@pytest.mark.parametrize("name", ["tracker", "demo"])
def test_an_include_keeps_its_defaults_to_itself(rig, sourced, tmp_path, name):
    (tmp_path / "robot.launch.xml").write_text(f"""<launch>
      <include file="$(find-pkg-share kcf_ros)/launch/{name}.launch.py"/>
      <arg name="params_file" default="theirs.yaml"/>
      <arg name="use_sim_time" default="false"/>
      <arg name="source" default="lidar"/>
      <log message="next: $(var params_file) $(var use_sim_time) $(var source)"/>
    </launch>""")
    rig.spawn(
        [*sourced, "ros2", "launch", tmp_path / "robot.launch.xml", f"namespace:={rig.namespace}"]
    )
    assert rig.get("preset") == "kcf"
    rig.wait(lambda: "next: " in rig.log, "the next include")
    assert "next: theirs.yaml false lidar" in rig.log


@needs_launch
def test_a_missing_viewer_is_one_line_and_the_tracker_runs(rig, sourced):
    if {"rviz2", "rqt_image_view"} & set(get_packages_with_prefixes()):
        pytest.skip("a viewer is installed")
    ros2_launch(rig, sourced, "tracker.launch.py", "rqt:=true", "rviz:=true")
    assert start(rig.connect()).id == "1"
    assert rig.log.count("-rqt-image-view") == rig.log.count("-rviz2") == 1


@needs_launch
def test_without_a_display_the_picker_is_one_line_and_the_tracker_runs(rig, sourced, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    ros2_launch(rig, sourced, "tracker.launch.py", "picker:=true", "tf_topic:=tf")
    assert start(rig.connect()).id == "1"
    assert rig.log.count("the picker needs a display") == 1 and "ERROR" not in rig.log
    assert rig.node.count_publishers(f"{rig.namespace}/tf") == 1


@needs_launch
def test_the_launched_picker_picks(rig, sourced, monkeypatch):
    image = scene(HOME, size=(480, 270))
    image[:8, :8] = 0, 0, 255
    with virtual_screen() as screen:
        monkeypatch.setenv("DISPLAY", screen.environment["DISPLAY"])
        arguments = "tracker.launch.py", "picker:=true", "image_topic:=front/image"
        rig.process = ros2_launch(rig, sourced, *arguments)
        rig.connect()
        rig.wait(
            lambda: rig.show(image, topic="front/image") and screen.find((0, 0, 255)), "frames"
        )
        screen.drag(HOME.zoomed(2, 2))
        rig.wait(lambda: rig.show(image, topic="front/image").detections, "the target")
        assert overlap(rig.answers[-1], HOME) > 0.9
        assert rig.stop(signal.SIGINT) == 0 and "ERROR" not in rig.log


@needs_launch
def test_the_demo_launch_file_tracks(rig, sourced):
    rig.process = ros2_launch(rig, sourced, "demo.launch.py")
    rig.connect().wait(lambda: rig.answers and rig.answers[-1].detections, "a target")
    assert rig.stop(signal.SIGINT) == 0


def demo(folder, *arguments):
    command = [sys.executable, "-m", "kcf_ros.entry", "demo", "--fast", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def mean_iou(done):
    assert done.returncode == 0, done.stderr
    return float(re.search(r"mean IoU ([\d.]+)", done.stdout)[1])


def test_the_demo_loses_and_recovers_one_target_and_writes_a_video(tmp_path):
    done = demo(tmp_path)
    assert mean_iou(done) > 0.7
    assert re.search(r"(?s)TRACKING +id 1.*LOST +id 1.*TRACKING +id 1", done.stdout)
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).read()[1].shape == (480, 1120, 3)


@pytest.mark.parametrize("name", ["David3", "CarScale", "Car4"])
def test_the_demo_follows_real_footage(tmp_path, sequences, name):
    assert mean_iou(demo(tmp_path, "--source", sequences(name).files[-1].resolve().parent)) > 0.55


def test_the_demo_names_a_missing_source(tmp_path):
    done = demo(tmp_path, "--source", "nowhere")
    assert (
        done.returncode == 1
        and "nowhere: no such file" in done.stderr
        and "Traceback" not in done.stderr
    )
