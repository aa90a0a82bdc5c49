"""`kcf replay` on bags that need no ROS to make."""

import csv
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from kcf_ros import Box
from kcf_ros.footage.bag import Record, Topic
from kcf_ros.footage.sequence import open_footage
from kcf_ros.messages.images import to_frame
from kcf_ros.offline.lookahead import decode_ahead
from support import HOME, scene, walk

pytest.importorskip("rosbags", reason="replay needs the `bags` extra")
from bag_support import Recorder, box_fields, write_mcap
from rosbags import rosbag2

BOXES = walk(12)
PICK = "--box=100,80,48,56"
TIMES = [100 + index / 30 for index in range(len(BOXES))]


def record(
    folder,
    storage="mcap",
    after=lambda bag, index, time: None,
    topic="/camera/image_raw",
    **options,
):
    with Recorder(folder / "run", storage, **options) as bag:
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
        bag.image(time, np.full((24, 32), 2000 + index, np.uint16), "/depth/image", "16UC1")
        matrix = [300, 0, 160, 0, 300, 120, 0, 0, 1]
        lens = {"k": matrix, "K": matrix, "width": 320, "height": 240}
        for name in ("/camera/camera_info", "/depth/camera_info"):
            bag.write(name, "sensor_msgs/CameraInfo", time, **lens)

    last = kcf("replay", record(tmp_path, storage, after, topic))[-1]
    assert ",".join(last) == (
        "stamp,id,class,state,x,y,w,h,confidence,reason,pan,tilt,position_x,position_y,position_z"
    )
    assert last["position_z"] == "2.011"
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


def test_only_a_replay_s_own_outputs_are_replaced(tmp_path, monkeypatch, kcf):
    monkeypatch.chdir(tmp_path)
    first = record(tmp_path) / "run.mcap"
    second = first.with_name("run_1.mcap")
    second.write_bytes(first.read_bytes())
    cv2.imwrite("photo.png", scene())
    (tmp_path / "o.csv").write_text(  # 0.2.0 wrote this one.
        "stamp,id,class,state,x,y,w,h,confidence\n100.0,1,,TRACKING,1.00,2.00,9.00,9.00,1.000\n"
    )
    names = {"-o": "o.csv", "--events": "e.txt", "--video": "v.mp4", "--plot": "p.png"}
    for _ in range(2):
        kcf("replay", first, PICK, *(f"{flag}={name}" for flag, name in names.items()))
    foreign = [second, first.with_name("metadata.yaml"), tmp_path / "v.mp4"]
    cases = [(flag, path) for flag in ("-o", "--events") for path in foreign]
    for flag, path in [
        *cases,
        ("--events", tmp_path / "o.csv"),
        ("--plot", tmp_path / "photo.png"),
    ]:
        before = path.read_bytes()
        with pytest.raises(ValueError, match="exists, and is not"):
            kcf("replay", first, PICK, flag, path)
        assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["run#1", "what?", "100%25", os.fsdecode(b"caf\xe9")])
def test_an_sqlite_bag_may_have_any_path(tmp_path, kcf, name):
    (tmp_path / "plain").mkdir()
    record(tmp_path / "plain", "sqlite3")
    bag = (tmp_path / "plain").rename(tmp_path / name) / "run"
    assert len(kcf("replay", bag, PICK)) == len(BOXES) - 1
    assert len(kcf("replay", (bag / "run.db3").rename(bag / f"{name}.db3"), PICK)) == len(BOXES) - 1


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_one_file_of_a_bag_that_is_compressed_by_message(tmp_path, kcf, storage):
    bag = record(tmp_path, storage, compression="MESSAGE")
    rows = kcf("replay", next(bag.glob("run*")), PICK)
    assert len(rows) == len(BOXES) - 1 and rows == kcf("replay", bag, PICK)


def test_an_mcap_needs_none_of_its_optional_parts(tmp_path, kcf):
    bag, path = record(tmp_path), tmp_path / "plain.mcap"
    with rosbag2.Reader(bag) as reader:
        messages = [(time, data) for _, time, data in reader.messages()]
    rows = kcf("replay", bag, PICK)
    assert len(rows) == len(BOXES) - 1
    for profile in ("ros2", ""):
        assert kcf("replay", write_mcap(path, messages, profile), PICK) == rows
    messages[5] = messages[4][0] - 1, messages[5][1]
    assert kcf("replay", write_mcap(path, messages, is_chunked=False), PICK) == rows


def test_a_sound_bag_that_is_not_read_is_not_called_damaged(tmp_path, kcf):
    bag = record(tmp_path, compression="FILE")
    metadata = bag / "metadata.yaml"
    metadata.write_text(metadata.read_text().replace("version: 8", "version: 99"))
    causes = {
        bag: "version 99 not supported",
        next(bag.glob("*.zstd")): "is compressed; give its bag's folder",
        write_mcap(tmp_path / "a.mcap", [(1, b"{}")], "", "jsonschema"): "'jsonschema' are not",
    }
    for path, cause in causes.items():
        with pytest.raises(ValueError, match=cause) as refusal:
            kcf("replay", path)
        assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize(
    ("stamp", "came", "rows"),
    [(97, 0.1, 12), (100.1, 0.1, 3), (5, 11, 11)],
    ids=["latched", "during the recording", "from a clock that is behind"],
)
def test_a_reset_from_before_the_recording_is_ignored(tmp_path, kcf, stamp, came, rows):
    with Recorder(tmp_path / "run") as bag:
        for time, box in zip(TIMES, BOXES, strict=True):
            bag.image(time, scene(box))
        line = {"name": "kcf_tracker", "msg": "reset", "stamp": stamp}
        bag.write("/rosout", "rcl_interfaces/Log", 100.01 + came, **line)
        bag.image(112, scene(BOXES[-1]))
    assert len(kcf("replay", bag.path, PICK)) == rows
    assert ("from before the recording" in kcf.said) == (rows == 12)


