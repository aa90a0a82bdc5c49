"""The options of the `kcf` command."""

from __future__ import annotations

import argparse
import contextlib
from functools import partial
from pathlib import Path

from kcf_ros.core.settings.presets import PRESETS
from kcf_ros.offline.bench import TITLES
from kcf_ros.offline.crowd import CROWD, SCHEDULE
from kcf_ros.offline.crowd_peers import CROWD_PEERS
from kcf_ros.offline.peers import PEERS
from kcf_ros.offline.topics import NONE
from kcf_ros.parameter_file import DEFAULT_NODE

_DESCRIPTION = (
    "Track a target in footage, replay a bag, or benchmark trackers. None of it needs ROS."
)


def _count(least: int, text: str) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(
            f"must be a whole number of at least {least}, got {text!r}"
        )
    return int(text)


def _number(least: float, most: float, text: str) -> float:
    with contextlib.suppress(ValueError):
        if least <= float(text) <= most:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number from {least} to {most}, got {text!r}")


_rate = partial(_number, 0.1, 1000)


def _add_replay_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bag", type=Path, help="a ROS 2 bag's folder, or a .mcap, .db3 or ROS 1 .bag file")
    add("--events", type=Path, metavar="FILE", help="for the event lines (default: stderr)")
    add("--plot", type=Path, metavar="FILE", help="draw state, confidence and events over time")
    add("--box", metavar="X,Y,W,H", help="pick this target (default: on the first frame)")
    when, time = parser.add_mutually_exclusive_group().add_argument, partial(_number, 0, 2**32)
    when("--at", type=time, metavar="SECONDS", help="pick it so long after the bag's start")
    when("--at-stamp", type=time, metavar="STAMP", help="pick it on the frame with this stamp")
    add = parser.add_argument_group(
        "topics", f"They are found by type. Name one if there are several, or `{NONE}`."
    ).add_argument
    for option in ("--image", "--detector", "--depth", "--camera-info", "--resets"):
        add(option, nargs=1, metavar="TOPIC")
    add("--picks", action="append", metavar="TOPIC", help="boxes, detections or clicks; repeatable")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("kcf", description=_DESCRIPTION)
    commands = parser.add_subparsers(dest="command", required=True)
    tracking = commands.add_parser("track", help="write x,y,w,h for each frame; NaN while lost")
    replaying = commands.add_parser("replay", help="run a bag through the node's code")
    bench = commands.add_parser("bench", help="measure accuracy and speed")
    for command in (tracking, replaying, bench):
        command.add_argument(
            "--params", type=Path, metavar="YAML", help="the node's parameter file"
        )
        command.add_argument(
            "--node",
            metavar="NAME",
            help=f"read it as this node (default: the tracker that it names, or {DEFAULT_NODE})",
        )
    for command in (tracking, bench):
        command.add_argument(
            "--fps",
            type=_rate,
            metavar="RATE",
            help="of the footage (default: a video's own, or 30)",
        )
    presets = ", ".join(PRESETS)

    for add in (tracking.add_argument, replaying.add_argument):
        add("--preset", choices=PRESETS, metavar="NAME", help=f"one of {presets}")
        add("-o", "--output", type=Path, metavar="FILE", help="for the boxes (default: stdout)")
        add("--video", type=Path, metavar="FILE", help="write an annotated video")
    _add_replay_options(replaying)

    add = tracking.add_argument
    add("source", help="a folder of images, a video, or a webcam's number")
    first = tracking.add_mutually_exclusive_group().add_argument
    first("--box", metavar="X,Y,W,H", help="the target in the first frame (default: first label)")
    first("--select", action="store_true", help="drag the first box in a window")
    first("--labels", type=Path, metavar="FILE", help="the label file, if not groundtruth*.txt")
    first("--target", type=int, metavar="N", help="which of the numbered label files")
    add("--keep-lost", action="store_true", help="write the best estimate while lost, not NaN")
    add("--one-based", action="store_true", help="count pixels from 1, as label files do")

    add = bench.add_argument
    add("dataset", type=Path, nargs="?", help="a folder of sequences (default: the built-in scene)")

    def add_list(flag: str, text: str, choices: tuple[str, ...] | None = None) -> None:
        add(flag, nargs="+", action="extend", choices=choices, metavar="NAME", help=text)

    add_list("--preset", f"all, or any of {presets} (default: the first three)", (*PRESETS, "all"))
    add_list("--protocol", f"any of {', '.join(TITLES)} (default: ope)", (*TITLES,))
    add_list("--sequence", "only these sequences")
    add(
        "--peers",
        nargs="*",
        choices=PEERS + CROWD_PEERS,
        metavar="NAME",
        help=f"any or none of {', '.join(PEERS)}; for {CROWD}, of {', '.join(CROWD_PEERS)} "
        "(default: all)",
    )
    add(
        "--detector-rate",
        type=_rate,
        metavar="RATE",
        help=f"for {CROWD}: the detector's answers a second (default: {SCHEDULE.rate:g})",
    )
    add(
        "--detector-delay",
        type=partial(_number, 0, 60),
        metavar="SECONDS",
        help=f"for {CROWD}: how late they come (default: {SCHEDULE.delay:g})",
    )
    share = partial(_number, 0, 0.9)
    add("--start", type=share, default=0.0, metavar="SHARE", help="skip this part of each sequence")
    add("--stride", type=partial(_count, 1), default=1, metavar="N", help="take every N-th frame")
    add("--frames", type=partial(_count, 2), metavar="N", help="then only the first N frames")
    add("--accuracy-only", action="store_true", help="take no times, and use every core")
    add("--per-sequence", action="store_true", help="print a row for each sequence too")
    add("--json", type=Path, metavar="FILE", help="write all scores and curves")
    add(
        "--against",
        type=Path,
        metavar="REPORT.json",
        help="print each score's difference from this earlier report, with a bootstrap interval",
    )
    add("--plots", type=Path, metavar="FOLDER", help="write the plots")
    return parser
