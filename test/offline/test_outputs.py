"""An output replaces an earlier one of its kind, and nothing else."""

import sys

import cv2
import pytest
from footage_support import write_crowd, write_video

from kcf_ros.core.settings.tracker import LossConfig
from kcf_ros.footage.kinds import PLOT
from kcf_ros.offline import cli
from kcf_ros.offline.timeline import Timeline
from support import scene

TRACK = "track clip --box 100,80,48,56"
BENCH = "bench clip --peers --preset fast"
FOREIGN = {
    "mall/gt/gt.txt": "1,1,10,10,9,9,1,1,1\n",
    "uav/anno/UAV123/car1.txt": "NaN,NaN,NaN,NaN\n1.00,2.00,3.00,4.00\n",
    "uav/configSeqs.m": "function seqs=configSeqs\n",
    "cat-1/out_of_view.txt": "0,0,1,0",
    "cat-1/groundtruth.txt": "1.00,2.00,3.00,4.00\n",
    "labels.txt": "NaN,NaN,NaN,NaN\n1,2,3,4\n",
    "annotations.json": '{"format": 1, "images": []}',
}


@pytest.fixture
def kcf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clip").mkdir()
    for number in (1, 2):
        cv2.imwrite(f"clip/{number}.png", scene())
    (tmp_path / "clip/groundtruth.txt").write_text("101,81,48,56\n" * 2)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["kcf", *command.split()])
        return cli.main()

    return run


def assert_refused(kcf, command, path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="write to another file"):
        kcf(command)
    assert path.read_bytes() == before


@pytest.mark.parametrize("command", [f"{TRACK} -o", f"{BENCH} --json"])
@pytest.mark.parametrize("name", FOREIGN)
def test_a_file_of_another_kind_is_refused_before_any_work(kcf, tmp_path, capsys, command, name):
    (tmp_path / "uav/data_seq").mkdir(parents=True)
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(FOREIGN[name])
    (tmp_path / "link").symlink_to(path)
    for spelling in (name, "link"):
        assert_refused(kcf, f"{command} {spelling}", path)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"{TRACK} -o", "boxes"),
        (f"{BENCH} --json", "report"),
        *((f"{TRACK} --video", f"clip/out.{suffix}") for suffix in ("mp4", "avi", "mkv", "mov")),
    ],
)
def test_an_empty_file_and_an_earlier_output_are_replaced(kcf, tmp_path, command, name):
    path = tmp_path / name
    path.touch()
    for _ in range(2):
        before = path.stat().st_ino
        kcf(f"{command} {name}")
        assert path.stat().st_size and path.stat().st_ino != before


def test_other_footage_is_not_taken_for_an_annotated_video(kcf, tmp_path):
    camera = cv2.VideoWriter("camera.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, (320, 240))
    camera.write(scene())
    camera.release()
    (tmp_path / "text.mp4").write_text("no video")
    write_crowd(tmp_path / "mall", 2, is_video=True)
    (tmp_path / "other").mkdir()
    write_video(tmp_path / "other/video.mp4", 2)
    (tmp_path / "other/groundtruth.txt").write_text("1,1,9,9\n" * 2)
    for name in ("camera.avi", "text.mp4", "mall/video.mp4", "other/video.mp4"):
        assert_refused(kcf, f"{TRACK} --video {name}", tmp_path / name)


def test_a_picture_with_a_plot_s_name_is_refused_before_any_work(kcf, tmp_path, capsys):
    cv2.imwrite("ope_success.png", scene())
    assert_refused(kcf, f"{BENCH} --plots .", tmp_path / "ope_success.png")
    assert not capsys.readouterr().out


@pytest.mark.parametrize("name", ["plot.svg", "plot.pdf"])
def test_a_plot_is_known_in_each_format(tmp_path, name):
    Timeline(1.0, LossConfig()).save(tmp_path / name, "run")
    assert PLOT.recognises(tmp_path / name)
