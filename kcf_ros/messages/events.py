"""A change of a target's state, as a line of text."""

from __future__ import annotations

from kcf_ros.core.fusion.events import Event
from kcf_ros.text import printable


def event_line(event: Event) -> str:
    line = f"target {event.id:.40} {event.kind} at stamp {event.stamp:.3f}: {event.cause:.200}"
    # Ids and classes come from other nodes, and may hold line breaks or escape codes.
    return printable(line)
