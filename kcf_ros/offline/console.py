"""Lines on standard error, which neither tear a progress bar nor carry a file's escape codes."""

import sys

from tqdm import tqdm

from kcf_ros.text import printable


def say(text: str) -> None:
    tqdm.write(printable(text), sys.stderr)


def note(text: str) -> None:
    say(f"note: {text}")
