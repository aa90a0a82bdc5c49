"""MOTChallenge's layout: footage with everyone labelled, and a detector's output."""

from __future__ import annotations

import configparser
import dataclasses
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kcf_ros.core.imaging.boxes import MAX_COORDINATE
from kcf_ros.footage.labels import read_rows
from kcf_ros.footage.sequence import Sequence, open_footage

_PEDESTRIAN = 1
# These classes are people on a vehicle, static people, dummies and reflections.
_DISTRACTORS = (2, 7, 8, 12)
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)  # MOT20 alone adds vehicles without a motor.
_ROW = np.dtype(
    [
        ("frame", int),  # from 0
        ("id", int),
        ("box", float, 4),
        ("score", float),
        ("kind", int),
        ("visible", float),
    ]
)


class Crowd(NamedTuple):
    footage: Sequence
    people: np.ndarray  # These labels are scored.
    distractors: np.ndarray  # A box on these labels is neither right nor wrong.
    detections: np.ndarray

    @property
    def name(self) -> str:
        return self.footage.name


def open_crowds(root: Path) -> list[Crowd]:
    return [*map(open_crowd, list_crowds(root).values())]


def list_crowds(root: Path) -> dict[str, Path]:
    """Return a sequence's folder, or all of those in `root`, by name."""
    if not root.is_dir():
        raise ValueError(f"{root}: no such folder")
    folders = (
        [root] if (root / "gt").is_dir() else sorted(path.parent for path in root.glob("*/gt"))
    )
    if not folders:
        raise ValueError(f"{root}: no gt/gt.txt in it or in its folders, as MOTChallenge has")
    return {folder.resolve().name: folder for folder in folders}


def open_crowd(folder: Path) -> Crowd:
    footage = open_footage(str(folder / "img1" if (folder / "img1").is_dir() else folder))
    paths = folder / "gt/gt.txt", folder / "det/det.txt", folder / "seqinfo.ini"
    labels, detections = map(_read_table, paths[:2])
    for path, rows in zip(paths, (labels, detections), strict=False):
        if footage.length and (last := rows["frame"].max() + 1) > footage.length:
            raise ValueError(f"{path}: it names frame {last}, but there are {footage.length}")
    stated_name, rate = _read_info(paths[2])
    footage = dataclasses.replace(
        footage.at_rate(rate),
        name=folder.resolve().name,
        files=footage.files + paths,
    )
    is_scored = (labels["kind"] == _PEDESTRIAN) & (labels["score"] > 0)
    if not is_scored.any():
        raise ValueError(f"{paths[0]}: no row is a pedestrian that is marked to be scored")
    people = labels[is_scored]
    _check_people(people, paths[0])
    is_mot20 = any(name.startswith("MOT20") for name in (stated_name, footage.name))
    is_distractor = np.isin(labels["kind"], _MOT20_DISTRACTORS if is_mot20 else _DISTRACTORS)
    return Crowd(footage, people, labels[is_distractor], detections)


def _check_people(people: np.ndarray, path: Path) -> None:
    seen = set()
    for row in people:
        frame, id = row["frame"] + 1, row["id"]
        if (frame, id) in seen:
            raise ValueError(f"{path}: frame {frame} has id {id} twice")
        if row["box"][2:].min() < 1:
            raise ValueError(f"{path}: in frame {frame}, the box of id {id} is under 1 px a side")
        seen.add((frame, id))


def _read_table(path: Path) -> np.ndarray:
    widths, rows = zip(*read_rows(path, lambda fields: (len(fields), _row(fields))), strict=True)
    if {9, 10} <= {*widths}:
        read_rows(path, _refuse_thousands)
    return np.array([*rows], _ROW)


def _refuse_thousands(fields: list[str]) -> None:
    """`1,250` for 1250 would turn a row of nine values into one of ten, which is valid too."""
    if len(fields) == 10 and re.search(r"(^|,)-?\d,\d{3}\b", ",".join(fields[2:7])):
        raise ValueError("other rows have 9 values, and this has 10; write 1250, not 1,250")


def _row(fields: list[str]) -> tuple[object, ...]:
    try:
        values = [float(field) for field in fields]
    except ValueError:
        raise ValueError("expected only numbers") from None
    if len(values) not in (7, 9, 10):  # With 8, a class would go unread.
        raise ValueError(f"expected frame,id,x,y,w,h,score and 0, 2 or 3 more, found {len(values)}")
    frame, id, x, y, width, height, score, *rest = values
    if not (all(abs(value) <= MAX_COORDINATE for value in values) and frame >= 1):
        raise ValueError("values must be finite, and frames count from 1")
    if not (frame.is_integer() and id.is_integer()):
        raise ValueError("the frame and the id must be whole numbers")
    # MOT15 has world coordinates where later sets have the class and the visible share.
    kind, visible = rest if len(rest) == 2 else (_PEDESTRIAN, 1.0)
    return frame - 1, id, (x - 1, y - 1, width, height), score, kind, visible


def _read_info(path: Path) -> tuple[str, float | None]:
    """Return the name and the frame rate in a `seqinfo.ini`."""
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        if not parser.read(path, "utf-8-sig"):
            return "", None
        if not 0 < (rate := float(parser.get("Sequence", "frameRate").strip("\"'"))) <= 1000:
            raise ValueError(f"frameRate {rate} must be above 0 and at most 1000")
    except (configparser.Error, ValueError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from None
    return parser.get("Sequence", "name", fallback="").strip("\"'"), rate
