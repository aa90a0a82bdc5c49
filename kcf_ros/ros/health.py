"""How the node is doing: `/diagnostics`, and warnings and errors that can't flood the log."""

from __future__ import annotations

import math
import time
import traceback
from collections import Counter, deque
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.messages import status_entry
from kcf_ros.text import without_values

_REPEAT_SECONDS = 10.0  # A kind of warning is logged once in this long.
_ERROR_SECONDS = 10.0  # An unexpected error stays in the diagnostics for this long.
_SHOWN_SECONDS = 3.0  # A warning stays in the diagnostics for this long.
_MAX_KINDS = 10  # At most so many kinds of warning are kept.
_STALE_SECONDS = 0.5  # A frame is stale if its stamp is this far from the node's clock.
# So many must be stale in a row; fewer may only have waited for a busy processor.
_STALE_FRAMES = 5
_PAUSE_SECONDS = 1.0  # A longer gap in the stamps is a pause, and no missed frames.
# The estimate of the frame period may rise by these factors after a miss, and after none.
_RISE_AFTER_MISS, _RISE = 1.02, 1.1


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._warned: dict[str, float] = {}
        # Each kind has its text and time, and the newest comes last.
        self._warnings: dict[str, tuple[str, float]] = {}
        self._logged_errors: set[tuple[type, str, int | None]] = set()
        self._latest_error = ("", -math.inf)
        self._error_count = 0
        self._skipped: Counter[str] = Counter(unreadable=0, repeated=0, missed=0)
        self._reported_at = time.monotonic()
        self._durations: list[float] = []
        self._ages: deque[float] = deque(maxlen=_STALE_FRAMES)
        self._stamp = 0.0
        self._period = math.inf

    def restart(self) -> None:
        self._stamp = 0.0
        self._ages.clear()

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
        self._warned = {kind: at for kind, at in self._warned.items() if now - at < _REPEAT_SECONDS}
        kind = without_values(text)
        self._warnings.pop(kind, None)
        self._warnings[kind] = text, now
        if len(self._warnings) > _MAX_KINDS:
            del self._warnings[next(iter(self._warnings))]
        if kind not in self._warned and len(self._warned) < _MAX_KINDS:
            self._warned[kind] = now
            self._node.get_logger().warning(text)

    def count_frame(self, header: Header, duration: float) -> None:
        """Note a frame and the seconds that it took."""
        self._count_missed(header)
        self._durations.append(duration)
        stamp = seconds(header)
        self._ages.append(self._node.get_clock().now().nanoseconds * 1e-9 - stamp if stamp else 0.0)

    def skip_frame(self, header: Header, reason: str) -> None:
        self._count_missed(header)
        self._skipped[reason] += 1

    def check_age(self) -> None:
        """Warn of stale frames, and go on: they may be a bag's, or stamped by another clock."""
        if len(self._ages) == _STALE_FRAMES and min(map(abs, self._ages)) > _STALE_SECONDS:
            age = self._ages[-1]
            self.warn(
                f"the frames are stamped {abs(age):.1f} s {'ago' if age > 0 else 'ahead'}: "
                "they come late, or by another clock; for a bag, set use_sim_time"
            )

    def _count_missed(self, header: Header) -> None:
        stamp = seconds(header)
        gap, self._stamp = stamp - self._stamp, stamp
        # DDS doesn't say when a newer frame replaces an unread one, so go by gaps in the stamps.
        if 0 < gap < _PAUSE_SECONDS:
            frames = max(round(gap / self._period), 1)
            self._skipped["missed"] += frames - 1
            self._period = min(gap, self._period * (_RISE_AFTER_MISS if frames > 1 else _RISE))

    def report(self, activity: str, stall: str | None, shares: Mapping[str, int | None]) -> None:
        now = time.monotonic()
        durations, self._durations = self._durations, []
        elapsed, self._reported_at = now - self._reported_at, now
        warnings = [text for text, at in self._warnings.values() if now - at < _SHOWN_SECONDS]
        error, failed_at = self._latest_error
        level, text = DiagnosticStatus.OK, activity
        if now - failed_at < _ERROR_SECONDS:
            level, text = DiagnosticStatus.ERROR, error
        elif stall:
            level, text = DiagnosticStatus.ERROR, stall
        elif warnings:
            level, text = DiagnosticStatus.WARN, " | ".join(reversed(warnings))
        values = {
            "state": activity,
            "rate (Hz)": f"{len(durations) / elapsed:.1f}",
            "frame age (ms)": f"{self._ages[-1] * 1e3 if self._ages else 0:.1f}",
            "processing time (ms)": f"{sum(durations) / max(len(durations), 1) * 1e3:.2f}",
            "longest processing time (ms)": f"{max(durations, default=0) * 1e3:.2f}",
            **{f"skipped frames: {reason}": count for reason, count in self._skipped.items()},
            **{name: "" if share is None else share for name, share in shares.items()},
            "errors": self._error_count,
            "latest error": error,
        }
        # Aggregators match on "<node>: <task>". The namespace keeps two trackers apart.
        task = f"{self._node.get_namespace().strip('/')} tracking".lstrip()
        entry = status_entry(f"{self._node.get_name()}: {task}", level, text, values)
        entry.hardware_id = self._node.get_fully_qualified_name()
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[entry]))
