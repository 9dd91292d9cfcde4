"""The headline rows as bars: one panel for each kind of work, each on its own scale from zero."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.compare.results import GroupResult, Measured
from bench.compare.tables import mark, number

_GROUPS = ("step", "durable-step", "query", "pairs", "durable")
_SHAPES = ("one at a time", "50 tasks", "4 x 32")
_OURS, _PEERS = "#1f6feb", "#9aa4af"
_KEY = (
    "One server core. 4 x 32 is 4 connections with 32 requests in flight on each.\n"
    "Lua runs in Valkey or Redis. † The load generator saturated first."
)


def draw(results: list[GroupResult], path: Path) -> None:
    panels: dict[tuple[str, str], list[Measured]] = {}
    for result in results:
        for row in result.rows if result.name in _GROUPS else ():
            if row.work.endswith(_SHAPES) and not row.server.startswith(("embedded", "empty")):
                panels.setdefault((result.name, row.work), []).append(row)
    if not panels:
        path.unlink(missing_ok=True)
        return
    heights = [len(rows) + 0.3 for rows in panels.values()]
    figure = Figure(figsize=(8, 0.24 * sum(heights) + 0.4 * len(panels)), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
    for axes, ((group, work), rows) in zip(grid[:, 0], panels.items(), strict=True):
        unit = "steps" if "step" in work else "pairs" if "+" in work else "calls"
        store = ", durable" if "durable" in group else ""
        _draw_panel(axes, f"{work}{store}: {unit} a second", rows)
    figure.supxlabel(_KEY, fontsize=8, color="#57606a")
    with matplotlib.rc_context({"svg.hashsalt": "toollatch"}):  # the same file for the same figures
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def _draw_panel(axes: Axes, title: str, rows: list[Measured]) -> None:
    values = [row.figure("rate") for row in rows]
    ours = ["Lua" not in row.server for row in rows]
    names = [f"toollatch {r.server}" if o else r.server for r, o in zip(rows, ours, strict=True)]
    bars = axes.barh(names, values, height=0.75, color=[_OURS if o else _PEERS for o in ours])
    labels = [number(value) + mark(row) for value, row in zip(values, rows, strict=True)]
    axes.bar_label(bars, labels, padding=4, fontsize=9)
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.set(xlim=(0, 1.2 * max(values)), xticks=[])
    axes.invert_yaxis()
    axes.tick_params(left=False, labelsize=9)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
