"""Where the public datasets keep their labels, and what lies beside them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kcf_ros.footage.images import IMAGE_SUFFIXES, list_files
from kcf_ros.footage.labels import (
    LABEL_SUFFIXES,
    is_label_file,
    read_flags,
    read_labels,
    read_text,
    read_vot_labels,
)
from kcf_ros.footage.video import VIDEO_SUFFIXES

# These values mean hidden, in LaSOT's files and in GOT-10k's.
_HIDDEN = {"full_occlusion.txt": 1, "out_of_view.txt": 1, "absence.label": 1, "cover.label": 0}
_VOT_FILES = ("sequence", "camera_motion.tag", "camera_motion.label")
_VOT_CHANNELS = ("color", "ir", "depth")  # The first that a sequence has is tracked.
_FRAME_FOLDERS = ("img", "color")
# These are the first and the last labelled frame, counted from 1.
_OTB_PARTS = {
    "David": (300, 770),
    "Diving": (1, 215),
    "Football1": (1, 74),
    "Freeman3": (1, 460),
    "Freeman4": (1, 283),
}
_UAV_PART = re.compile(
    r"'name'\s*,\s*'([^']+)'[^\n]*?'startFrame'\s*,\s*(\d+)\s*,\s*'endFrame'\s*,\s*(\d+)"
)


class Listing(NamedTuple):
    """A listing names one target of a dataset, of which nothing has been read yet."""

    name: str
    footage: Path
    labels: Path


def list_dataset(root: Path, note: Callable[[str], object] = lambda text: None) -> list[Listing]:
    """Return the targets in `root`, else in its folders, else in theirs.

    `note` hears of the rest.
    """
    if not root.is_dir():
        raise ValueError(f"{root}: no such folder")
    folders = [root]
    for _ in range(3):
        found = {folder: _listings(folder) for folder in folders}
        if listings := [listing for own in found.values() for listing in own]:
            break
        folders = [inner for folder in folders for inner in _folders(folder) or [folder]]
    else:
        raise ValueError(f"{root}: no groundtruth*.txt in it or in its folders, and no UAV123")
    for folder in (folder for folder, own in found.items() if not own):
        note(f"{folder} is left out: it has no label file, or an empty one")
    withheld = [listing for listing in listings if is_withheld(listing.labels)]
    if 0 < len(withheld) < len(listings):
        note(f"{withheld[0].footage.parent} is left out: GOT-10k's test labels are withheld")
        listings = [listing for listing in listings if not is_withheld(listing.labels)]
    counts = Counter(listing.name for listing in listings)
    return [
        each._replace(name=f"{each.footage.parent.name}/{each.name}")
        if counts[each.name] > 1
        else each
        for each in listings
    ]


def label_files(footage: str | Path) -> list[Path]:
    """Return the label files that belong to some footage."""
    source = Path(footage)
    if not source.is_dir():
        if not source.is_file() or list_files(source.parent, VIDEO_SUFFIXES) != (source,):
            return []  # Among several videos, the labels could be another's.
        source = source.parent
    else:
        source = _sequence_folder(source)
    if beside := list(filter(is_label_file, list_files(source, LABEL_SUFFIXES))):
        return beside
    group = source.resolve().parent
    if group.parent.name != "data_seq":
        return []
    listings = _uav_listings(group.parent.parent / "anno" / group.name)
    return [each.labels for each in listings if each.footage.name == source.resolve().name]


def frame_folders(folder: Path) -> list[Path]:
    """Return where a sequence's images may be, in the order of preference."""
    settings = _vot_settings(folder)
    patterns = filter(None, (settings.get(f"channels.{name}") for name in _VOT_CHANNELS))
    declared = [(folder / pattern).parent for pattern in patterns]
    return [*declared, *(folder / name for name in _FRAME_FOLDERS), folder]


def holds_labels(path: Path) -> bool:
    """Tell whether a file lies where labels do.

    Its content can't tell, as results look the same.
    """
    return is_label_file(path) or (path.is_file() and _is_uav(path.parent))


def is_labelled_video(path: Path) -> bool:
    """Tell whether a video is a labelled folder's footage, and not an output beside that."""
    folder = path.parent
    has_images = any(
        len(list_files(each, IMAGE_SUFFIXES)) > (each == folder)  # One may be a thumbnail.
        for each in (*frame_folders(folder), folder / "img1")
    )
    is_labelled = bool(label_files(folder)) or (folder / "gt").is_dir()
    return is_labelled and not has_images and list_files(folder, VIDEO_SUFFIXES) == (path,)


