#!/usr/bin/env python3
"""Draws the plot of docs/performance.md from the results of table.py: plot.py RESULTS.json... PLOT.png"""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

SIZES = 1024, 4096
# Label, the row of the results, and its figure.
BARS = [
    ("syris", "syris", "syris"),
    ("clFFT, textbook", "clfft single", "textbook"),
    ("syrisc on clFFT", "clfft single", "field"),
    ("cuFFT or FFTW, expert", "fused", "expert"),
    ("syrisc", "fused", "field"),
]


def draw(axes: Any, results: dict[str, Any]) -> None:
    rows = {row["case"]: row for row in results["rows"]}
    for offset, size, colour in zip((-0.2, 0.2), SIZES, ("#8fb8de", "#1f5c99"), strict=True):
        times = [rows.get(f"{case} {size}", {}).get(figure) or 0 for _, case, figure in BARS]
        places = [index + offset for index in range(len(BARS))]
        bars = axes.barh(places, times, 0.4, color=colour, label=f"{size} x {size}")
        axes.bar_label(bars, [f"{time:.3g}" if time else "" for time in times], padding=3)
    axes.set_yticks(range(len(BARS)), [label for label, _, _ in BARS])
    axes.set(xscale="log", xlabel="ns per pixel and energy", title=results["device"])
    axes.margins(x=0.2)
    axes.invert_yaxis()
    axes.legend(loc="lower right")


def main() -> None:
    *sources, target = sys.argv[1:]
    figure, panels = plt.subplots(1, len(sources), figsize=(5.5 * len(sources), 3.6), squeeze=False)
    for axes, source in zip(panels[0], sources, strict=True):
        draw(axes, json.loads(Path(source).read_text()))
    figure.tight_layout()
    figure.savefig(target, dpi=90)


if __name__ == "__main__":
    main()
