"""`kcf replay` on bags that need no ROS to make."""

import csv
import io
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from kcf_ros import Box
from kcf_ros.footage.bag import Record, Topic
from kcf_ros.footage.sequence import open_footage
from kcf_ros.messages.images import to_frame
from kcf_ros.offline import cli
from kcf_ros.offline.lookahead import decode_ahead
from support import HOME, scene, walk

pytest.importorskip("rosbags", reason="replay needs the `bags` extra")
from bag_support import Recorder, box_fields

BOXES = walk(12)
TIMES = [100 + index / 30 for index in range(len(BOXES))]


@pytest.fixture
def kcf(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kcf", *map(str, arguments)])
        cli.main()
        output, run.said = capsys.readouterr()
        return [*csv.DictReader(io.StringIO(output))]

    return run


def record(folder, storage="mcap", after=lambda bag, index, time: None, topic="/camera/image_raw"):
    with Recorder(folder / "run", storage) as bag:
        for index, (time, box) in enumerate(zip(TIMES, BOXES, strict=True)):
            bag.image(time, scene(box), topic)
            after(bag, index, time + 0.01)
    return bag.path


def box_of(row):
    return Box(*(float(row[key]) for key in "xywh"))


def late_detector(**options):
    def after(bag, index, time):
        if index >= 2:
            bag.detection(time, TIMES[index - 2], BOXES[index - 2], **options)

    return after


@pytest.mark.parametrize("topic", ["/camera/image_raw", "/camera/image_raw/compressed"])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "humble", "ros1"])
def test_a_late_detector_starts_a_target_in_every_kind_of_bag(tmp_path, kcf, storage, topic):
    def after(bag, index, time):
        late_detector()(bag, index, time)
        bag.detection(time, time, (5, 5, 30, 30), topic="/kcf_tracker/detections")
        bag.image(time, scene(), "/kcf_tracker/debug/image")
        bag.image(time, np.full((24, 32), 2000, np.uint16), "/depth/image", "16UC1")
        matrix = [300, 0, 160, 0, 300, 120, 0, 0, 1]
        lens = {"k": matrix, "K": matrix, "width": 320, "height": 240}
        for name in ("/camera/camera_info", "/depth/camera_info"):
            bag.write(name, "sensor_msgs/CameraInfo", time, **lens)

    last = kcf("replay", record(tmp_path, storage, after, topic))[-1]
    assert [*last] == ["stamp", "id", "class", "state", "x", "y", "w", "h", "confidence"]
    assert [*last.values()][:4] == ["100.366666667", "1", "7", "TRACKING"]
    assert box_of(last).iou(BOXES[-1]) > 0.7
    assert "depth /depth/image, camera_info /camera/camera_info" in kcf.said
    assert "started" in kcf.said and "warning" not in kcf.said


@pytest.mark.parametrize(("name", "cell"), [("=1+1", "'=1+1"), ('a,"b"\n', 'a,"b"?')])
def test_yolo_s_class_name_stays_text(tmp_path, kcf, name, cell):
    bag = record(tmp_path, "humble", late_detector(name=name, package="yolo_msgs"))
    assert kcf("replay", bag)[-1]["class"] == cell


@pytest.mark.parametrize("when", [("--at", 0.16), ("--at-stamp", 100.167)])
def test_a_box_at_a_time_with_every_output(tmp_path, kcf, when):
    names = {"-o": "o.csv", "--events": "e.txt", "--video": "v.mp4", "--plot": "p.png"}
    outputs = [part for flag, name in names.items() for part in (flag, tmp_path / name)]
    kcf("replay", record(tmp_path), "--box", ",".join(map(str, BOXES[5])), *when, *outputs)
    rows = [*csv.DictReader((tmp_path / "o.csv").read_text().splitlines())]
    assert len(rows) == 6 and box_of(rows[-1]).iou(BOXES[-1]) > 0.7
    assert "picked" in (tmp_path / "e.txt").read_text()
    assert len([*open_footage(str(tmp_path / "v.mp4")).frames()]) == len(BOXES)
    blue, green, _ = cv2.split(cv2.imread(str(tmp_path / "p.png")).astype(int))
    assert 0.1 < (green > blue + 40).mean() < 0.4  # TRACKING for half of the time


def test_a_pick_in_a_stall_waits_for_the_next_frame(tmp_path, kcf):
    far = Box(230, 150, 48, 56)
    with Recorder(tmp_path / "run", "ros1") as bag:
        bag.image(100, scene(HOME))
        bag.write("/kcf_tracker/init_bbox", "vision_msgs/BoundingBox2D", 103, **box_fields(far))
        for time in (104, 104.03):
            bag.image(time, scene(far))
    assert box_of(kcf("replay", bag.path)[-1]).iou(far) > 0.9
    assert "104.000" in kcf.said


