"""`kcf track`: one target through one source."""

from __future__ import annotations

import contextlib
import itertools
import sys
import time
from argparse import Namespace

import numpy as np
from tqdm import tqdm

from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.result import Result, State, Target
from kcf_ros.core.settings.tracker import TrackerConfig
from kcf_ros.core.tracker import Tracker
from kcf_ros.drawing import draw_targets
from kcf_ros.footage.kinds import of_lines
from kcf_ros.footage.labels import parse_box
from kcf_ros.footage.output import VIDEO_SIDE, check_outputs, text_file, video_file
from kcf_ros.footage.sequence import open_footage, open_sequence

_BOXES = of_lines("a list of boxes", r"(-?\d+\.\d\d,){3}\d+\.\d\d|NaN,NaN,NaN,NaN")


def track(arguments: Namespace, config: TrackerConfig) -> None:
    start, box = 0, None if arguments.box is None else parse_box(arguments.box)
    if box or arguments.select:
        sequence = open_footage(arguments.source)
    else:
        sequence = open_sequence(arguments.source, arguments.labels, arguments.target)
        if sequence.labels is None:
            raise ValueError(f"{arguments.source} has no labels: give --box x,y,w,h or --select")
        start, box = sequence.first_label()
    sequence = sequence.at_rate(arguments.fps)
    check_outputs([arguments.output, arguments.video], [*sequence.files, arguments.params])
    frames = sequence.frames()
    if box is None:
        from kcf_ros.offline.select import select_box  # Matplotlib is slow to import.

        first = next(frames)
        box, frames = select_box(first), itertools.chain([first], frames)

    tracker, is_live = Tracker(config), not sequence.files
    has_ended = False
    with contextlib.ExitStack() as stack:
        # The video is closed last, so that its failure doesn't cost the boxes.
        record = arguments.video and stack.enter_context(video_file(arguments.video, sequence.rate))
        output = sys.stdout
        if arguments.output:
            output = stack.enter_context(text_file(arguments.output, _BOXES))
        if is_live:  # Ctrl-C is how a webcam's recording ends.
            stack.enter_context(contextlib.suppress(KeyboardInterrupt))
        is_hidden = True if output.isatty() else None  # A bar would tear the rows.
        progress = tqdm(frames, total=sequence.length, unit="frame", leave=False, disable=is_hidden)
        for number, image in enumerate(stack.enter_context(progress)):
            frame, result = Frame(image), None
            stamp = time.monotonic() if is_live and not arguments.fps else number / sequence.rate
            if number == start:
                tracker.init(frame, box, stamp)
                result = Result(box, State.TRACKING, 1.0, 0.0, np.zeros((1, 1)))
            elif number > start:
                result = tracker.update(frame, stamp)
            print(_row(result, arguments), file=output, flush=is_live)
            if record:
                targets = [Target("1", "", result)] if result else []
                record(draw_targets(frame, targets, [], VIDEO_SIDE))
        output.flush()
        has_ended = True
    if is_live and has_ended:  # This is raised only now, since a recording can't be made again.
        raise ValueError(f"{sequence.name} stopped after frame {number + 1}")


def _row(result: Result | None, arguments: Namespace) -> str:
    if result is None or (result.state is State.LOST and not arguments.keep_lost):
        return "NaN,NaN,NaN,NaN"
    origin = int(arguments.one_based)
    return ",".join(f"{value:.2f}" for value in result.box.moved(origin, origin))
