"""How the node is doing: `/diagnostics`, and warnings that can't flood the log."""

from __future__ import annotations

import math
import re
import time
from collections import Counter

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from std_msgs.msg import Header

from kcf_ros.messages.stamps import seconds
from kcf_ros.ros.messages import status_entry

_REPEAT_SECONDS = 10.0


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._warned: dict[str, float] = {}
        self._latest_warning = ("", -math.inf)
        self._skipped: Counter[str] = Counter(unreadable=0, missed=0)
        self._reported_at = self._frame_at = time.monotonic()
        self._durations: list[float] = []
        self._age = self._stamp = 0.0
        self._period = math.inf

    @property
    def silence(self) -> float:
        """Seconds since the last good frame."""
        return time.monotonic() - self._frame_at

    def restart(self) -> None:
        self._frame_at, self._stamp = time.monotonic(), 0.0

    def warn(self, text: str) -> None:
        """Log once in ten seconds for each kind: the same words with other values are one kind."""
        now = time.monotonic()
        self._latest_warning = text, now
        self._warned = {kind: at for kind, at in self._warned.items() if now - at < _REPEAT_SECONDS}
        kind = re.sub(r"'.*'|[-+.\d]+|nan|inf", "", text)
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
        self._frame_at = time.monotonic()
        self._durations.append(duration)
        self._age = self._node.get_clock().now().nanoseconds * 1e-9 - stamp if stamp else 0.0

    def report(self, activity: str, fault: str | None) -> None:
        now = time.monotonic()
        durations, self._durations = self._durations, []
        elapsed, self._reported_at = now - self._reported_at, now
        warning, warned_at = self._latest_warning
        level, text = DiagnosticStatus.OK, activity
        if fault:
            level, text = DiagnosticStatus.ERROR, fault
        elif now - warned_at < 3:
            level, text = DiagnosticStatus.WARN, warning
        values = {
            "state": activity,
            "rate (Hz)": f"{len(durations) / elapsed:.1f}",
            "frame age (ms)": f"{self._age * 1e3:.1f}",
            "processing time (ms)": f"{sum(durations) / max(len(durations), 1) * 1e3:.2f}",
            "longest processing time (ms)": f"{max(durations, default=0) * 1e3:.2f}",
            **{f"skipped frames: {reason}": count for reason, count in self._skipped.items()},
        }
        entry = status_entry(self._node.get_fully_qualified_name(), level, text, values)
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[entry]))
