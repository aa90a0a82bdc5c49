import json
import os
import resource
import signal
import statistics
import subprocess
import sys
import time
from argparse import Namespace

import cv2
import numpy as np
import psutil
import pytest
from cli_support import kcf
from footage_support import write_crowd, write_video

from kcf_ros import PRESETS, Box
from kcf_ros.footage.sequence import Sequence, open_sequence
from kcf_ros.offline import track
from kcf_ros.offline.bench import ALL_PROTOCOLS as PROTOCOLS
from kcf_ros.offline.crowd_peers import CROWD_PEERS, has_crowd_peers
from kcf_ros.offline.peers import has_peers
from support import scene, walk

KCF = [sys.executable, "-m", "kcf_ros.entry", "kcf"]
BOXES = walk(30)


def start_afresh(*arguments, **options):
    """Run the command in a new interpreter, where its start-up or its limits matter."""
    return subprocess.run([*KCF, *map(str, arguments)], capture_output=True, text=True, **options)


def rows(text):
    return [Box(*map(float, line.split(","))) for line in text.splitlines()]


def assert_one_line(done, cause):
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert cause in line


def write_clip(folder, boxes, size=(320, 240)):
    """Write a frame with the target in each box, and then 10 without it."""
    (folder / "img").mkdir(parents=True)
    for number, image in enumerate(
        [*(scene(box, size=size) for box in boxes), *[scene(size=size)] * 10]
    ):
        cv2.imwrite(str(folder / f"img/{number}.jpg"), image)
    lines = [",".join(map(str, box.moved(1, 1))) for box in boxes] + ["NaN,NaN,NaN,NaN"] * 10
    (folder / "groundtruth_rect.txt").write_text("\n".join(lines))
    return folder


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "clip", BOXES)


def test_track_from_the_first_label_with_a_video(clip, tmp_path):
    boxes = rows(kcf("track", clip, "--video", tmp_path / "out.mp4").stdout)
    assert len(boxes) == 40 and boxes[0] == BOXES[0] and boxes[29].iou(BOXES[29]) > 0.85
    assert np.isnan(boxes[-1]).all()
    again = kcf(
        "track", tmp_path / "out.mp4", "--box", "100, 80, 48, 56", "--keep-lost", "--one-based"
    )
    boxes = rows(again.stdout)
    assert len(boxes) == 40 and boxes[0] == (101, 81, 48, 56) and np.isfinite(boxes).all()


def test_the_frame_rate_decides_how_long_a_doubt_lasts(clip):
    def boxes_after_the_exit(*options):
        return int(np.isfinite(rows(kcf("track", clip, *options).stdout)[30:])[:, 0].sum())

    assert [boxes_after_the_exit(*each) for each in ((), ("--fps", 10), ("--fps", 60))] == [4, 1, 8]
    assert "0.1 to 1000" in kcf("track", clip, "--fps", "nan").stderr


