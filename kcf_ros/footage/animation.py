"""A short animation that a web page can show, in place of a video."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import numpy as np
import PIL.Image

from kcf_ros.footage.kinds import beginning_with
from kcf_ros.footage.output import video_file, whole_file

_ANIMATION = beginning_with("an animation", "(?s)RIFF....WEBPVP8X.{14}ANIM")
_MAX_RATE = 10  # frames a second
_MAX_SECONDS = 30  # All frames are held in memory until the end.
_MAX_SIDE = 680  # in pixels
_QUALITY = 30  # of 100

Append = Callable[[np.ndarray], None]


def recording(path: Path, rate: float) -> AbstractContextManager[Append]:
    """Give a function that appends a BGR frame to a video or, for a .webp, to an animation."""
    return (_animation_file if path.suffix.lower() == ".webp" else video_file)(path, rate)


@contextmanager
def _animation_file(path: Path, rate: float) -> Iterator[Append]:
    pictures: list[PIL.Image.Image] = []
    stride, numbers = math.ceil(rate / _MAX_RATE), itertools.count()

    def append(image: np.ndarray) -> None:
        number = next(numbers)
        if number % stride == 0 and number < _MAX_SECONDS * rate:
            pictures.append(PIL.Image.fromarray(image[..., ::-1]))
            pictures[-1].thumbnail((_MAX_SIDE, _MAX_SIDE))

    with whole_file(path, _ANIMATION) as scratch:
        yield append
        if not pictures:
            raise ValueError(f"{path}: no frame came to be recorded")
        milliseconds = round(1000 * stride / rate)
        first, *rest = pictures
        first.save(
            scratch, save_all=True, append_images=rest, duration=milliseconds, quality=_QUALITY
        )
