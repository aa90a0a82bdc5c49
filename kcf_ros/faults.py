"""Keeping an unexpected error from ending more than the part in which it happened."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

OnFault = Callable[[str, Exception], None]  # It is given the name of the part, and the error.


@contextlib.contextmanager
def contained(part: str, on_fault: OnFault) -> Iterator[None]:
    """End the block at any error, and hand the error to `on_fault`, which may raise it again."""
    try:
        yield
    except Exception as error:
        on_fault(part, error)