def test_params_and_preset(clip, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text(
        "/**:\n  ros__parameters: {preset: robust, loss.enabled: false, scale.knd: none}\n"
    )
    done = kcf("track", clip, "--params", params)
    assert "nearest is scale.kind" in done.stderr and np.isfinite(rows(done.stdout)).all()
    assert kcf("track", clip, "--params", params, "--preset", "robust").stdout == done.stdout
    assert kcf("track", clip, "--params", params, "--preset", "fast").stdout != done.stdout


def test_inputs_are_never_overwritten(clip):
    for path in (clip / "groundtruth_rect.txt", clip / "img/3.jpg"):
        before = path.read_bytes()
        assert_one_line(kcf("track", clip, "--box", "9,9,9,9", "-o", path), "is an input")
        assert_one_line(kcf("bench", clip, "--peers", "--json", path), "is an input")
        assert path.read_bytes() == before


def test_node_chooses_a_section(clip, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text(
        "/**: {ros__parameters: {preset: fast}}\n/rear/**: {ros__parameters: {preset: mosse}}"
    )
    options = "bench", clip, "--peers", "--frames", 2, "--params", params
    assert kcf(*options).stdout.splitlines()[2].startswith("fast")
    assert kcf(*options, "--node", "rear/kcf_tracker").stdout.splitlines()[2].startswith("mosse")


def test_labels_that_are_not_read_are_safe_too(clip, tmp_path):
    labels = tmp_path / "two/groundtruth.txt"
    labels.parent.mkdir()
    labels.write_text("1,1,9,9\n")
    for name in ("a.avi", "b.avi"):
        write_video(labels.with_name(name), 2)
    done = kcf("track", labels.with_name("a.avi"), "--box", "9,9,9,9", "-o", labels)
    assert_one_line(done, "is a label file")
    assert_one_line(kcf("bench", clip, "--peers", "--json", labels), "is a label file")
    assert labels.read_text() == "1,1,9,9\n"


def test_plots_never_land_among_frames(clip):
    assert_one_line(kcf("bench", clip, "--peers", "--plots", clip / "img"), "holds a sequence")
    assert len(list((clip / "img").iterdir())) == 40


@pytest.mark.parametrize("mode", ["a", "w"])
def test_standard_output_by_name_goes_on_where_it_stands(clip, tmp_path, mode):
    bench = "bench", clip, "--peers", "--preset", "fast", "--frames", "2", "--json", "/dev/fd/1"
    with (tmp_path / "all.txt").open(mode) as file:
        print("before", file=file, flush=True)
        for arguments in (("track", clip, "-o", "/dev/stdout"), bench):
            subprocess.run([*KCF, *arguments], stdout=file, check=True)
        print("after", file=file)
    lines = (tmp_path / "all.txt").read_text().splitlines()
    assert (lines[0], lines[-1]) == ("before", "after") and len(rows("\n".join(lines[1:41]))) == 40
    assert lines[-3].startswith("fast") and "protocols" in json.loads(lines[-2])


def test_a_failed_video_does_not_cost_the_boxes_or_their_mode(clip, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    output, video = tmp_path / "boxes.txt", tmp_path / "v.avi"
    output.touch(0o600)
    done = start_afresh("track", clip, "-o", output, "--video", video, preexec_fn=small_disk)
    assert done.returncode == 1 and "v.avi" in done.stderr.splitlines()[-1] and not video.exists()
    assert len(rows(output.read_text())) == 40 and output.stat().st_mode & 0o777 == 0o600


def test_a_closed_pipe_is_quiet_and_costs_no_report(clip, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    bench = "bench", clip, "--peers", "--frames", "2", "--json", tmp_path / "report.json"
    for arguments in (("track", clip), bench):
        done = subprocess.run([*KCF, *arguments], stdout=writer, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (141, b"")
    os.close(writer)
    assert "protocols" in json.loads((tmp_path / "report.json").read_text())


def test_a_camera_that_stops_is_an_error_and_its_boxes_are_kept(monkeypatch, tmp_path):
    camera = Sequence("camera 0", lambda: map(scene, BOXES[:3]))
    monkeypatch.setattr(track, "open_footage", lambda _: camera)
    unset = dict.fromkeys(["video", "params", "keep_lost", "one_based", "fps"], False)
    arguments = Namespace(source="0", box="100,80,48,56", output=tmp_path / "boxes.txt", **unset)
    with pytest.raises(ValueError, match="camera 0 stopped after frame 3"):
        track.track(arguments, PRESETS["fast"])
    assert len(rows(arguments.output.read_text())) == 3


def test_a_lack_of_memory_is_called_that(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((8000, 8000), np.uint8))
    script = (
        "import resource, sys, psutil; from kcf_ros import entry; entry.prepare_process();"
        "import kcf_ros.offline.cli, PIL.Image; PIL.Image.init();"
        "limit = psutil.Process().memory_info().vms + (30 << 20);"
        "resource.setrlimit(resource.RLIMIT_AS, (limit, limit)); sys.exit(entry.kcf())"
    )
    command = [sys.executable, "-c", script, "track", tmp_path, "--box", "9,9,9,9"]
    assert_one_line(subprocess.run(command, capture_output=True, text=True), "out of memory")


def test_an_opencv_for_another_numpy_is_one_line_with_the_cure(tmp_path):
    (tmp_path / "cv2.py").write_text(
        "import sys\n"
        "sys.stderr.write('A module that was compiled using NumPy 1.x\\ncannot be run\\n')\n"
        "raise ImportError('numpy.core.multiarray failed to import')\n"
    )
    done = start_afresh("bench", cwd=tmp_path)
    assert_one_line(done, "OpenCV was built for another NumPy")
    assert "pip install" in done.stderr


@pytest.mark.parametrize(
    ("victim", "number", "status", "cause"),
    [
        ("worker", signal.SIGKILL, 1, "error: a worker was killed"),
        ("parent", signal.SIGTERM, 130, "error: interrupted"),
        ("parent", signal.SIGKILL, -signal.SIGKILL, None),
    ],
)
def test_bench_and_its_workers_end_together(tmp_path, victim, number, status, cause):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "groundtruth.txt").write_text("1,1,9,9\n")
        os.mkfifo(tmp_path / name / "1.png")
    command = [*KCF, "bench", tmp_path, "--peers", "--accuracy-only"]
    parent = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    frame = tmp_path / "a/1.png"
    with frame.open("wb"):  # opens when a worker is at this frame
        while not (readers := [p for p in parent.children(True) if has_open(p, frame)]):
            time.sleep(0.01)
        (readers[0] if victim == "worker" else parent).send_signal(number)
        lines = parent.communicate(timeout=20)[1].splitlines()  # every worker holds this pipe
    assert parent.returncode == status
    assert cause is None or (len(lines) == 1 and lines[0].startswith(cause))


def has_open(process, path):
    folder = f"/proc/{process.pid}/fd"
    return any(os.path.realpath(f"{folder}/{name}") == str(path) for name in os.listdir(folder))


def test_failures_are_one_line_and_leave_old_results_alone(clip, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    output = tmp_path / "boxes.txt"
    old = "1.00,2.00,3.00,4.00\n"
    output.write_text(old)
    assert_one_line(kcf("track", tmp_path / "nowhere", "-o", output), "nowhere")
    assert_one_line(kcf("track", clip, "--params", tmp_path / "no.yaml"), "no.yaml")
    assert_one_line(kcf("track", clip, "--box", "1,2,3"), "four numbers")
    assert_one_line(start_afresh("track", clip, "-o", output, preexec_fn=small_disk), "too large")
    done = start_afresh("track", clip, "--video", tmp_path / "v.mp4", preexec_fn=small_disk)
    assert (
        done.returncode == 1 and "v.mp4" in done.stderr.splitlines()[-1]
    )  # FFmpeg may speak first
    (clip / "img/20.jpg").write_bytes((clip / "img/20.jpg").read_bytes()[:3000])
    assert_one_line(kcf("track", clip, "-o", output), "20.jpg")
    assert output.read_text() == old and sorted(path.name for path in tmp_path.iterdir()) == [
        "boxes.txt",
        "clip",
    ]


def test_ctrl_c_is_one_line_and_leaves_no_file(clip, tmp_path):
    (clip / "img/20.jpg").unlink()
    subprocess.run(["mkfifo", clip / "img/20.jpg"], check=True)
    process = subprocess.Popen(
        [*KCF, "track", clip, "-o", tmp_path / "boxes.txt"],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit "ignore".
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with (clip / "img/20.jpg").open("wb"):  # opens when the program is at this frame
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=20)[1] == "error: interrupted\n"
    assert process.returncode == 130 and [path.name for path in tmp_path.iterdir()] == ["clip"]


def test_bench_writes_tables_json_and_plots(tmp_path):
    """The staged scenes have thousands of frames whatever the clip, so its frames are small."""
    peers = ["opencv-kcf", "opencv-mosse"] if has_peers() else []
    write_clip(tmp_path / "odd\x1b[31m$name$", walk(30, (1, 0.5), Box(30, 20, 24, 28)), (112, 84))
    options = "--preset", "fast", "--peers", *peers, "--protocol", *PROTOCOLS, "--per-sequence"
    outputs = "--json", tmp_path / "report.json", "--plots", tmp_path / "plots"
    done = kcf("bench", tmp_path, *options, *outputs)
    assert done.returncode == 0, done.stderr
    assert "odd?[31m$name$" in done.stdout and all(
        protocol.title in done.stdout for protocol in PROTOCOLS.values()
    )
    report = json.loads((tmp_path / "report.json").read_text())["protocols"]
    assert report["ope"]["fast"]["auc"] > 0.8 and report["late-detector"]["fast"]["auc"] > 0.55
    assert report["ope"]["fast"]["mean_ms"] > 0
    if peers:
        ours, theirs = report["ope"]["fast"], report["ope"]["opencv-kcf"]["sequences"]
        ratios = [
            theirs[name]["mean_ms"] / row["mean_ms"] for name, row in ours["sequences"].items()
        ]
        assert ours["speed_ratio"] == pytest.approx(statistics.geometric_mean(ratios))
    assert {"ope_success.png", "ope_precision.png", "accuracy_speed.png"} < {
        path.name for path in (tmp_path / "plots").iterdir()
    }


def test_bench_without_a_dataset_times_the_built_in_scene():
    lines = kcf("bench", "--peers", "--frames", "20").stdout.splitlines()
    assert "mean ms" in lines[1] and [line.split()[0] for line in lines[2:]] == [
        "kcf",
        "fast",
        "robust",
    ]


def test_bench_starts_later_and_skips_frames(clip, tmp_path):
    def bench(*options):
        path = tmp_path / "report.json"
        done = kcf("bench", clip, "--peers", "--preset", "kcf", "--json", path, *options)
        assert done.returncode == 0, done.stderr
        return json.loads(path.read_text())["protocols"]["ope"]["kcf"]

    assert bench("--start", 0.25, "--stride", 2)["auc"] > 0.8  # so the labels match the frames
    assert_one_line(kcf("bench", clip, "--peers", "--start", 0.8), "absent in every frame")
    assert_one_line(kcf("bench", clip, "--protocol", "crowd", "--stride", 2), "--stride")
    whole = open_sequence(str(clip))
    part = whole.part(0.25, 3)
    assert part.rate == whole.rate / 3
    assert np.array_equal([*part.frames()], [*whole.frames()][10::3])


def test_bench_on_crowds(tmp_path):
    for name in "abc":
        write_crowd(tmp_path / name, is_video=name == "b")
    path = tmp_path / "report.json"

    def bench(*options):
        done = kcf(
            "bench", tmp_path, "--protocol", "crowd", "--preset", "fast", "--json", path, *options
        )
        assert done.returncode == 0, done.stderr
        return done, json.loads(path.read_text())

    done, report = bench("--sequence", "a", "b", "--per-sequence")
    entries, names = report["protocols"]["crowd"], ["fast", *CROWD_PEERS * has_crowd_peers()]
    assert report["format"] == 1 and list(entries) == names
    assert has_crowd_peers() or "running without them" in done.stderr
    lines = [line.split() for line in done.stdout.splitlines()]
    assert lines[1] == ["IDF1", "wrong", "held"]
    assert [line[0] for line in lines[2:]] == [row for name in names for row in (name, "a", "b")]
    for entry in entries.values():
        assert list(entry["sequences"]) == ["a", "b"]
        assert entry["idf1"] > 0.8 and entry["held"] > 0.8 and entry["wrong"] == 0

    # The first answer comes before the sixth of ten frames: 10 right boxes, and 20 labels.
    timing = "--fps", 5, "--detector-delay", 1, "--detector-rate", 5
    _, report = bench("--sequence", "a", "--peers", "--frames", 10, *timing)
    assert 0.5 < report["protocols"]["crowd"]["fast"]["idf1"] <= 2 * 10 / (10 + 20)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (". --protocol crowd ope", "another kind of dataset than ope"),
        ("--protocol crowd", "needs a folder"),
        (". --protocol crowd --peers opencv-kcf", "opencv-kcf can't run crowd"),
        (". --detector-delay 0", "are for --protocol crowd"),
    ],
)
def test_options_that_do_not_go_with_crowds(tmp_path, arguments, cause):
    assert_one_line(kcf("bench", *arguments.split(), cwd=tmp_path), cause)
