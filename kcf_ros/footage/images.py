"""A folder's image files as frames."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import numpy as np

from kcf_ros.decoding import decode_image, read_header

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp"}
_WHOLE = re.compile(r"(\d+)")
_DECIMAL = re.compile(r"(\d+(?:\.\d+(?!\.?\d))?)")  # Of `12.30.05.2`, only the last point is one.


def list_files(folder: Path, suffixes: set[str]) -> tuple[Path, ...]:
    """Return the visible files of these kinds, with 2 before 10, and 1.08 before 1.2."""
    paths = [path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in suffixes]
    keys = _sort_keys(paths)
    return tuple(sorted(paths, key=keys.__getitem__))


def check_one_series(paths: tuple[Path, ...]) -> None:
    """Refuse two files for one frame: two formats, two cameras, or colour and depth."""
    seen: dict[tuple[Decimal | str, ...], Path] = {}
    for path, key in _sort_keys(list(paths)).items():
        if (first := seen.setdefault(key[1::2] or key, path)) != path:
            raise ValueError(
                f"{path.parent}: {first.name} and {path.name} have the same frame number; "
                "keep one series of images in a folder"
            )


def read_images(paths: tuple[Path, ...]) -> Iterator[np.ndarray]:
    for number, path in enumerate(paths, 1):
        data = path.read_bytes()
        try:
            image = decode_image(data, read_header(data), upright=True)
        except ValueError as error:
            raise ValueError(f"{path}: frame {number} can't be read: {error}") from None
        yield image


def _sort_keys(paths: list[Path]) -> dict[Path, tuple[Decimal | str, ...]]:
    """Return each name's text and numbers, by turns."""
    # A time is written as 1.1, or at a fixed width. So after `cam1.9`, `cam1.10` is a count.
    numbers = (number for path in paths for number in _DECIMAL.findall(path.stem))
    pattern = _WHOLE if any(re.search(r"\.\d+0$", number) for number in numbers) else _DECIMAL
    return {
        path: tuple(
            Decimal(part) if index % 2 else part.lower()
            for index, part in enumerate(pattern.split(path.stem))
        )
        for path in paths
    }
