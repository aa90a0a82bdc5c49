"""Track a target in footage, replay a bag, or benchmark trackers. None of it needs ROS."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from kcf_ros.core.settings.presets import PRESETS, TUNED
from kcf_ros.footage.crowd import list_crowds, open_crowd
from kcf_ros.footage.kinds import PLOT, beginning_with
from kcf_ros.footage.layouts import frame_folders, list_dataset
from kcf_ros.footage.output import check_outputs, check_replaceable, text_file
from kcf_ros.footage.scene import builtin_scene
from kcf_ros.footage.sequence import Sequence, open_listing
from kcf_ros.offline.bench import TITLES, benchmark, benchmark_crowds
from kcf_ros.offline.compare import check_comparable, compare
from kcf_ros.offline.crowd import CROWD, SCHEDULE, Schedule
from kcf_ros.offline.crowd_peers import CROWD_PEERS, has_crowd_peers
from kcf_ros.offline.peers import PEERS, has_peers
from kcf_ros.offline.replay import replay
from kcf_ros.offline.report import difference_tables, earlier_plots, save_plots, tables
from kcf_ros.offline.report_reader import read_report
from kcf_ros.offline.runs import Contender
from kcf_ros.offline.topics import NONE
from kcf_ros.offline.track import track
from kcf_ros.parameter_file import DEFAULT_NODE, read_parameter_file
from kcf_ros.parameters import Parameters, parameter_warnings
from kcf_ros.text import printable

Named = TypeVar("Named")

_REPORT = beginning_with("a report", r'\{\s*"format":\s*\d+,\s*"machine"')
_MESSAGE_SETTINGS = (
    "stall_timeout",
    "depth_max_age",
    "image_geometry",
    "field_of_view",
    "debug.click_size",
)


def main() -> int:
    arguments = _parser().parse_args()
    explicit = {}
    if arguments.params:
        explicit = read_parameter_file(arguments.params, arguments.node, _note)
    elif arguments.node and arguments.command != "replay":
        raise ValueError("--node chooses among the sections of --params; give that too")
    for message in parameter_warnings(explicit):
        print(f"warning: {arguments.params}: {message}", file=sys.stderr)

    def resolve(preset: str | None) -> Parameters:
        return Parameters.resolve({**explicit, "preset": preset} if preset else explicit)

    def contender(preset: str | None) -> Contender:
        node, fusion, tracker = resolve(preset)
        return Contender(node.preset, tracker, fusion)

    if arguments.command == "track":
        parameters = resolve(arguments.preset)
        if unused := _only_for_replay(parameters):
            _note(f"{arguments.params}: `kcf replay` uses {', '.join(unused)}; `kcf track` doesn't")
        track(arguments, parameters.tracker)
    elif arguments.command == "replay":
        replay(arguments, resolve(arguments.preset))
    else:
        presets = arguments.preset or ([None] if arguments.params else TUNED)
        names = dict.fromkeys(PRESETS if "all" in presets else presets)
        _bench(arguments, [contender(name) for name in names])
    return 0


def _only_for_replay(parameters: Parameters) -> list[str]:
    """Return the changed settings that act on messages, and not on one `Tracker`."""
    defaults = {name: value for name, value, _ in Parameters.resolve({}).walk()}
    names = {*parameters.fusion.values(), *_MESSAGE_SETTINGS}
    return [
        name for name, value, _ in parameters.walk() if name in names and value != defaults[name]
    ]


def _bench(arguments: argparse.Namespace, contenders: list[Contender]) -> None:
    protocols = list(dict.fromkeys(arguments.protocol or ["ope"]))
    measure = _measure_crowds if CROWD in protocols else _measure_targets
    earlier = None
    if arguments.against:
        with _blaming(arguments.against):
            earlier = read_report(arguments.against)
    report = measure(arguments, contenders, protocols, earlier) | {"options": _options(arguments)}
    # Each is written even if another fails: the run may have taken hours.
    with contextlib.ExitStack() as stack:
        if arguments.plots:
            stack.callback(save_plots, report, arguments.plots)
        if arguments.json:
            stack.callback(_save_json, report, arguments.json)
        print(tables(report, arguments.per_sequence), flush=True)
        if earlier:
            differences = difference_tables(compare(report, earlier), str(arguments.against))
            print(f"\n{differences}", flush=True)


@contextlib.contextmanager
def _blaming(against: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(printable(f"--against {against}: {error}")) from None


def _options(arguments: argparse.Namespace) -> dict[str, float | None]:
    """Return the options that change what a tracker is given."""
    options = {name: getattr(arguments, name) for name in ("start", "stride", "frames", "fps")}
    schedule = Schedule(**_schedule_options(arguments))
    return options | {"detector_rate": schedule.rate, "detector_delay": schedule.delay}


def _check_earlier(
    arguments: argparse.Namespace,
    earlier: dict[str, Any],
    protocols: list[str],
    contenders: list[Contender],
    sequences: list[str],
) -> None:
    with _blaming(arguments.against):
        check_comparable(earlier, protocols, [each.name for each in contenders], sequences)
    for name, value in _options(arguments).items():
        if (before := earlier.get("options", {}).get(name, value)) != value:
            option = f"--{name.replace('_', '-')}"
            made = f"without {option}" if before is None else f"with {option} {before:g}"
            _note(f"{arguments.against} was made {made}, unlike this run")


def _measure_targets(
    arguments: argparse.Namespace,
    contenders: list[Contender],
    protocols: list[str],
    earlier: dict[str, Any] | None,
) -> dict[str, Any]:
    if _schedule_options(arguments):
        raise ValueError(f"--detector-rate and --detector-delay are for --protocol {CROWD}")
    missing = "OpenCV's trackers need opencv-contrib-python-headless (the `peers` extra)"
    peers = _peers(arguments.peers, PEERS, "" if has_peers() else missing, protocols)
    if arguments.dataset:
        listings = {each.name: each for each in list_dataset(arguments.dataset, _note)}
        sequences = [*map(open_listing, _named(listings, arguments.sequence))]
        read, folders = sequences, [each.footage for each in listings.values()]
    else:
        scene = builtin_scene()
        sequences = _named({scene.name: scene}, arguments.sequence)
        read, folders = [], []
    if earlier:
        names = [each.name for each in sequences]
        _check_earlier(arguments, earlier, protocols, contenders + peers, names)
    _prepare_outputs(arguments, read, folders)
    return benchmark(
        [each.at_rate(arguments.fps).part(arguments.start, arguments.stride) for each in sequences],
        contenders + peers,
        protocols,
        is_timed=not arguments.accuracy_only,
        max_frames=arguments.frames,
    )


def _measure_crowds(
    arguments: argparse.Namespace,
    contenders: list[Contender],
    protocols: list[str],
    earlier: dict[str, Any] | None,
) -> dict[str, Any]:
    if others := [name for name in protocols if name != CROWD]:
        raise ValueError(
            f"{CROWD} reads another kind of dataset than {', '.join(others)}; run it on its own"
        )
    if arguments.start or arguments.stride > 1:
        raise ValueError(f"--start and --stride are not for --protocol {CROWD}")
    if not arguments.dataset:
        raise ValueError(f"{CROWD} needs a folder of sequences in MOTChallenge's layout")
    missing = "ByteTrack and BoT-SORT need the package `trackers` (the `peers` extra)"
    peers = _peers(arguments.peers, CROWD_PEERS, "" if has_crowd_peers() else missing, protocols)
    folders = list_crowds(arguments.dataset)
    crowds = [*map(open_crowd, _named(folders, arguments.sequence))]
    if earlier:
        names = [crowd.name for crowd in crowds]
        _check_earlier(arguments, earlier, protocols, contenders + peers, names)
    _prepare_outputs(arguments, [crowd.footage for crowd in crowds], [*folders.values()])
    return benchmark_crowds(
        [crowd._replace(footage=crowd.footage.at_rate(arguments.fps)) for crowd in crowds],
        contenders + peers,
        Schedule(**_schedule_options(arguments)),
        arguments.frames,
    )


def _schedule_options(arguments: argparse.Namespace) -> dict[str, float]:
    options = {"rate": arguments.detector_rate, "delay": arguments.detector_delay}
    return {name: value for name, value in options.items() if value is not None}


def _peers(
    asked: list[str] | None, able: tuple[str, ...], missing: str, protocols: list[str]
) -> list[Contender]:
    """`missing` says what to install, if those that can run these protocols aren't there."""
    names = dict.fromkeys(able if asked is None else asked)
    if unable := [name for name in names if name not in able]:
        raise ValueError(
            f"{', '.join(unable)} can't run {', '.join(protocols)}; choose from {', '.join(able)}"
        )
    if names and missing:
        if asked:
            raise ValueError(missing)
        _note(f"{missing}; running without them")
        return []
    return [*map(Contender, names)]


