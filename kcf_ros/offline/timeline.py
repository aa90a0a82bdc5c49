"""A replay's plot: each target's state, confidence, range and events over time."""

from __future__ import annotations

import math
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.core.fusion.events import Event
from kcf_ros.core.result import State
from kcf_ros.core.settings.tracker import LossConfig
from kcf_ros.drawing import STATE_COLOURS
from kcf_ros.footage.kinds import PLOT
from kcf_ros.footage.output import whole_file
from kcf_ros.offline.table import FrameRecord
from kcf_ros.text import printable

_COLUMNS = 1500  # A column is about one pixel wide, so that memory doesn't grow with the run.
_LANES = 10  # At most so many targets are drawn.
_LANE_LIMITS = (-0.04, 1.4)  # in units of confidence; the events lie above 1
_LEGEND_COLUMNS = 7
_LEGEND_HEIGHT = 0.2  # as a share of a lane's
_RANGE_COLOUR = "#1040c0"
# The markers differ in height, so that a quick recovery doesn't hide its loss.
_MARKERS = {
    "picked": ("*", 1.3),
    "started": (">", 1.3),
    "lost": ("v", 1.14),
    "recovered": ("^", 1.3),
    "dropped": ("X", 1.14),
}
_SEVERITY = [State.TRACKING, State.UNCERTAIN, State.LOST]


class _Column(NamedTuple):
    """A column has the worst of its frames, so that a short loss shows in a long run."""

    start: float
    end: float
    state: State
    confidence: float


class Timeline:
    """Times are seconds from the start of the recording."""

    def __init__(self, duration: float, loss: LossConfig) -> None:
        self._duration, self._loss = max(duration, 1e-3), loss
        # The least and the most metres in each column, by id, so that a single jump shows.
        self._ranges: dict[str, dict[int, tuple[float, float]]] = defaultdict(dict)
        self._columns: dict[str, dict[int, _Column]] = defaultdict(dict)  # by id
        # The key is the id and the kind.
        self._events: dict[tuple[str, str], set[int]] = defaultdict(set)
        self._classes: dict[str, str] = {}

    def add_frame(self, frame: FrameRecord) -> None:
        index = self._index(frame.time)
        for id, metres in frame.fix.ranges.items() if frame.fix else ():
            least, most = self._ranges[id].get(index, (metres, metres))
            self._ranges[id][index] = min(least, metres), max(most, metres)
        for id, class_id, result, _ in frame.targets:
            new = _Column(frame.time, frame.time + frame.period, result.state, result.confidence)
            old = self._columns[id].get(index, new)
            state = max(old.state, new.state, key=_SEVERITY.index)
            confidence = min(old.confidence, new.confidence)
            self._columns[id][index] = _Column(old.start, new.end, state, confidence)
            self._classes[id] = class_id

    def add_event(self, time: float, event: Event) -> None:
        self._events[event.id, event.kind].add(self._index(time))

    def save(self, path: Path, title: str) -> None:
        from matplotlib.figure import Figure  # It is slow to import.

        longest = sorted(self._columns, key=lambda id: -len(self._columns[id]))[:_LANES]
        ids = [id for id in self._columns if id in longest]
        if len(ids) < len(self._columns):
            title += f": the {len(ids)} longest of {len(self._columns)} targets"
        count = max(len(ids), 1)
        figure = Figure((12, 1.6 + 1.5 * count), constrained_layout=True)
        grid = figure.add_gridspec(count + 1, height_ratios=[*[1] * count, _LEGEND_HEIGHT])
        lanes = [figure.add_subplot(grid[row]) for row in range(count)]
        for axes in lanes:
            axes.set_xlim(0, self._duration)
            axes.tick_params(labelbottom=axes is lanes[-1])
        legend: dict[str, Any] = {}
        for id, axes in zip(ids, lanes, strict=False):
            self._draw(axes, id)
            if self._ranges[id]:
                self._draw_range(axes.twinx(), id)
        for axes in figure.axes:
            handles, labels = axes.get_legend_handles_labels()
            legend |= zip(labels, handles, strict=True)
        lanes[0].set_title(_literal(title if ids else f"{title}: no target"))
        lanes[-1].set_xlabel("Seconds from the start of the bag")
        if legend:
            style = {"loc": "upper center", "ncol": _LEGEND_COLUMNS, "fontsize": "small"}
            below = figure.add_subplot(grid[-1])
            below.axis("off")
            below.legend(legend.values(), legend.keys(), frameon=False, **style)
        with whole_file(path, PLOT) as scratch:
            figure.savefig(scratch, dpi=110)

    def _draw(self, axes: Any, id: str) -> None:
        columns = [*self._columns[id].values()]
        for state in _SEVERITY:
            spans = [(each.start, each.end - each.start) for each in columns if each.state is state]
            colour = 0.5 + np.divide(STATE_COLOURS[state][::-1], 510)
            # The outline keeps a single frame from falling between two pixels.
            style = {"color": colour, "linewidth": 1, "antialiased": False, "label": state.name}
            axes.broken_barh(spans, (0, 1), **style)
        times, confidences = [each.start for each in columns], [each.confidence for each in columns]
        axes.plot(times, confidences, "k", linewidth=0.9, label="confidence")
        if self._loss.enabled:
            for name, dashes in (("min_confidence", "--"), ("resume_confidence", ":")):
                level = getattr(self._loss, name)
                label = f"loss.{name} {level:g}"
                axes.axhline(level, color="0.3", linestyle=dashes, linewidth=0.8, label=label)
        for (own, kind), indexes in self._events.items():
            if own == id:
                times = [*map(self._time, indexes)]
                marker, height = _MARKERS.get(kind, ("|", 1.14))
                axes.plot(times, [height] * len(times), f"k{marker}", label=kind, clip_on=False)
        name = _literal(f"{id:.12} {self._classes[id]:.12}")
        axes.set(ylim=_LANE_LIMITS, yticks=(0, 0.5, 1), ylabel=name)

    def _draw_range(self, axes: Any, id: str) -> None:
        """Draw dots, not a line, so that the frames without a position show as gaps."""
        ranges = self._ranges[id]
        times, metres = np.repeat([*map(self._time, ranges)], 2), np.ravel([*ranges.values()])
        axes.plot(times, metres, ".", color=_RANGE_COLOUR, markersize=3, label="range")
        top = math.ceil(metres.max())  # It lines up with a confidence of 1, below the events.
        axes.set(ylim=np.multiply(_LANE_LIMITS, top), yticks=(0, top / 2, top))
        axes.set_ylabel("range (m)", color=_RANGE_COLOUR)
        axes.tick_params(axis="y", colors=_RANGE_COLOUR)

    def _time(self, index: int) -> float:
        return (index + 0.5) * self._duration / _COLUMNS

    def _index(self, time: float) -> int:
        return int(time / self._duration * _COLUMNS)


def _literal(text: str) -> str:
    return printable(text).replace("$", r"\$")  # Between two, matplotlib reads a formula.
