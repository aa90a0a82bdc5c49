"""`kcf bench`: from its options to a benchmark, and from the report to tables and files."""

from __future__ import annotations

import argparse
import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from kcf_ros.footage.crowd import list_crowds, open_crowd
from kcf_ros.footage.kinds import PLOT, beginning_with
from kcf_ros.footage.layouts import frame_folders, list_dataset
from kcf_ros.footage.output import check_outputs, check_replaceable, text_file
from kcf_ros.footage.scene import builtin_scene
from kcf_ros.footage.sequence import Sequence, open_listing
from kcf_ros.offline.bench import benchmark, benchmark_crowds
from kcf_ros.offline.compare import check_comparable, compare
from kcf_ros.offline.console import note
from kcf_ros.offline.crowd import CROWD, Schedule
from kcf_ros.offline.crowd_peers import CROWD_PEERS, has_crowd_peers
from kcf_ros.offline.peers import PEERS, has_peers
from kcf_ros.offline.report import difference_tables, earlier_plots, save_plots, tables
from kcf_ros.offline.report_reader import read_report
from kcf_ros.offline.runs import Contender
from kcf_ros.text import printable

Named = TypeVar("Named")

_REPORT = beginning_with("a report", r'\{\s*"format":\s*\d+,\s*"machine"')


def bench(arguments: argparse.Namespace, contenders: list[Contender]) -> None:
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
            note(f"{arguments.against} was made {made}, unlike this run")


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
        listings = {each.name: each for each in list_dataset(arguments.dataset, note)}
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
        note(f"{missing}; running without them")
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
