import json
import resource
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest

from kcf_ros import Box
from kcf_ros.offline.peers import has_peers
from kcf_ros.offline.protocols import PROTOCOLS
from support import scene, walk

KCF = [sys.executable, "-m", "kcf_ros.entry", "kcf"]
BOXES = walk(30)


def kcf(*arguments, **options):
    return subprocess.run([*KCF, *map(str, arguments)], capture_output=True, text=True, **options)


def rows(text):
    return [Box(*map(float, line.split(","))) for line in text.splitlines()]


def assert_one_line(done, cause):
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert cause in line


@pytest.fixture
def clip(tmp_path):
    """30 frames with the target, then 10 without."""
    (tmp_path / "clip/img").mkdir(parents=True)
    for number, image in enumerate([*map(scene, BOXES), *[scene()] * 10]):
        cv2.imwrite(str(tmp_path / f"clip/img/{number}.jpg"), image)
    lines = [",".join(map(str, box.moved(1, 1))) for box in BOXES] + ["NaN,NaN,NaN,NaN"] * 10
    (tmp_path / "clip/groundtruth_rect.txt").write_text("\n".join(lines))
    return tmp_path / "clip"


def test_track_from_the_first_label_with_a_video(clip, tmp_path):
    boxes = rows(kcf("track", clip, "--video", tmp_path / "out.mp4").stdout)
    assert len(boxes) == 40 and boxes[0] == BOXES[0] and boxes[29].iou(BOXES[29]) > 0.85
    assert np.isnan(boxes[-1]).all()
    again = kcf(
        "track", tmp_path / "out.mp4", "--box", "100, 80, 48, 56", "--keep-lost", "--one-based"
    )
    boxes = rows(again.stdout)
    assert len(boxes) == 40 and boxes[0] == (101, 81, 48, 56) and np.isfinite(boxes).all()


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


def test_failures_are_one_line_and_leave_old_results_alone(clip, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    output = tmp_path / "boxes.txt"
    output.write_text("old")
    assert_one_line(kcf("track", tmp_path / "nowhere", "-o", output), "nowhere")
    assert_one_line(kcf("track", clip, "--params", tmp_path / "no.yaml"), "no.yaml")
    assert_one_line(kcf("track", clip, "--box", "1,2,3"), "four numbers")
    assert_one_line(kcf("track", clip, "-o", output, preexec_fn=small_disk), "too large")
    done = kcf("track", clip, "--video", tmp_path / "v.mp4", preexec_fn=small_disk)
    assert (
        done.returncode == 1 and "v.mp4" in done.stderr.splitlines()[-1]
    )  # FFmpeg may speak first
    (clip / "img/20.jpg").write_bytes((clip / "img/20.jpg").read_bytes()[:3000])
    assert_one_line(kcf("track", clip, "-o", output), "20.jpg")
    assert output.read_text() == "old" and sorted(path.name for path in tmp_path.iterdir()) == [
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


def test_bench_writes_tables_json_and_plots(clip, tmp_path):
    peers = ["opencv-kcf", "opencv-mosse"] if has_peers() else []
    clip = clip.rename(tmp_path / "odd\x1b[31m$name$")
    done = kcf(
        "bench",
        tmp_path,
        "--preset",
        "fast",
        "--peers",
        *peers,
        "--protocol",
        *PROTOCOLS,
        "--per-sequence",
        "--json",
        tmp_path / "report.json",
        "--plots",
        tmp_path / "plots",
    )
    assert done.returncode == 0, done.stderr
    assert "odd?[31m$name$" in done.stdout and all(
        protocol.title in done.stdout for protocol in PROTOCOLS.values()
    )
    report = json.loads((tmp_path / "report.json").read_text())["protocols"]
    assert report["ope"]["fast"]["auc"] > 0.8 and report["late-detector"]["fast"]["auc"] > 0.55
    assert report["ope"]["fast"]["mean_ms"] > 0
    assert not peers or report["ope"]["opencv-kcf"]["speed_ratio"] == 1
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
