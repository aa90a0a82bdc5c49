"""Random events on labelled footage, for fit_confidence.py."""

import math
from collections.abc import Callable, Iterator
from random import Random

import cv2
import numpy as np

from kcf_ros import Box
from kcf_ros.footage import staging
from kcf_ros.footage.staging import Clip, Shot
from kcf_ros.offline.runs import cover

Episode = Callable[[Random, Clip, Clip], Iterator[Shot]]  # from two whole sequences


def excerpt(random: Random, whole: Clip, length: int = 100, has_gaps: bool = False) -> Clip:
    """Return frames from a random start on the target, forwards or backwards."""
    order = np.arange(len(whole.labels))[:: random.choice((1, -1))]
    is_present = ~np.isnan(whole.labels[order, 0])
    starts = np.flatnonzero(is_present)
    start = random.choice(starts[: max(len(starts) - 50, 1)])
    order, is_present = order[start : start + length], is_present[start : start + length]
    order = order if has_gaps else order[np.logical_and.accumulate(is_present)]
    return Clip([whole.images[index] for index in order], whole.labels[order], whole.rate)


def between(random: Random, low: float, high: float) -> float:
    return low * (high / low) ** random.random()


def any_rate(random: Random) -> float:
    return random.choice((8, 10, 15, 20, 30, 30, 50))


def plain(random: Random, whole: Clip, other: Clip) -> Iterator[Shot]:
    clip = excerpt(random, whole, 300, has_gaps=True)
    stride = random.choice((1, 1, 2, 3)) if clip.rate > 20 else 1
    for index in range(0, len(clip.labels), stride):
        label = Box(*clip.labels[index].tolist())
        yield Shot(index / clip.rate, clip.images[index], label, float(not math.isnan(label.x)))


def passer(random: Random, whole: Clip, other: Clip, fastest: float = 0.15) -> Iterator[Shot]:
    heading = random.choice([(1, 0), (-1, 0)] * 3 + [(0, 1), (0, -1)])
    slide, stay = between(random, fastest, 3), between(random, 0.2, 3)
    clips = excerpt(random, whole), excerpt(random, other)
    return staging.passer(*clips, slide, stay, any_rate(random), random.uniform(1.1, 1.8), heading)


def slow_passer(random: Random, whole: Clip, other: Clip) -> Iterator[Shot]:
    return passer(random, whole, other, 1.2)


def away(random: Random, whole: Clip, other: Clip) -> Iterator[Shot]:
    clips = excerpt(random, whole), excerpt(random, other)
    return staging.away(
        *clips, between(random, 0.3, 2), between(random, 0.5, 4), random.choice((10, 15, 20))
    )


def covered(random: Random, whole: Clip, other: Clip) -> Iterator[Shot]:
    clip, start = excerpt(random, whole), random.uniform(0.5, 2)
    stop = start + between(random, 0.4, 3)
    for stamp in np.arange(0, stop + 1, 1 / any_rate(random)).tolist():
        image, label = clip.at(stamp)
        is_covered = start < stamp < stop
        yield Shot(stamp, cover(image, label) if is_covered else image, label, 1.0 - is_covered)


def relit(random: Random, whole: Clip, other: Clip) -> Iterator[Shot]:
    """The exposure changes, at once or slowly, and the picture may go grey or get its colour."""
    clip, start, ramp = excerpt(random, whole), random.uniform(0.5, 2), between(random, 0.03, 2)
    gain, is_mono, is_undone = (
        between(random, 0.25, 1.3),
        random.random() < 0.5,
        random.random() < 0.3,
    )
    for stamp in np.arange(0, start + ramp + 1, 1 / 15).tolist():
        image, label = clip.at(stamp)
        share = abs(is_undone - min(max((stamp - start) / ramp, 0), 1))
        if is_mono and share > 0.5:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        yield Shot(stamp, cv2.convertScaleAbs(image, alpha=gain**share), label, 1.0)


def jerks(random: Random, whole: Clip, other: Clip) -> Iterator[Shot]:
    return staging.jerks(excerpt(random, whole), between(random, 0.1, 0.5), any_rate(random), 2)


# The mix sets the confidence's prior, and a robot mostly sees footage in which nothing happens.
EPISODES: tuple[Episode, ...] = (
    *[plain] * 5,
    passer,
    passer,
    slow_passer,
    slow_passer,
    away,
    covered,
    covered,
    relit,
    jerks,
)
