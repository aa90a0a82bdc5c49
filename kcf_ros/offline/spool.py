"""Frames kept on disk, to be played backwards: a video decodes only forwards."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Iterator

import numpy as np

_DISK_FOLDER = "/var/tmp"  # Many systems keep /tmp in memory.


class Spool:
    """A spool is a stack of numbered frames.

    Its file has no name, so a killed process leaves none.
    """

    def __init__(self) -> None:
        is_on_disk = not os.environ.get("TMPDIR") and os.access(_DISK_FOLDER, os.W_OK)
        self._folder = _DISK_FOLDER if is_on_disk else tempfile.gettempdir()
        self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self._offsets: list[int] = []

    def push(self, number: int, image: np.ndarray) -> None:
        self._offsets.append(self._file.tell())
        try:
            pickle.dump((number, image), self._file)
            self._file.flush()
        except OSError as error:
            raise OSError(
                f"{self._folder} can't hold the frames of a backward run ({error.strerror}); "
                "set TMPDIR to a folder with more room"
            ) from None

    def backwards(self) -> Iterator[tuple[int, np.ndarray]]:
        for offset in reversed(self._offsets):
            self._file.seek(offset)
            yield pickle.load(self._file)

    def close(self) -> None:
        self._file.raw.close()  # Closing the buffer would repeat a write that has failed.
