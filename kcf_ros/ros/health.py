"""How the node is doing: `/diagnostics`, and warnings and errors that can't flood the log."""

from __future__ import annotations

import contextlib
import math
import time
import traceback
from collections import Counter
from collections.abc import Iterator

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.messages import status_entry
from kcf_ros.text import without_values

_REPEAT_SECONDS = 10.0


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._warned: dict[str, float] = {}
        self._latest_warning = ("", -math.inf)
        self._logged_errors: set[tuple[type, str, int | None]] = set()
        self._latest_error = ("", -math.inf)
        self._error_count = 0
        self._skipped: Counter[str] = Counter(unreadable=0, missed=0)
        self._reported_at = time.monotonic()
        self._durations: list[float] = []
        self._age = self._stamp = 0.0
        self._period = math.inf

    def restart(self) -> None:
        self._stamp = 0.0

    @contextlib.contextmanager
    def contain(self, part: str) -> Iterator[None]:
        """An unexpected error ends this block, and not the node."""
        try:
            yield
        except Exception as error:
            self.note_error(part, error)

    def note_error(self, part: str, error: Exception) -> None:
        """Log the traceback once for each line that raises, however many frames run into it."""
        text = f"{part} failed: {type(error).__name__}: {' '.join(str(error).split()):.200}"
        self._latest_error = text, time.monotonic()
        self._error_count += 1
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        origin = type(error), frame.f_code.co_filename, line
        if origin not in self._logged_errors:
            self._logged_errors.add(origin)
            self._node.get_logger().error(f"{text}\n{''.join(traceback.format_exception(error))}")

    def warn(self, text: str) -> None:
        """Log once in ten seconds for each kind."""
        now = time.monotonic()
        self._latest_warning = text, now
        self._warned = {kind: at for kind, at in self._warned.items() if now - at < _REPEAT_SECONDS}
        kind = without_values(text)
        if kind not in self._warned and len(self._warned) < 10:
            self._warned[kind] = now
            self._node.get_logger().warning(text)

    def count_frame(self, header: Header, duration: float | None) -> None:
        """Note a frame and the time that it took, or None if it was unreadable."""
        stamp = seconds(header)
        gap, self._stamp = stamp - self._stamp, stamp
        # DDS doesn't say when a newer frame replaces an unread one, so go by gaps in the stamps.
        if 0 < gap < 1:
            frames = max(round(gap / self._period), 1)
            self._skipped["missed"] += frames - 1
            self._period = (
                min(self._period * 1.02, gap) if frames > 1 else min(gap, self._period * 1.1)
            )
        if duration is None:
            self._skipped["unreadable"] += 1
            return
        self._durations.append(duration)
        self._age = self._node.get_clock().now().nanoseconds * 1e-9 - stamp if stamp else 0.0

    def report(self, activity: str, stall: str | None) -> None:
        now = time.monotonic()
        durations, self._durations = self._durations, []
        elapsed, self._reported_at = now - self._reported_at, now
        warning, warned_at = self._latest_warning
        error, failed_at = self._latest_error
        level, text = DiagnosticStatus.OK, activity
        if now - failed_at < _REPEAT_SECONDS:
            level, text = DiagnosticStatus.ERROR, error
        elif stall:
            level, text = DiagnosticStatus.ERROR, stall
        elif now - warned_at < 3:
            level, text = DiagnosticStatus.WARN, warning
        values = {
            "state": activity,
            "rate (Hz)": f"{len(durations) / elapsed:.1f}",
            "frame age (ms)": f"{self._age * 1e3:.1f}",
            "processing time (ms)": f"{sum(durations) / max(len(durations), 1) * 1e3:.2f}",
            "longest processing time (ms)": f"{max(durations, default=0) * 1e3:.2f}",
            **{f"skipped frames: {reason}": count for reason, count in self._skipped.items()},
            "errors": self._error_count,
            "latest error": error,
        }
        # Aggregators match on "<node>: <task>". The namespace keeps two trackers apart.
        task = f"{self._node.get_namespace().strip('/')} tracking".lstrip()
        entry = status_entry(f"{self._node.get_name()}: {task}", level, text, values)
        entry.hardware_id = self._node.get_fully_qualified_name()
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[entry]))