def target_number(path: Path) -> str:
    """Return which of a folder's targets a label file is for, if it says."""
    match = re.search(r"(?<=_)\d+$" if _is_uav(path.parent) else r"\d+$", path.stem)
    return str(int(match[0])) if match else ""


def read_target(path: Path) -> tuple[np.ndarray, list[Path]]:
    """Return zero-based boxes, NaN where the target is hidden, and the files that said so."""
    if not is_label_file(path):
        return read_labels(path), []
    is_vot = any((path.parent / name).is_file() for name in _VOT_FILES)
    labels = read_vot_labels(path) if is_vot else read_labels(path)
    flag_files = [path.parent / name for name in _HIDDEN if (path.parent / name).is_file()]
    for flag_file in flag_files:
        flags = read_flags(flag_file, most=8 if flag_file.name == "cover.label" else 1)
        if len(flags) != len(labels):
            raise ValueError(f"{flag_file}: {len(flags)} flags, but {len(labels)} labels")
        labels[flags == _HIDDEN[flag_file.name]] = np.nan
    return labels, flag_files


def labelled_part(path: Path, count: int) -> slice | None:
    """Return the frames that a file's `count` labels are for, if only some are labelled."""
    folder = path.resolve().parent
    parts = [_OTB_PARTS[folder.name]] if folder.name in _OTB_PARTS else []
    if _is_uav(folder):
        table = folder.parent.parent / "configSeqs.m"
        if table.is_file():  # It lists one name for several frame rates.
            rows = _UAV_PART.findall(read_text(table))
            parts = [(int(first), int(last)) for name, first, last in rows if name == path.stem]
        elif target_number(path):
            raise ValueError(f"{path} is for a part of its folder, and {table} must say which")
    fitting = (slice(first - 1, last) for first, last in parts if last - first + 1 == count)
    return next(fitting, None)


def is_withheld(path: Path) -> bool:
    """GOT-10k's test split comes with the first label alone."""
    return path.resolve().parent.name.startswith("GOT-10k_Test")


def frame_rate(folder: Path) -> float | None:
    """Return the frame rate of a folder of images, if its dataset has one."""
    folder = _sequence_folder(folder.resolve())
    if folder.name.startswith("GOT-10k_") or folder.parent.name == "UAV123_10fps":
        return 10.0
    if (text := _vot_settings(folder).get("fps")) is None:
        return None
    if not (re.fullmatch(r"\d+(\.\d*)?", text) and 0 < float(text) <= 1000):
        path = folder / "sequence"
        raise ValueError(f"{path}: fps must be above 0 and at most 1000, got {text[:20]!r}")
    return float(text)


def _vot_settings(folder: Path) -> dict[str, str]:
    path = folder / "sequence"
    lines = read_text(path).splitlines() if path.is_file() else []
    pairs = (line.partition("=") for line in lines)
    return {key.strip(): value.strip() for key, _, value in pairs}


def _sequence_folder(folder: Path) -> Path:
    """Return the sequence that a folder of frames belongs to."""
    return folder.parent if folder in frame_folders(folder.parent) else folder


def _folders(folder: Path) -> list[Path]:
    return sorted(filter(Path.is_dir, folder.glob("[!.]*")))


def _listings(folder: Path) -> list[Listing]:
    if _is_uav(folder):
        return _uav_listings(folder.resolve())
    if groups := _folders(folder / "data_seq"):
        return [each for group in groups for each in _uav_listings(folder / "anno" / group.name)]
    name, listings = folder.resolve().name, []
    for path in label_files(folder):
        number = target_number(path)
        own = path.stem if _is_uav(path.parent) else f"{name}-{number}" if number else name
        listings.append(Listing(own, folder, path))
    return listings


def _is_uav(labels: Path) -> bool:
    """Tell whether a folder is one of UAV123's `anno/`."""
    parent = labels.resolve().parent
    return parent.name == "anno" and (parent.parent / "data_seq").is_dir()


def _uav_listings(labels: Path) -> list[Listing]:
    # UAV20L is the same footage, uncut.
    group = "UAV123" if labels.name == "UAV20L" else labels.name
    frames = labels.parent.parent / "data_seq" / group
    listings = []
    for path in list_files(labels, LABEL_SUFFIXES):
        folder = path.stem if (frames / path.stem).is_dir() else re.sub(r"_\d+$", "", path.stem)
        listings.append(Listing(path.stem, frames / folder, path))
    return listings
