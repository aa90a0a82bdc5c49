"""How the time of a frame grows with the frame, the target, a loss, targets and bystanders."""

import itertools
import subprocess
import sys
import time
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
    """A frame tiled with a photograph whose face has this side, moving by 5% of it a frame."""
    zoom = side / 128
    tile = cv2.resize(PHOTOGRAPH, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    frames = []
    for step in (0, 1, 2, 3, 4, 3, 2, 1):
        box = Box.around(width // 2 + round(step * side / 20), height // 2, side, side)
        rows = np.arange(height) - round(box.y - 50 * zoom)
        columns = np.arange(width) - round(box.x - 160 * zoom)
        frames.append((tile.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap"), box))
    return frames


def milliseconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1e3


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


def many_targets(count: int, detections: int) -> str:
    """A detector answers on every tenth frame, six frames late."""
    frames = swaying(640, 480, 40)
    places = [(x * 62 - 290, y * 44 - 200) for y in range(10) for x in range(10)]
    tracker, times = MultiTracker(fusion=FusionConfig(max_targets=count)), []

    def step(index: int) -> None:
        if index % 10 == 6:
            box = frames[(index - 6) % 8][1]
            found = [
                Detection(box.moved(*places[number * 7 % 100])) for number in range(detections)
            ]
            tracker.detect(found, (index - 5) / 30)
        tracker.update(Frame(frames[index % 8][0]), (index + 1) / 30)

    times = [milliseconds(lambda index=index: step(index)) for index in range(FRAMES)][30:]
    return f"{np.mean(times):.1f} | {np.percentile(times, 99):.1f}"


def among_bystanders(count: int) -> float:
    """Mean milliseconds for a picked target, with a 3 Hz detector that sees it and so many more."""
    frames = swaying(640, 480, 40)
    # The photograph repeats every 160 px, so that each bystander is the target's double.
    places = [(0, 0), *((x * 160, y * 160) for y in (0, -1, 1) for x in (-1, 1, 0) if x or y)]
    places += [(-80, 80), (80, -80)]  # and two are not
    tracker = MultiTracker()
    tracker.pick(frames[0][1])

    def step(index: int) -> None:
        if index % 10 == 6:
            box = frames[(index - 6) % 8][1]
            found = [Detection(box.moved(*place)) for place in places[: count + 1]]
            tracker.detect(found, (index - 5) / 30)
        (target,) = tracker.update(Frame(frames[index % 8][0]), (index + 1) / 30)
        assert target.result.state is not State.LOST

    times = [milliseconds(lambda index=index: step(index)) for index in range(FRAMES)][30:]
    assert len(tracker.bystanders) == count
    return float(np.mean(times))


def main() -> None:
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
    print("\n| targets | detections | mean ms | p99 ms |\n" + "|---" * 4 + "|")
    for count, detections in ((1, 10), (10, 10), (10, 100), (10, 1000), (100, 100)):
        print(f"| {count} | {detections} | {many_targets(count, detections)} |")
    alone, among = among_bystanders(0), among_bystanders(10)
    print(
        f"\none target with a 3 Hz detector: {alone:.2f} ms alone, "
        f"{among:.2f} ms among ten bystanders ({among / alone:.1f} times)"
    )
    command = [sys.executable, "-c", "from kcf_ros import Tracker"]
    print(
        "\nstarting Python and importing Tracker: "
        f"{milliseconds(lambda: subprocess.run(command, check=True)):.0f} ms"
    )


if __name__ == "__main__":
    main()
