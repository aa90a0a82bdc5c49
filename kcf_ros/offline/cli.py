"""Track a target in footage, or benchmark trackers. Neither needs ROS."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from pathlib import Path
from typing import Any

from kcf_ros.core.settings.presets import PRESETS, TUNED
from kcf_ros.footage.output import check_outputs, text_file
from kcf_ros.footage.scene import builtin_scene
from kcf_ros.footage.sequence import Sequence, open_dataset
from kcf_ros.offline.bench import ALL_PROTOCOLS, benchmark
from kcf_ros.offline.peers import PEERS, has_peers
from kcf_ros.offline.report import save_plots, tables
from kcf_ros.offline.runs import Contender
from kcf_ros.offline.track import track
from kcf_ros.parameter_file import DEFAULT_NODE, read_parameter_file
from kcf_ros.parameters import Parameters, misspellings


def main() -> int:
    arguments = _parser().parse_args()
    explicit = {}
    if arguments.params:
        explicit = read_parameter_file(arguments.params, arguments.node, _note)
    elif arguments.node:
        raise ValueError("--node chooses among the sections of --params; give that too")
    for message in misspellings(explicit):
        print(f"warning: {arguments.params}: {message}", file=sys.stderr)

    def contender(preset: str | None) -> Contender:
        node, fusion, tracker = Parameters.resolve(
            {**explicit, "preset": preset} if preset else explicit
        )
        return Contender(node.preset, tracker, fusion)

    if arguments.command == "track":
        config = contender(arguments.preset).config
        assert config is not None
        track(arguments, config)
    else:
        presets = arguments.preset or ([None] if arguments.params else TUNED)
        names = dict.fromkeys(PRESETS if "all" in presets else presets)
        _bench(arguments, [contender(name) for name in names])
    return 0


def _bench(arguments: argparse.Namespace, contenders: list[Contender]) -> None:
    peers = PEERS if arguments.peers is None else arguments.peers
    if peers and not has_peers():
        missing = "OpenCV's trackers need opencv-contrib-python-headless (the `peers` extra)"
        if arguments.peers:
            raise ValueError(missing)
        _note(f"{missing}; running without them")
        peers = ()
    sequences = open_dataset(arguments.dataset) if arguments.dataset else [builtin_scene()]
    dataset = sequences
    if arguments.sequence:
        if unknown := set(arguments.sequence) - {sequence.name for sequence in sequences}:
            raise ValueError(f"no sequence is named {', '.join(sorted(unknown))}")
        sequences = [sequence for sequence in sequences if sequence.name in arguments.sequence]
    _prepare_outputs(arguments, dataset)
    report = benchmark(
        [sequence.at_rate(arguments.fps) for sequence in sequences],
        contenders + [Contender(name) for name in dict.fromkeys(peers)],
        list(dict.fromkeys(arguments.protocol or ["ope"])),
        is_timed=not arguments.accuracy_only,
        max_frames=arguments.frames,
    )
    # Each is written even if another fails: the run may have taken hours.
    with contextlib.ExitStack() as stack:
        if arguments.plots:
            stack.callback(save_plots, report, arguments.plots)
        if arguments.json:
            stack.callback(_save_json, report, arguments.json)
        print(tables(report, arguments.per_sequence), flush=True)


def _prepare_outputs(arguments: argparse.Namespace, dataset: list[Sequence]) -> None:
    inputs = [path for sequence in dataset for path in sequence.files]
    if plots := arguments.plots:
        if plots.resolve() in {folder.resolve() for folder in {path.parent for path in inputs}}:
            raise ValueError(f"{plots} holds a sequence; there, plots would pass for its frames")
        if plots.exists() and not plots.is_dir():
            raise ValueError(f"{plots} is a file; name a folder")
        plots.mkdir(parents=True, exist_ok=True)
    check_outputs([arguments.json], [*inputs, arguments.params])


def _save_json(report: dict[str, Any], path: Path) -> None:
    with text_file(path) as file:
        print(json.dumps(report, allow_nan=False), file=file)


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


def _frame_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 2, got {text!r}")
    return int(text)


def _rate(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0.1 <= float(text) <= 1000:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number from 0.1 to 1000, got {text!r}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("kcf", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    tracking = commands.add_parser("track", help="write x,y,w,h for each frame; NaN while lost")
    bench = commands.add_parser("bench", help="measure accuracy and speed")
    for command in (tracking, bench):
        command.add_argument(
            "--params", type=Path, metavar="YAML", help="the node's parameter file"
        )
        command.add_argument(
            "--node",
            metavar="NAME",
            help=f"read it as this node (default: the tracker that it names, or {DEFAULT_NODE})",
        )
        command.add_argument(
            "--fps",
            type=_rate,
            metavar="RATE",
            help="of the footage (default: a video's own, or 30)",
        )
    presets = ", ".join(PRESETS)

    add = tracking.add_argument
    add("source", help="a folder of images, a video, or a webcam's number")
    first = tracking.add_mutually_exclusive_group().add_argument
    first("--box", metavar="X,Y,W,H", help="the target in the first frame (default: first label)")
    first("--select", action="store_true", help="drag the first box in a window")
    first("--labels", type=Path, metavar="FILE", help="the label file, if not groundtruth*.txt")
    first("--target", type=int, metavar="N", help="which of the numbered label files")
    add("--preset", choices=PRESETS, metavar="NAME", help=f"one of {presets}")
    add(
        "-o", "--output", type=Path, metavar="FILE", help="for the boxes (default: standard output)"
    )
    add("--video", type=Path, metavar="FILE", help="write an annotated video")
    add("--keep-lost", action="store_true", help="write the best estimate while lost, not NaN")
    add("--one-based", action="store_true", help="count pixels from 1, as label files do")

    add = bench.add_argument
    add("dataset", type=Path, nargs="?", help="a folder of sequences (default: the built-in scene)")

    def add_list(flag: str, text: str, choices: tuple[str, ...] | None = None) -> None:
        add(flag, nargs="+", action="extend", choices=choices, metavar="NAME", help=text)

    add_list("--preset", f"all, or any of {presets} (default: the first three)", (*PRESETS, "all"))
    add_list("--protocol", f"any of {', '.join(ALL_PROTOCOLS)} (default: ope)", (*ALL_PROTOCOLS,))
    add_list("--sequence", "only these sequences")
    add(
        "--peers",
        nargs="*",
        choices=PEERS,
        metavar="NAME",
        help=f"any or none of {', '.join(PEERS)} (default: all)",
    )
    add("--frames", type=_frame_count, metavar="N", help="only the first N frames of each sequence")
    add("--accuracy-only", action="store_true", help="take no times, and use every core")
    add("--per-sequence", action="store_true", help="print a row for each sequence too")
    add("--json", type=Path, metavar="FILE", help="write all scores and curves")
    add("--plots", type=Path, metavar="FOLDER", help="write the plots")
    return parser
