"""A run at a glance: each target's state, confidence and events over time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kcf_ros.core.fusion.lineup import Event
from kcf_ros.core.result import State, Target
from kcf_ros.drawing import STATE_COLOURS
from kcf_ros.footage.kinds import PLOT
from kcf_ros.footage.output import whole_file
from kcf_ros.text import printable

_COLUMNS = 1500  # about one for each pixel, so that memory doesn't grow with the run
_LANES = 10
# With heights, so that a quick recovery doesn't hide its loss.
_MARKERS = {
    "picked": ("*", 1.3),
    "started": (">", 1.3),
    "lost": ("v", 1.14),
    "recovered": ("^", 1.3),
    "dropped": ("X", 1.14),
}
_SEVERITY = [State.TRACKING, State.UNCERTAIN, State.LOST]


class _Column(NamedTuple):
    """The worst of its frames, so that a short loss shows in a long run."""

    start: float
    end: float
    state: State
    confidence: float


class Timeline:
    """Times are seconds from the start of the recording."""

    def __init__(self, duration: float) -> None:
        self._duration = max(duration, 1e-3)
        self._columns: dict[str, dict[int, _Column]] = defaultdict(dict)  # by id
        self._events: dict[tuple[str, str], set[int]] = defaultdict(set)  # by id and kind
        self._classes: dict[str, str] = {}

    def add_frame(self, time: float, period: float, targets: Sequence[Target]) -> None:
        index = self._index(time)
        for id, class_id, result, _ in targets:
            new = _Column(time, time + period, result.state, result.confidence)
            old = self._columns[id].get(index, new)
            state = max(old.state, new.state, key=_SEVERITY.index)
            confidence = min(old.confidence, new.confidence)
            self._columns[id][index] = _Column(old.start, new.end, state, confidence)
            self._classes[id] = class_id

    def add_event(self, time: float, event: Event) -> None:
        self._events[event.id, event.kind].add(self._index(time))

    def save(self, path: Path, title: str) -> None:
        from matplotlib.figure import Figure  # slow to import

        longest = sorted(self._columns, key=lambda id: -len(self._columns[id]))[:_LANES]
        ids = [id for id in self._columns if id in longest]
        if len(ids) < len(self._columns):
            title += f": the {len(ids)} longest of {len(self._columns)} targets"
        figure = Figure((12, 1.4 + 1.2 * max(len(ids), 1)), constrained_layout=True)
        lanes = figure.subplots(max(len(ids), 1), sharex=True, squeeze=False)[:, 0]
        legend: dict[str, Any] = {}
        for id, axes in zip(ids, lanes, strict=False):
            self._draw(axes, id)
            handles, labels = axes.get_legend_handles_labels()
            legend |= zip(labels, handles, strict=True)
        lanes[0].set_title(_literal(title if ids else f"{title}: no target"))
        lanes[-1].set(xlim=(0, self._duration), xlabel="Seconds from the start of the bag")
        if legend:
            place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "fontsize": "small"}
            lanes[0].legend(legend.values(), legend.keys(), ncol=2, **place)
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
        for (own, kind), indexes in self._events.items():
            if own == id:
                times = [(index + 0.5) * self._duration / _COLUMNS for index in indexes]
                marker, height = _MARKERS.get(kind, ("|", 1.14))
                axes.plot(times, [height] * len(times), f"k{marker}", label=kind, clip_on=False)
        name = _literal(f"{id:.12} {self._classes[id]:.12}")
        axes.set(ylim=(-0.04, 1.4), yticks=(0, 0.5, 1), ylabel=name)

    def _index(self, time: float) -> int:
        return int(time / self._duration * _COLUMNS)


def _literal(text: str) -> str:
    return printable(text).replace("$", r"\$")  # between two, matplotlib reads a formula