def _named(dataset: dict[str, Named], names: list[str] | None) -> list[Named]:
    if unknown := set(names or ()) - set(dataset):
        raise ValueError(f"no sequence is named {', '.join(sorted(unknown))}")
    return [each for name, each in dataset.items() if not names or name in names]


def _prepare_outputs(
    arguments: argparse.Namespace, sequences: list[Sequence], folders: list[Path]
) -> None:
    """`folders` are those of the whole dataset, also of the sequences that don't run."""
    inputs = [path for sequence in sequences for path in sequence.files]
    if plots := arguments.plots:
        taken = {each for folder in folders for each in (*frame_folders(folder), folder / "img1")}
        taken |= {path.parent for path in inputs}
        if plots.resolve() in {folder.resolve() for folder in taken}:
            raise ValueError(f"{plots} holds a sequence; there, plots would pass for its frames")
        if plots.exists() and not plots.is_dir():
            raise ValueError(f"{plots} is a file; name a folder")
        plots.mkdir(parents=True, exist_ok=True)
    replaced = earlier_plots(plots) if plots else []
    check_outputs([arguments.json, *replaced], [*inputs, arguments.params, arguments.against])
    if arguments.json:
        check_replaceable(arguments.json, _REPORT)
    for path in replaced:
        check_replaceable(path, PLOT)


def _save_json(report: dict[str, Any], path: Path) -> None:
    with text_file(path, _REPORT) as file:
        print(json.dumps(report, allow_nan=False), file=file)


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr)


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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("kcf", description=__doc__)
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
