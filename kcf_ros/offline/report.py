"""A benchmark report as terminal tables and as plots."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from kcf_ros.footage.kinds import PLOT
from kcf_ros.footage.output import whole_file
from kcf_ros.offline.bench import TITLES
from kcf_ros.offline.bootstrap import LEVEL, MIN_SEQUENCES
from kcf_ros.offline.compare import Difference
from kcf_ros.offline.metrics import ERROR_THRESHOLDS, OVERLAP_THRESHOLDS
from kcf_ros.offline.peers import PEERS
from kcf_ros.text import printable

COLUMNS = {
    "auc": ("AUC", ".3f"),
    "precision_20px": ("P@20", ".3f"),
    "mean_iou": ("IoU", ".3f"),
    "centre_error_px": ("error px", ".1f"),
    "mean_ms": ("mean ms", ".2f"),
    "p99_ms": ("p99 ms", ".2f"),
    "tracked_ms": ("tracked ms", ".2f"),
    "lost_ms": ("lost ms", ".2f"),
    "init_ms": ("init ms", ".1f"),
    "speed_ratio": ("x OpenCV KCF", ".2f"),
    "accuracy": ("accuracy", ".3f"),
    "failures": ("failures", ".0f"),
    "dropout": ("dropout", ".3f"),
    "phantom": ("phantom", ".3f"),
    "worst_phantom": ("worst variant", ".3f"),
    "idf1": ("IDF1", ".3f"),
    "missed": ("missed", ".3f"),
    "wrong": ("wrong", ".3f"),
    "held": ("held", ".3f"),
    "held_at_end": ("held at the end", ".3f"),
    "iou_at_end": ("IoU at the end", ".3f"),
    "recovery": ("recovery", ".3f"),
    "episodes": ("episodes", "d"),
    "f_score": ("F-score", ".3f"),
    "reported_while_absent": ("reported while absent", ".3f"),
}


def tables(report: dict[str, Any], per_sequence: bool) -> str:
    parts = []
    for protocol, entries in report["protocols"].items():
        rows = []
        for name, entry in entries.items():
            rows.append((name, entry))
            rows += [(f"  {variant}", row) for variant, row in entry.get("variants", {}).items()]
            if per_sequence:
                rows += [(f"  {sequence}", row) for sequence, row in entry["sequences"].items()]
        parts.append(f"{TITLES[protocol]}\n{_table(rows)}")
    return "\n\n".join(parts)


def _table(rows: list[tuple[str, dict[str, Any]]]) -> str:
    keys = [key for key in COLUMNS if any(key in scores for _, scores in rows)]
    lines = [["", *(COLUMNS[key][0] for key in keys)]]
    for name, scores in rows:
        cells = (
            "-" if scores.get(key) is None else format(scores[key], COLUMNS[key][1]) for key in keys
        )
        lines.append([printable(name), *cells])
    return _aligned(lines)


def difference_tables(differences: dict[str, list[Difference]], earlier: str) -> str:
    """`earlier` names the report that they are measured from."""
    header = ["", "score", "sequences", "earlier", "now", "difference", f"{LEVEL:.0%} interval", ""]
    parts = []
    for protocol, own in differences.items():
        own = sorted(own, key=lambda each: list(COLUMNS).index(each.score))
        if own:
            table = _aligned([header, *map(_difference_line, own)])
            parts.append(f"{TITLES[protocol]}, against {printable(earlier)}\n{table}")
    return "\n\n".join(parts) or f"No score is shared with {printable(earlier)}."


def _difference_line(difference: Difference) -> list[str]:
    tracker, score, sequences, earlier, now, interval = difference
    title, style = COLUMNS[score]
    line = [printable(tracker), title, str(sequences)]
    if earlier is None or now is None:
        return [*line, "-", "-", "-", "-", "needs the same sequences"]
    line += [f"{earlier:{style}}", f"{now:{style}}", f"{now - earlier:+{style}}"]
    if interval is None:
        return [*line, "-", "too few sequences" if sequences < MIN_SEQUENCES else "no interval"]
    low, high = interval
    side = "above zero" if low > 0 else "below zero" if high < 0 else "holds zero"
    return [*line, f"{low:+{style}} to {high:+{style}}", side]


def _aligned(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )


def earlier_plots(folder: Path) -> list[Path]:
    """Return the files in a folder that `save_plots` may replace."""
    names = [f"{protocol}_{curve}" for protocol in TITLES for curve in ("success", "precision")]
    paths = (folder / f"{name}.png" for name in (*names, "accuracy_speed"))
    return [path for path in paths if path.exists()]


def save_plots(report: dict[str, Any], folder: Path) -> None:
    """Plot each protocol's success and precision, if it has them, and accuracy against speed."""
    from matplotlib.figure import Figure  # It is slow to import.

    def new_axes(title: str, across: str, up: str) -> Any:
        axes = Figure((6.4, 4.4), tight_layout=True).subplots()
        axes.set(title=title, xlabel=across, ylabel=up)
        axes.grid(alpha=0.3)
        return axes

    def save(axes: Any, name: str) -> None:
        with whole_file(folder / f"{name}.png", PLOT) as path:
            axes.figure.savefig(path, dpi=100)

    curves = {
        "success": (OVERLAP_THRESHOLDS, "IoU threshold", "auc"),
        "precision": (ERROR_THRESHOLDS, "Centre error threshold (px)", "precision_20px"),
    }
    for protocol, entries in report["protocols"].items():
        scored = {name: entry for name, entry in entries.items() if "auc" in entry}
        colours = {name: f"C{index}" for index, name in enumerate(entries)}
        title = TITLES[protocol]
        for kind, (thresholds, across, key) in curves.items() if scored else ():
            axes = new_axes(f"{title}: {kind}", across, "Share of frames")
            for name, entry in sorted(scored.items(), key=lambda item: -item[1][key]):
                style, label = "--" if name in PEERS else "-", f"{name} [{entry[key]:.3f}]"
                axes.plot(
                    thresholds, entry[f"{kind}_curve"], style, color=colours[name], label=label
                )
            axes.set(xlim=(0, thresholds[-1]), ylim=(0, 1))
            axes.legend(fontsize="small", ncol=1 + len(scored) // 12)
            save(axes, f"{protocol}_{kind}")
        if timed := {name: entry for name, entry in scored.items() if "mean_ms" in entry}:
            axes = new_axes("Accuracy against speed", "Frames a second, on one thread", "AUC")
            by_speed = sorted(timed.items(), key=lambda item: item[1]["mean_ms"])
            for rank, (name, entry) in enumerate(by_speed):
                point = 1000 / entry["mean_ms"], entry["auc"]
                axes.plot(*point, "s" if name in PEERS else "o", color=colours[name])
                offset = 0, -15 if rank % 2 else 7  # Neighbours' names must not collide.
                axes.annotate(name, point, offset, textcoords="offset points", ha="center")
            axes.set_xscale("log")
            axes.margins(0.15)
            save(axes, "accuracy_speed")
