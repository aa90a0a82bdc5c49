"""Image folders, videos and webcams, read one frame at a time."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from kcf_ros.core.clock import NOMINAL_RATE
from kcf_ros.core.imaging.boxes import Box
from kcf_ros.footage import layouts
from kcf_ros.footage.images import IMAGE_SUFFIXES, check_one_series, list_files, read_images
from kcf_ros.footage.video import VIDEO_SUFFIXES, measure_video, read_camera, read_video


@dataclasses.dataclass(frozen=True)
class Sequence:
    """A sequence is footage of one target."""

    name: str
    read: Callable[[], Iterator[np.ndarray]]
    length: int | None = None  # A video's own claim may be off, and a webcam has none.
    rate: float = NOMINAL_RATE
    labels: np.ndarray | None = None
    files: tuple[Path, ...] = ()  # These are all that are read, with the label file last.

    def frames(self) -> Iterator[np.ndarray]:
        count, images = 0, self.read()
        for count, image in enumerate(images, 1):
            if self.labels is not None and count > len(self.labels):
                raise self.mismatch(count + sum(1 for _ in images))
            yield image
        if self.labels is not None and count < len(self.labels):
            raise self.mismatch(count)
        if not count:
            raise ValueError(f"{self.name}: no frame could be read")

    def at_rate(self, rate: float | None) -> Sequence:
        """Return the same frames, taken to be this many a second if that is given."""
        return dataclasses.replace(self, rate=rate or self.rate)

    def part(self, start: float, stride: int) -> Sequence:
        """Return every `stride`-th frame, once this share of the labelled frames has gone by."""
        assert self.labels is not None
        first = min(int(start * len(self.labels)), len(self.labels) - 1)
        labels, read = self.labels[first::stride], partial(_every, self, first, stride)
        return Sequence(self.name, read, len(labels), self.rate / stride, labels, self.files)

    def mismatch(self, frames: int) -> ValueError:
        assert self.labels is not None
        labels = len(self.labels)
        return ValueError(
            f"{self.files[-1]}:{min(labels, frames) + 1}: "
            f"{labels} labels, but {self.name} has {frames} readable frames"
        )

    def first_label(self) -> tuple[int, Box]:
        """Return the first frame with the target in it, and its box."""
        assert self.labels is not None
        present = np.flatnonzero(~np.isnan(self.labels[:, 0]))
        if not present.size:
            raise ValueError(f"{self.files[-1]}: the target is absent in every frame")
        return int(present[0]), Box.checked(self.labels[present[0]])


def open_sequence(source: str, labels: Path | None = None, target: int | None = None) -> Sequence:
    """Open a folder, a video or a webcam's number, with the labels that lie beside it."""
    sequence = open_footage(source)
    found = [labels] if labels else layouts.label_files(source)
    if target is not None:
        found = [path for path in found if layouts.target_number(path) == str(target)]
        if not found:
            raise ValueError(f"{source}: no label file is numbered {target}")
    if len(found) > 1:
        names = ", ".join(path.name for path in found)
        raise ValueError(f"{source} has several label files ({names}); choose one")
    return _with_labels(sequence, found[0]) if found else sequence


def open_footage(source: str) -> Sequence:
    """Open a folder, a video or a webcam's number, without labels."""
    path = Path(source)
    if source.isdecimal() and not path.exists():
        return Sequence(f"camera {source}", partial(read_camera, int(source)))
    if not path.exists():
        raise ValueError(f"{source}: no such file or folder")
    if path.is_char_device():
        return Sequence(source, partial(read_camera, path))
    if path.is_fifo():  # Measuring it would use up its first frames.
        raise ValueError(f"{source} is a pipe; save the video as a file")
    if not path.is_dir():
        return _open_video(path, path.stem)
    name = path.resolve().name
    for folder in layouts.frame_folders(path):
        if images := list_files(folder, IMAGE_SUFFIXES):
            if folder == path and len(images) == 1 and list_files(path, VIDEO_SUFFIXES):
                break  # This is a video with its thumbnail.
            check_one_series(images)
            return _of_images(name, images).at_rate(layouts.frame_rate(path))
    videos = list_files(path, VIDEO_SUFFIXES)
    if len(videos) != 1:
        raise ValueError(f"{source}: expected images or one video, found {len(videos)} videos")
    return _open_video(videos[0], name)


def open_dataset(root: Path) -> list[Sequence]:
    """Return every labelled target of a sequence folder, or of a dataset."""
    return [*map(open_listing, layouts.list_dataset(root))]


def open_listing(listing: layouts.Listing) -> Sequence:
    """Open a target that is to be scored."""
    if layouts.is_withheld(listing.labels):
        raise ValueError(f"{listing.footage}: GOT-10k's test labels are withheld; use val or train")
    sequence = _with_labels(open_footage(str(listing.footage)), listing.labels)
    return dataclasses.replace(sequence, name=listing.name)


def _with_labels(sequence: Sequence, path: Path) -> Sequence:
    labels, flag_files = layouts.read_target(path)
    count = sequence.length
    if count is not None and count != len(labels):
        if len(sequence.files) != count:  # A video's claim may be off.
            count = sum(1 for _ in sequence.read())
        elif layouts.is_withheld(path) and len(labels) == 1:
            labels = np.vstack((labels, np.full((count - 1, 4), np.nan)))
        elif (part := layouts.labelled_part(path, len(labels))) and part.stop <= count:
            sequence = _of_images(sequence.name, sequence.files[part]).at_rate(sequence.rate)
            count = len(labels)
    labelled = dataclasses.replace(
        sequence, labels=labels, length=len(labels), files=(*sequence.files, *flag_files, path)
    )
    if count is not None and count != len(labels):
        raise labelled.mismatch(count)
    return labelled


def _every(sequence: Sequence, first: int, stride: int) -> Iterator[np.ndarray]:
    return itertools.islice(sequence.frames(), first, None, stride)


def _of_images(name: str, images: tuple[Path, ...]) -> Sequence:
    return Sequence(name, partial(read_images, images), len(images), files=images)


def _open_video(path: Path, name: str) -> Sequence:
    length, rate = measure_video(path)
    rate = rate if 0 < rate <= 1000 else NOMINAL_RATE
    read = partial(read_video, path)
    return Sequence(name, read, length if length > 0 else None, rate, files=(path,))
