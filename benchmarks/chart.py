"""Draws speed-ups as bars."""

from collections.abc import Mapping
from pathlib import Path


def draw(path: Path, label: str, series: Mapping[str, Mapping[str, float]]) -> None:
    """Writes a chart with a group of bars for each row, and a colour per series."""
    import matplotlib
    from matplotlib.figure import Figure

    rows = list(next(iter(series.values())))
    figure = Figure(figsize=(7, 1.2 + 0.2 * len(rows) * len(series)), layout="tight")
    axes = figure.subplots()
    height = 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        places = [rows.index(row) - 0.4 + (index + 0.5) * height for row in values]
        bars = axes.barh(places, list(values.values()), height, label=name)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), rows)
    axes.invert_yaxis()
    axes.set_xlabel(label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mx"}):
        figure.savefig(path, metadata={"Date": None})