@pytest.mark.parametrize("header", [{}, {"stamp": 0}])
def test_the_video_has_the_rate_of_a_camera_that_starts_late_and_stalls(tmp_path, kcf, header):
    with Recorder(tmp_path / "run") as bag:
        bag.write("/text", "std_msgs/String", 92)
        for time in [*TIMES, 102]:
            bag.image(time, scene(), **header)
    kcf("replay", bag.path, "--video", tmp_path / "v.mp4")
    assert open_footage(str(tmp_path / "v.mp4")).rate == 30


@pytest.mark.parametrize("topic", ["/color/image_raw", "/color/image_raw/compressed"])
@pytest.mark.parametrize(
    ("frame_id", "width", "has_aligned"),
    [("depth", 32, False), ("depth", 32, True), ("", 32, False), ("color", 42, False)],
)
def test_another_sensor_s_topics_are_taken_only_if_named(
    tmp_path, kcf, topic, frame_id, width, has_aligned
):
    raw, depth = "/depth/image_rect_raw", np.full((24, width), 2000, np.uint16)
    with Recorder(tmp_path / "run") as bag:
        bag.image(1, scene(), topic, frame_id="color")
        bag.image(1, depth, raw, "16UC1", frame_id=frame_id)
        lens = {"frame_id": frame_id, "width": width, "height": 24}
        bag.write("/depth/camera_info", "sensor_msgs/CameraInfo", 1, **lens)
        if has_aligned:
            bag.image(1, depth, "/aligned_depth/image_raw", "16UC1", frame_id="/color")
    kcf("replay", bag.path)
    assert f"note: image {topic}{', depth /aligned_depth/image_raw' * has_aligned}\n" in kcf.said
    assert (f"{raw} is left out" in kcf.said) != has_aligned
    kcf("replay", bag.path, "--depth", raw)
    assert f"depth {raw}" in kcf.said


def test_named_depth_that_is_not_aligned_is_one_warning_with_both_frames(tmp_path, kcf):
    with Recorder(tmp_path / "run") as bag:
        for index, (time, box) in enumerate(zip(TIMES, BOXES, strict=True)):
            bag.image(time, scene(box), frame_id="color")
            depth = np.full((24, 32), 2000 + index, np.uint16)
            bag.image(time, depth, "/depth", "16UC1", frame_id="ir")
    kcf("replay", bag.path, PICK, "--depth", "/depth")
    (warning,) = [line for line in kcf.said.splitlines() if line.startswith("warning")]
    assert "'color'" in warning and "'ir'" in warning


def test_a_required_detector_that_was_not_recorded_is_named(tmp_path, kcf):
    path = tmp_path / "robot.yaml"
    path.write_text("/**:\n  ros__parameters: {detector.required: true}")
    assert not kcf("replay", record(tmp_path), "--params", path)
    assert "no detections were replayed" in kcf.said and "give --box" not in kcf.said


def test_a_replay_without_a_target_says_why(tmp_path, kcf):
    bag = record(tmp_path)
    assert not kcf("replay", bag) and "or give --box" in kcf.said
    assert not kcf("replay", bag, PICK, "--at-stamp", TIMES[-1])
    assert "on the last frame" in kcf.said and "give --box" not in kcf.said
    with pytest.raises(ValueError, match="four numbers"):
        kcf("replay", bag, "--box=")


@pytest.mark.parametrize(("inherited", "status"), [(signal.SIG_DFL, 130), (signal.SIG_IGN, 0)])
def test_a_hangup_leaves_no_scratch_files_and_nohup_still_works(tmp_path, inherited, status):
    bag, scratch, output = record(tmp_path, compression="FILE"), tmp_path / "tmp", tmp_path / "o"
    scratch.mkdir()
    script = (
        "import signal, sys; from kcf_ros import entry; from kcf_ros.offline import replay;"
        "replay.Player.sum_up = lambda _: signal.raise_signal(signal.SIGHUP); sys.exit(entry.kcf())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "replay", bag, "-o", output],
        env={**os.environ, "TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, inherited),
        capture_output=True,
    )
    assert done.returncode == status and output.exists() == (status == 0)
    assert not [*scratch.iterdir(), *tmp_path.glob(".kcf-*")]


def test_a_value_whose_meaning_has_changed_is_one_warning(tmp_path, kcf):
    path = tmp_path / "robot.yaml"
    path.write_text("/**:\n  ros__parameters: {loss.min_confidence: 0.35}")
    kcf("replay", record(tmp_path), PICK, "--params", path)
    assert kcf.said.count(f"warning: {path}: loss.min_confidence") == 1


def test_track_names_the_settings_that_only_a_replay_uses(tmp_path, kcf):
    cv2.imwrite(str(tmp_path / "1.png"), scene(HOME))
    path = tmp_path / "robot.yaml"
    path.write_text("/**:\n  ros__parameters: {max_targets: 3, preset: fast, stall_timeout: 1.0}")
    kcf("track", tmp_path, "--box", "100,80,48,56", "--params", path)
    assert "`kcf replay` uses max_targets;" in kcf.said
