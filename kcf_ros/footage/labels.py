"""Label files: one line for each frame, as the public datasets publish them."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from kcf_ros.core.imaging.boxes import MAX_COORDINATE, Box

Row = TypeVar("Row")

LABEL_SUFFIXES = {".txt", ".csv"}
_BOX_NAMES = ("x", "y", "w", "h")
_LONG_NAMES = {"width": "w", "height": "h"}
_SEPARATOR_LINE = re.compile(r"sep=.")  # Excel reads a file's separator from such a first line.
# What a spreadsheet writes for a failed formula, in any language, or for cells that are too narrow.
_CELL_ERROR = re.compile(
    r"""(\#[^\sa-z,;\#]+[!?] | \#N/[A-Z] | \#NV) (?="?\s*([,;\#\d]|$)) | \#+([,;\t]\#+){3}""",
    re.VERBOSE,
)


class _Header(NamedTuple):
    """A header names the box's columns, in any order. Other columns may hold only text."""

    names: list[str]
    separator: str

    @classmethod
    def of(cls, line: str) -> _Header | None:
        separator = next((each for each in ",;\t" if each in line), " ")
        names = [_LONG_NAMES.get(name, name) for name in _cells(line.lower(), separator)]
        is_header = all(names.count(name) == 1 for name in _BOX_NAMES)
        return cls(names, separator) if is_header else None

    def box_fields(self, line: str) -> list[str]:
        if tuple(filter(None, self.names)) == _BOX_NAMES:
            return split_fields(line)
        if not any(cells := _cells(line, self.separator)):
            return []
        by_name = dict(zip(self.names, cells, strict=False))
        if len(cells) > len(self.names) or not by_name.keys() >= {*_BOX_NAMES}:
            raise ValueError(f"expected the header's {len(self.names)} values, found {len(cells)}")
        for name, text in by_name.items():
            # A frame's number or a flag would change what the row means.
            if name not in _BOX_NAMES and re.fullmatch(r"[-+.\d]*\d|true|false", text.lower()):
                raise ValueError(f"the values in column {name!r:.20} would go unread; remove it")
        return [by_name[name] for name in _BOX_NAMES]


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(str(error)) from None
    return [cell.strip() for cell in cells]


def is_label_file(path: Path) -> bool:
    is_named = path.name.lower().startswith("groundtruth") and path.suffix.lower() in LABEL_SUFFIXES
    # OTB's Human4 has an empty file for its first target.
    return is_named and path.exists() and path.stat().st_size > 0


def read_labels(path: Path) -> np.ndarray:
    """Return zero-based x, y, w, h for each frame; NaN where the target is absent.

    The file holds one-based `x,y,w,h`, or the four corners of a polygon.
    """
    return np.array(read_rows(path, _box))


def read_vot_labels(path: Path) -> np.ndarray:
    """Read VOT's labels: zero-based boxes, polygons or masks, and one value where it is absent."""
    return np.array(read_rows(path, _vot_box))


def read_flags(path: Path, most: int) -> np.ndarray:
    """Return a whole number up to `most` for each frame, all on one line or each on its own."""

    def parse(fields: list[str]) -> list[float]:
        if not all(re.fullmatch(rf"[0-{most}](\.0*)?", field) for field in fields):
            raise ValueError(f"expected only whole numbers from 0 to {most}")
        return [*map(float, fields)]

    return np.concatenate(read_rows(path, parse))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_rows(path: Path, parse: Callable[[list[str]], Row]) -> list[Row]:
    """Return what `parse` makes of each line's fields.

    Its ValueError is raised with the file and line.
    """
    rows: list[Row] = []
    header = None
    for number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            values = line.partition("#")[0]
            if _CELL_ERROR.match(line, len(values)):
                raise ValueError("a spreadsheet's error is in place of a number")
            is_top = not (rows or header)
            if is_top and (_SEPARATOR_LINE.fullmatch(line) or (header := _Header.of(values))):
                continue
            if fields := header.box_fields(values) if header else split_fields(values):
                rows.append(parse(fields))
        except ValueError as error:
            raise ValueError(f"{path}:{number}: {error}: {line[:60]!r}") from None
    if not rows:
        raise ValueError(f"{path}: no labels in the file")
    return rows


def parse_box(text: str) -> Box:
    """Return a zero-based `x,y,w,h` as it is typed on a command line."""
    return Box.checked(split_fields(text.strip("()[] ")))


def split_fields(line: str) -> list[str]:
    """Split at commas, semicolons, tabs or spaces."""
    line = line.replace('"', "").strip().rstrip(",; \t")
    fields = re.split(r"\s*[,;]\s*|\s+", line) if line else []
    # `1,5 2,5 3,5 4,5` would otherwise pass for a polygon.
    if 0 < line.count(",") < len(fields) - 1 and re.search(r"\d,\d", line):
        raise ValueError("commas are mixed with other separators; write decimals with a point")
    return fields


def _vot_box(fields: list[str]) -> np.ndarray:
    if fields[0].startswith("m"):
        return _mask_box([fields[0][1:], *fields[1:]])
    return _box(["nan"] if len(fields) == 1 and fields[0].isdecimal() else fields, origin=0)


def _mask_box(fields: list[str]) -> np.ndarray:
    """Return the box around a mask, which is a region and its runs of background and target."""
    if len(fields) < 4 or not all(re.fullmatch(r"-?\d{1,9}", field) for field in fields):
        raise ValueError("a mask is `m`, then x,y,w,h and the lengths of its runs")
    x, y, width, height, *runs = map(int, fields)
    if min(width, height, *runs) < 0 or sum(runs) > width * height:
        raise ValueError(f"the mask's runs don't fit its {width}x{height} pixels")
    ends, lengths = np.cumsum(runs)[1::2], np.array(runs[1::2])
    if not lengths.any():
        return np.full(4, np.nan)
    tops, lefts = np.divmod((ends - lengths)[lengths > 0], width)
    bottoms, rights = np.divmod(ends[lengths > 0] - 1, width)
    left, right = (0, width - 1) if (tops < bottoms).any() else (lefts.min(), rights.max())
    return np.array([x + left, y + tops[0], right - left + 1, bottoms[-1] - tops[0] + 1], float)


def _box(fields: list[str], origin: int = 1) -> np.ndarray:
    try:
        values = np.array([float(field) for field in fields])
    except ValueError:
        raise ValueError("expected only numbers, under no header but x,y,w,h") from None
    absent = np.full(4, np.nan)
    if np.isnan(values).all():
        return absent
    if len(values) not in (4, 8):
        raise ValueError(f"expected x,y,w,h or a polygon of 8 values, found {len(values)} values")
    if not (np.abs(values) <= MAX_COORDINATE).all():
        raise ValueError("values must be all finite, or all NaN")
    if len(values) == 8:
        corners = values.reshape(4, 2)
        values = np.concatenate((corners.min(axis=0), np.ptp(corners, axis=0)))
    # Several data sets mark an absent target by a size of zero or less.
    return values - (origin, origin, 0, 0) if values[2:].min() > 0 else absent
