"""How the time of a frame grows with the frame, the target, a loss, targets and bystanders."""

import argparse
import itertools
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable

from kcf_ros.entry import prepare_process

prepare_process()

import cv2
import numpy as np
from skimage import data

from kcf_ros import Box, Detection, FusionConfig, MultiTracker, State, Tracker
from kcf_ros.core.imaging.frame import Frame
from kcf_ros.core.settings.presets import TUNED

FRAMES = 240
PHOTOGRAPH = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2BGR)


def swaying(width: int, height: int, side: int) -> list[tuple[np.ndarray, Box]]:
    """Tile frames with a photograph whose face has this side, and moves by 5% of it a frame."""
    zoom = side / 128
    tile = cv2.resize(PHOTOGRAPH, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    frames = []
    for step in (0, 1, 2, 3, 4, 3, 2, 1):
        box = Box.around(width // 2 + round(step * side / 20), height // 2, side, side)
        rows = np.arange(height) - round(box.y - 50 * zoom)
        columns = np.arange(width) - round(box.x - 160 * zoom)
        frames.append((tile.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap"), box))
    return frames


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    """Measure the processor's time, so that other programs count little."""
    started = time.process_time()
    call(*arguments)
    return (time.process_time() - started) * 1e3


def one_target(preset: str, frames: list[tuple[np.ndarray, Box]]) -> str:
    tracker, results = Tracker(preset), []
    init = milliseconds(lambda: tracker.init(*frames[0]))

    def time_on(images: list[np.ndarray]) -> list[float]:
        return [
            milliseconds(lambda image=image: results.append(tracker.update(image)))
            for image in itertools.islice(itertools.cycle(images), FRAMES)
        ]

    tracked = time_on([image for image, _ in frames])
    overlap = np.mean(
        [result.box.iou(box) for result, (_, box) in zip(results, itertools.cycle(frames))]
    )
    lost = time_on(
        [cv2.resize(cv2.cvtColor(data.gravel(), cv2.COLOR_GRAY2BGR), frames[0][0].shape[1::-1])]
    )
    assert results[-1].state is State.LOST
    return (
        f"{np.mean(tracked):.2f} | {np.percentile(tracked, 99):.2f} | {np.mean(lost):.2f} | "
        f"{init:.1f} | {overlap:.2f}"
    )


def many_targets(count: int, detections: int, *, is_steady: bool = True) -> str:
    """Time the mean frame, and the worst call of each kind from the first frame on.

    The detector answers on every tenth frame, six frames late. Unless it is steady, the boxes
    that aren't the targets' are at new places in each answer. A click comes every two seconds.
    """
    frames = swaying(640, 480, 40)
    places = [(x * 62 - 290, y * 44 - 200) for y in range(10) for x in range(10)]
    places = [places[number * 7 % 100] for number in range(detections)]

    def play() -> dict[str, list[float]]:
        tracker, times = MultiTracker(fusion=FusionConfig(max_targets=count)), defaultdict(list)
        random = np.random.default_rng(0)
        for index in range(FRAMES):
            if index % 10 == 6:
                if not is_steady:
                    places[count:] = random.uniform(-200, 200, (detections - count, 2)).tolist()
                found = [Detection(frames[(index - 6) % 8][1].moved(*place)) for place in places]
                times["detect"].append(milliseconds(tracker.detect, found, (index - 5) / 30))
            image, box = frames[index % 8]
            times["update"].append(milliseconds(tracker.update, Frame(image), (index + 1) / 30))
            if index % 60 == 54:
                times["click"].append(
                    milliseconds(tracker.pick_at, *box.moved(*places[0]).centre, 40)
                )
        return times

    # The same calls are made twice, and the faster counts, so that the machine's stalls don't.
    plays = play(), play()
    update, detect, click = (
        np.minimum(*(times[kind] for times in plays)) for kind in ("update", "detect", "click")
    )
    mean = (update.sum() + detect.sum()) / FRAMES
    return f"{mean:.1f} | {update.max():.1f} | {detect.max():.1f} | {click.max():.1f}"


def among_bystanders(count: int) -> float:
    """Time a picked target's mean frame, with a 3 Hz detector that sees it and so many more."""
    frames = swaying(640, 480, 40)
    # The photograph repeats every 160 px, so that each bystander is the target's look-alike.
    places = [(0, 0), *((x * 160, y * 160) for y in (0, -1, 1) for x in (-1, 1, 0) if x or y)]
    places += [(-80, 80), (80, -80)]  # These two are not.
    tracker = MultiTracker()
    tracker.pick(frames[0][1])

    def step(index: int) -> None:
        if index % 10 == 6:
            box = frames[(index - 6) % 8][1]
            found = [Detection(box.moved(*place)) for place in places[: count + 1]]
            tracker.detect(found, (index - 5) / 30)
        (target,) = tracker.update(Frame(frames[index % 8][0]), (index + 1) / 30)
        assert target.result.state is not State.LOST

    times = [milliseconds(step, index) for index in range(FRAMES)][30:]
    assert len(tracker.bystanders) == count
    return float(np.mean(times))


def print_fusion() -> None:
    print("| targets | detections | mean ms | worst update | worst detect | worst click |")
    print("|---" * 6 + "|")
    for count, detections in ((1, 10), (10, 10), (10, 100), (10, 1000), (100, 100)):
        print(f"| {count} | {detections} | {many_targets(count, detections)} |")
    print(f"| 10 | 100, at random places | {many_targets(10, 100, is_steady=False)} |")
    alone, among = among_bystanders(0), among_bystanders(10)
    print(
        f"\none target with a 3 Hz detector: {alone:.2f} ms alone, "
        f"{among:.2f} ms among ten bystanders ({among / alone:.1f} times)"
    )


def print_one_target() -> None:
    print(
        "| preset | frame | target px | mean ms | p99 ms | lost ms | init ms | IoU |\n"
        + "|---" * 8
        + "|"
    )
    for preset in TUNED:
        for width, height, side in (
            (640, 480, 64),
            (1920, 1080, 64),
            (3840, 2160, 64),
            (7680, 4320, 64),
            (3840, 2160, 16),
            (3840, 2160, 800),
        ):
            print(
                f"| {preset} | {width}x{height} | {side} | "
                f"{one_target(preset, swaying(width, height, side))} |"
            )
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", "from kcf_ros import Tracker"], check=True)
    seconds = time.perf_counter() - started
    print(f"\nstarting Python and importing Tracker: {seconds * 1e3:.0f} ms\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fusion", action="store_true", help="only many targets and bystanders")
    if not parser.parse_args().fusion:
        print_one_target()
    print_fusion()


if __name__ == "__main__":
    main()
