"""What a replay tells of angles, positions and their absence."""

import math
import re

import numpy as np
import pytest
from depth_support import FORMATS

from support import HOME, scene, walk

pytest.importorskip("rosbags", reason="replay needs the `bags` extra")
from bag_support import Recorder

PICK = "--box=100,80,48,56"
BOXES = walk(8)
POSITION = [f"position_{axis}" for axis in "xyz"]
LENS = {"k": [300, 0, 159.5, 0, 300, 119.5, 0, 0, 1], "width": 320, "height": 240}


def depth_of(box, millimetres):
    depth = np.full((60, 80), 8000, np.uint16)
    x, y, width, height = map(round, box.zoomed(0.25, 0.25))
    depth[y : y + height, x : x + width] = millimetres
    return depth


def record(path, millimetres=range(2000, 2080, 10), forms=("raw",), delay=-0.001, lens=LENS):
    with Recorder(path) as bag:
        if lens:
            bag.write("/camera/camera_info", "sensor_msgs/CameraInfo", 99.9, **lens)
        for index, (box, distance) in enumerate(zip(BOXES, millimetres, strict=True)):
            time = 100 + index / 30
            bag.image(time, scene(box))
            for form in forms:
                bag.depth(time + delay, depth_of(box, distance), form, stamp=time)
    return bag.path


def numbers(row, keys):
    return [float(row[key]) for key in keys]


@pytest.mark.parametrize(
    ("form", "delay"), [("raw", -0.001), ("raw", 0.1), *((form, 0.01) for form in FORMATS)]
)
def test_each_row_has_its_own_frame_s_angles_and_position(tmp_path, kcf, form, delay):
    rows = kcf("replay", record(tmp_path / "run", forms=[form], delay=delay), PICK)
    assert len(rows) == 7 and "warning" not in kcf.said
    for index, row in enumerate(rows, 1):
        x, y, width, height = numbers(row, "xywh")
        right, down = (x + width / 2 - 160) / 300, (y + height / 2 - 120) / 300
        angles = -math.atan(right), math.atan2(down, math.hypot(right, 1))
        assert numbers(row, ["pan", "tilt"]) == pytest.approx(angles, abs=1e-4)
        position = np.multiply((right, down, 1), 2 + index / 100)
        assert numbers(row, POSITION) == pytest.approx(position, abs=0.002)
        assert row["reason"] == ""


@pytest.mark.parametrize("delay", [-0.001, 0.01])
@pytest.mark.parametrize(
    ("millimetres", "reason"),
    [(0, "no depth on the target"), (900, "nearer"), (5000, "too far to be the target's")],
)
def test_a_row_without_a_position_says_why(tmp_path, kcf, delay, millimetres, reason):
    bag = record(tmp_path / "run", [2000] * 4 + [millimetres] * 4, delay=delay)
    rows = kcf("replay", bag, PICK)
    assert [row["position_z"] for row in rows] == ["2.000"] * 3 + ["NaN"] * 4
    assert all(reason in row["reason"] for row in rows[3:])
    assert (rows[-1]["pan"] == "NaN") == (rows[-1]["state"] == "LOST") == (reason == "nearer")


def test_field_of_view_stands_in_for_a_calibration_and_loses_to_one(tmp_path, kcf):
    def params(degrees):
        path = tmp_path / "robot.yaml"
        path.write_text(f"/**:\n  ros__parameters: {{field_of_view: {degrees}}}")
        return f"--params={path}"

    calibrated, bare = record(tmp_path / "a"), record(tmp_path / "b", lens=None)
    truth = kcf("replay", calibrated, PICK)
    assert kcf("replay", calibrated, PICK, params(120)) == truth
    assert kcf("replay", bare, PICK, params(2 * math.degrees(math.atan(160 / 300)))) == truth
    assert "field_of_view" not in kcf.said
    last = kcf("replay", bare, PICK)[-1]
    assert (last["reason"], last["pan"], last["position_z"]) == ("no calibration", "NaN", "NaN")
    assert "set field_of_view" in kcf.said
    kcf("replay", bare, PICK, params(1.047))
    assert "if you meant radians, write 60" in kcf.said


def test_the_plot_has_the_range_and_the_thresholds(tmp_path, kcf):
    plot = tmp_path / "run.svg"
    kcf("replay", record(tmp_path / "run", delay=0.01), PICK, "--plot", plot)
    texts = re.findall("<!-- (.*) -->", plot.read_text())
    assert {"range (m)", "1.5", "3.0"} <= {*texts}
    assert sum(bool(re.match(r"loss\.\w+_confidence 0\.", text)) for text in texts) == 2


def test_depth_that_was_recorded_twice_is_read_once(tmp_path, kcf):
    kcf("replay", record(tmp_path / "run", forms=["raw", FORMATS[1]]))
    assert "/compressedDepth is skipped: it is a copy of /depth/image" in kcf.said
    assert "depth /depth/image," in kcf.said


@pytest.mark.parametrize("has_camera", [True, False])
def test_each_camera_like_topic_that_is_skipped_is_named_with_the_cause(tmp_path, kcf, has_camera):
    data, packet = (
        np.frombuffer(b"\0\0\0\1" * 9, np.uint8),
        "ffmpeg_image_transport_msgs/FFMPEGPacket",
    )
    with Recorder(tmp_path / "run") as bag:
        bag.define(packet, "std_msgs/Header header\nuint8[] data")
        bag.write("/front/ffmpeg", packet, 1, data=data)
        for topic, form in (("/rear/h264", "h264"), ("/depth/compressed", "16UC1; jpeg")):
            bag.write(topic, "sensor_msgs/CompressedImage", 1, format=form, data=data)
        if has_camera:
            bag.image(1, scene(), encoding="what")  # One bad frame doesn't rule a camera out.
            bag.image(2, scene(HOME))
    if has_camera:
        kcf("replay", bag.path)
        assert "note: image /camera/image_raw\n" in kcf.said
    else:
        with pytest.raises(ValueError, match="no camera's images"):
            kcf("replay", bag.path)
    causes = dict(re.findall("note: (.*) is skipped: (.*)", kcf.said))
    assert len(causes) == 3 and "FFMPEGPacket can't be decoded" in causes["/front/ffmpeg"]
    assert "'h264'" in causes["/rear/h264"] and "16UC1; jpeg" in causes["/depth/compressed"]
