"""`kcf replay`: a bag through the code that the node runs."""

from __future__ import annotations

import contextlib
import csv
import itertools
import sys
from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from kcf_ros.core.clock import NOMINAL_RATE
from kcf_ros.core.fusion.events import Event
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.drawing import draw_answer
from kcf_ros.footage.bag import Bag, Topic, open_bag
from kcf_ros.footage.kinds import PLOT, of_lines
from kcf_ros.footage.labels import parse_box
from kcf_ros.footage.output import (
    VIDEO_SIDE,
    check_outputs,
    check_replaceable,
    text_file,
    video_file,
)
from kcf_ros.messages.events import event_line
from kcf_ros.messages.pipeline import Answer
from kcf_ros.messages.stamps import seconds
from kcf_ros.offline.console import note, say
from kcf_ros.offline.lookahead import decode_ahead
from kcf_ros.offline.player import Player
from kcf_ros.offline.table import COLUMNS, TABLE, FrameQueue, FrameRecord
from kcf_ros.offline.timeline import Timeline
from kcf_ros.offline.topics import INPUTS, ResetLog, choose_topics
from kcf_ros.parameters import Parameters

_EVENTS = of_lines("a list of events", r"target .* at stamp -?[\d.]+: .*")
_RATE_FRAMES = 100  # The video's rate is taken from so many frames.
_VIDEO_RATES = (1.0, 120.0)  # the lowest and the highest, in frames a second
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_STAMP_ROUNDING = 5e-4  # seconds; event lines and the video show milliseconds


def replay(arguments: Namespace, parameters: Parameters) -> None:
    box = None if arguments.box is None else parse_box(arguments.box)
    if not box and (arguments.at, arguments.at_stamp) != (None, None):
        raise ValueError("--at and --at-stamp say when to pick --box; give that too")
    if arguments.plot and arguments.plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise ValueError(f"{arguments.plot}: a plot is one of {', '.join(_PLOT_SUFFIXES)}")
    with open_bag(arguments.bag) as bag, contextlib.ExitStack() as stack:
        outputs = arguments.output, arguments.events, arguments.video, arguments.plot
        check_outputs(outputs, [*bag.files, arguments.params])
        if arguments.plot:
            check_replaceable(arguments.plot, PLOT)
        asked = {option: getattr(arguments, option.replace("-", "_")) for option in INPUTS}
        methods = choose_topics(bag, asked, note)
        camera, timeline = next(iter(methods)), Timeline(bag.duration, parameters.tracker.loss)
        # The video is closed last, so that its failure doesn't cost the rest.
        record = arguments.video and stack.enter_context(
            video_file(arguments.video, _frame_rate(bag, camera))
        )
        tables = stack.enter_context(contextlib.ExitStack())
        output = tables.enter_context(text_file(outputs[0], TABLE)) if outputs[0] else sys.stdout
        events = tables.enter_context(text_file(outputs[1], _EVENTS)) if outputs[1] else None

        writer = csv.writer(output, lineterminator="\n")

        def write_frame(frame: FrameRecord) -> None:
            writer.writerows(frame.rows())
            if arguments.plot:
                timeline.add_frame(frame)

        def note_event(time: float, event: Event) -> None:
            if arguments.plot:
                timeline.add_event(time, event)
            if events:
                print(event_line(event), file=events)
            else:
                say(event_line(event))

        note(", ".join(f"{method} {topic.name}" for topic, method in methods.items()))
        queue = FrameQueue(write_frame, has_depth="depth" in methods.values())
        resets = ResetLog(arguments.node, bag.start, note)
        player = Player(parameters, methods, resets, note_event, queue.add_late_fix)
        pipeline, tracker = player.pipeline, player.pipeline.tracker
        writer.writerow(COLUMNS)
        is_hidden = True if output.isatty() else None  # A bar would tear the rows.
        progress = tqdm(total=camera.size, unit="frame", leave=False, disable=is_hidden)
        tables.enter_context(progress)
        frames = tracked = 0
        for time, answer in _answers(bag, methods, player):
            frames, tracked = frames + 1, tracked + bool(answer.targets)
            last = queue.add(time, tracker.history.period, answer, pipeline.locator)
            if record:
                record(draw_answer(answer, tracker, VIDEO_SIDE))
            if box and _is_due(arguments, time, answer):
                tracker.pick(box)
                box = None
            progress.update()
        queue.flush()
        player.sum_up()
        _check_end(bag, camera, frames, box)
        if not tracked:
            note(f"no frame had a target; {_why_no_target(arguments, methods, parameters)}")
        elif pipeline.missing_calibration:
            note(f"no angles or positions: {pipeline.missing_calibration} in --params")
        output.flush()
        tables.close()
        if arguments.plot:
            timeline.save(
                arguments.plot, bag.path.resolve().name + " (cut short)" * bool(bag.damage)
            )
    if bag.damage:  # This comes last, because an error would discard the outputs.
        raise ValueError(
            f"{bag.damage}; the outputs end with frame {frames}, {last.time:.2f} s into the bag, "
            f"at stamp {last.stamp}"
        )


def _answers(bag: Bag, methods: dict[Topic, str], player: Player) -> Iterator[tuple[float, Answer]]:
    depth = next((topic for topic, method in methods.items() if method == "depth"), None)
    for record in decode_ahead(bag.read(methods), next(iter(methods)), depth):
        if answer := player.feed(record):
            yield record.time, answer


def _frame_rate(bag: Bag, camera: Topic) -> float:
    """Return the rate by the median period, which neither a late start nor a stall changes."""
    records = itertools.islice(bag.read([camera]), _RATE_FRAMES)
    periods = np.diff([(seconds(each.message.header), each.time) for each in records], axis=0)
    by_stamps, by_arrival = np.median(periods, axis=0) if len(periods) else (0.0, 0.0)
    period = by_stamps if by_stamps > 0 else by_arrival  # Some drivers stamp nothing.
    rate = 1 / period if period > 0 else NOMINAL_RATE
    return round(float(np.clip(rate, *_VIDEO_RATES)), 2)


def _why_no_target(arguments: Namespace, methods: dict[Topic, str], parameters: Parameters) -> str:
    inputs, detector = set(methods.values()), parameters.fusion.detector
    is_picked = arguments.box or inputs & set(INPUTS["picks"].values())
    if detector.required and "detector" not in inputs:
        return "detector.required is set, and no detections were replayed"
    if is_picked:
        return "each pick was refused, reset at once, or on the last frame"
    if "detector" not in inputs:
        return "the bag needs picks or detections, or give --box"
    if not detector.start:
        return "detector.start is false, so the bag needs picks, or give --box"
    return "no detection started one: check the detector's settings, or give --box"


def _is_due(arguments: Namespace, time: float, answer: Answer) -> bool:
    if arguments.at_stamp is None:
        return bool(time >= (arguments.at or 0))
    return bool(seconds(answer.header) >= arguments.at_stamp - _STAMP_ROUNDING)


def _check_end(bag: Bag, camera: Topic, frames: int, unpicked: Box | None) -> None:
    damage = f"; {bag.damage}" if bag.damage else ""
    if not frames:
        raise ValueError(f"{bag.path}: no frame on {camera.name} could be read{damage}")
    if unpicked:
        raise ValueError(
            f"no frame is late enough for --box; the bag lasts {bag.duration:.2f} s{damage}"
        )
