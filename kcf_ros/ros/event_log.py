"""A log line for each change of a target's state, up to a limit."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable

from kcf_ros.core.fusion.events import Event
from kcf_ros.messages.events import event_line

# Each kind gets so many lines in so many seconds, so that corrections can't hide a loss.
_LINES, _SECONDS = 20, 10.0


class EventLog:
    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._counts: Counter[str] = Counter()
        self._since = time.monotonic()

    def add(self, event: Event) -> None:
        self._counts[event.kind] += 1
        if self._counts[event.kind] <= _LINES:
            self._write(event_line(event))

    def tick(self, now: float) -> None:
        """When a period is over, say what was left out, and begin the next."""
        if now - self._since < _SECONDS:
            return
        excess = [f"{n - _LINES} {kind}" for kind, n in self._counts.items() if n > _LINES]
        if excess:
            self._write(f"too many events to log; left out: {', '.join(excess)}")
        self._counts.clear()
        self._since = now