def test_only_the_tracker_s_own_reset_counts(tmp_path, kcf):
    def after(bag, index, time):
        if name := {2: "planner", 5: "front.kcf_tracker", 8: "rear.kcf_tracker"}.get(index):
            bag.write("/rosout", "rcl_interfaces/Log", time, name=name, msg="reset")

    command = "replay", record(tmp_path, after=after), "--box", "100,80,48,56"
    assert len(kcf(*command, "--node", "/rear/kcf_tracker")) == 8
    with pytest.raises(ValueError, match="choose one with --node"):
        kcf(*command)


def test_decoding_ahead_changes_no_pixel_and_no_order():
    camera, colour, grey = Topic("/image", "", 1), scene(HOME), scene(HOME)[..., 0].copy()
    kinds = [
        ("jpeg", colour),
        ("rgb8; jpeg compressed bgr8", colour),
        ("rgb8; jpeg compressed rgb8", colour),
        ("mono8; jpeg compressed ", grey),
        ("bayer_rggb8; jpeg compressed ", grey),
    ] * 5
    messages = [
        SimpleNamespace(header=None, format=kind, data=cv2.imencode(".jpg", image)[1].ravel())
        for kind, image in kinds
    ]
    cut = SimpleNamespace(header=None, format="jpeg", data=messages[0].data[:2000])
    records = [Record(camera, 0, each) for each in [*messages, cut]]
    *ahead, last = decode_ahead(records, camera)
    assert last.message is cut and ahead[0].message.encoding == "bgr8"
    for message, record in zip(messages, ahead, strict=True):
        frames = to_frame(message), to_frame(record.message)
        np.testing.assert_array_equal(*(frame.sample(HOME, 48, 56) for frame in frames))
        assert frames[0].nbytes == frames[1].nbytes


def test_bad_frames_are_counted_and_not_fatal(tmp_path, kcf):
    bag = record(tmp_path, after=lambda bag, _, time: bag.image(time, scene(), encoding="what"))
    assert len(kcf("replay", bag, "--box", "100,80,48,56")) == len(BOXES) - 1
    assert kcf.said.count("'what' is not supported") == 3 and "9 more" in kcf.said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "several topics for --image; choose from /camera/image_raw, /rear"),
        (["--image", "/typo"], "no messages on /typo; it has .*/camera/image_raw"),
        (["--image", "/text"], "/text is a std_msgs/msg/String; --image takes"),
        (["--image", "none"], "no camera's images"),
        (["--image", "rear"], "/broken can't be read as vision_msgs/msg/Detection2DArray"),
        (["--image", "rear", "--at", "1"], "give that too"),
        (["--image=rear", "--detector=none", "--box=1,1,9,9", "--at=5"], "late enough"),
        (["--image=rear", "--detector=none", "--box=900,1,9,9"], "must cover"),
        (["--image=rear", "--events=run/metadata.yaml"], "is an input"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(tmp_path, monkeypatch, kcf, options, cause):
    monkeypatch.chdir(tmp_path)
    with Recorder(tmp_path / "run") as bag:
        bag.image(1, scene())
        bag.image(1, scene(), "/rear")
        bag.write("/text", "std_msgs/String", 1)
        bag.write_bytes("/broken", "vision_msgs/msg/Detection2DArray", 2, b"\0\1\0\0what")
    with pytest.raises(ValueError, match=cause) as refusal:
        kcf("replay", "run", "-o", "out.csv", *options)
    assert "\n" not in str(refusal.value) and not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_bag_that_is_cut_short_says_so(tmp_path, kcf, storage):
    path = record(tmp_path, storage)
    file = next(path.glob("run*")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[:1_000_000])
    for source in (path, file):
        with pytest.raises(ValueError, match="cut short"):
            kcf("replay", source)


def test_track_names_the_settings_that_only_a_replay_uses(tmp_path, kcf):
    cv2.imwrite(str(tmp_path / "1.png"), scene(HOME))
    path = tmp_path / "robot.yaml"
    path.write_text("/**:\n  ros__parameters: {max_targets: 3, preset: fast, stall_timeout: 1.0}")
    kcf("track", tmp_path, "--box", "100,80,48,56", "--params", path)
    assert "`kcf replay` uses max_targets;" in kcf.said
