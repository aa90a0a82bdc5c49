"""Image folders, videos and webcams, read one frame at a time."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from kcf_ros.core.imaging.boxes import Box
from kcf_ros.footage.decoding import decode_image
from kcf_ros.footage.labels import read_labels

DEFAULT_RATE = 30.0
_IMAGES = {".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp"}
_VIDEOS = {".mp4", ".avi", ".mkv", ".mov", ".webm", ".mpg", ".m4v"}


@dataclasses.dataclass(frozen=True)
class Sequence:
    """Footage of one target."""

    name: str
    read: Callable[[], Iterator[np.ndarray]]
    length: int | None = None  # a video's own claim, which may be off; None for a webcam
    rate: float = DEFAULT_RATE
    labels: np.ndarray | None = None
    files: tuple[Path, ...] = ()  # everything that is read; the label file comes last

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

    def mismatch(self, frames: int) -> ValueError:
        assert self.labels is not None
        labels = len(self.labels)
        return ValueError(
            f"{self.files[-1]}:{min(labels, frames) + 1}: "
            f"{labels} labels, but {self.name} has {frames} readable frames"
        )

    def first_label(self) -> tuple[int, Box]:
        """The first frame with the target in it, and its box."""
        assert self.labels is not None
        present = np.flatnonzero(~np.isnan(self.labels[:, 0]))
        if not present.size:
            raise ValueError(f"{self.files[-1]}: the target is absent in every frame")
        return int(present[0]), Box.checked(self.labels[present[0]])


def open_sequence(source: str, labels: Path | None = None, target: int | None = None) -> Sequence:
    """Open a folder, a video or a webcam's number, with the labels that lie beside it."""
    sequence = open_footage(source)
    found = [labels] if labels else label_files(source)
    if target is not None:
        found = [path for path in found if _target_number(path) == str(target)]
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
        return Sequence(f"camera {source}", partial(_read_video, int(source)))
    if not path.exists():
        raise ValueError(f"{source}: no such file or folder")
    if path.is_char_device():
        return Sequence(source, partial(_read_video, source))
    if not path.is_dir():
        return _open_video(path, path.stem)
    name = path.resolve().name
    for folder in (path / "img", path / "color", path):
        if images := _files(folder, _IMAGES):
            if folder == path and len(images) == 1 and _files(path, _VIDEOS):
                break  # a video with its thumbnail
            return Sequence(name, partial(_read_images, images), len(images), files=images)
    videos = _files(path, _VIDEOS)
    if len(videos) != 1:
        raise ValueError(f"{source}: expected images or one video, found {len(videos)} videos")
    return _open_video(videos[0], name)


def open_dataset(root: Path) -> list[Sequence]:
    """Every labelled target of a sequence folder, or of the sequence folders in `root`."""
    if not root.is_dir():
        raise ValueError(f"{root}: no such folder")
    sequences = []
    for folder in [root] if label_files(root) else sorted(filter(Path.is_dir, root.iterdir())):
        for path in label_files(folder):
            sequence = _with_labels(open_footage(str(folder)), path)
            number = _target_number(path)
            name = f"{sequence.name}-{number}" if number else sequence.name
            sequences.append(dataclasses.replace(sequence, name=name))
    if not sequences:
        raise ValueError(f"{root}: no groundtruth*.txt in it or in its folders")
    return sequences


def _with_labels(sequence: Sequence, path: Path) -> Sequence:
    labels = read_labels(path)
    labelled = dataclasses.replace(
        sequence, labels=labels, length=len(labels), files=(*sequence.files, path)
    )
    if sequence.length not in (None, len(labels)):
        is_video = len(sequence.files) != sequence.length
        count = sum(1 for _ in sequence.read()) if is_video else len(sequence.files)
        if count != len(labels):
            raise labelled.mismatch(count)
    return labelled


def label_files(footage: str | Path) -> list[Path]:
    """The label files that lie with some footage."""
    source = Path(footage)
    if not source.is_dir():
        if not source.is_file() or _files(source.parent, _VIDEOS) != (source,):
            return []  # among several videos, the labels could be another's
        source = source.parent
    elif source.name in ("img", "color"):
        source = source.parent
    # OTB's Human4 has an empty file for its first target.
    return [
        path
        for path in _files(source, {".txt", ".csv"})
        if path.name.lower().startswith("groundtruth") and path.stat().st_size
    ]


def _target_number(path: Path) -> str:
    match = re.search(r"\d+$", path.stem)
    return str(int(match[0])) if match else ""


def _files(folder: Path, suffixes: set[str]) -> tuple[Path, ...]:
    """The visible files of these kinds, with 2 before 10."""

    def by_number(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", path.stem)
        return [int(part) if index % 2 else part.lower() for index, part in enumerate(parts)]

    paths = folder.glob("[!.]*")
    return tuple(sorted((path for path in paths if path.suffix.lower() in suffixes), key=by_number))


def _open_video(path: Path, name: str) -> Sequence:
    capture = _capture(str(path))
    length, rate = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
    capture.release()
    rate = rate if 0 < rate <= 1000 else DEFAULT_RATE
    read = partial(_read_video, str(path))
    return Sequence(name, read, length if length > 0 else None, rate, files=(path,))


def _capture(source: str | int) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(source)
    if not capture.isOpened():
        raise ValueError(f"{source}: can't be opened as a video or a camera")
    return capture


def _read_video(source: str | int) -> Iterator[np.ndarray]:
    capture = _capture(source)
    try:
        while (image := capture.read()[1]) is not None:
            yield image
    finally:
        capture.release()


def _read_images(paths: tuple[Path, ...]) -> Iterator[np.ndarray]:
    for number, path in enumerate(paths, 1):
        image = decode_image(path.read_bytes())
        if image is None:
            raise ValueError(f"{path}: frame {number} is not a readable image")
        yield image
