"""Small pictures for the manual."""

import io
from pathlib import Path

from harness import SOURCE
from matplotlib.figure import Figure
from PIL import Image
from study import Plot

IMAGES = SOURCE / "docs" / "images"


def save(picture: Image.Image, path: Path, colours: int = 64) -> None:
    picture.convert("RGB").quantize(colours, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def save_figure(figure: Figure, path: Path) -> None:
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=90)
    save(Image.open(drawn), path)


def draw(plot: Plot, path: Path) -> None:
    """Results as dots on their references' lines, and beside them the differences."""
    compared = any(curve.reference is not None for curve in plot.curves)
    figure = Figure(figsize=(9 if compared else 4.5, 2.8), layout="constrained")
    main = figure.add_subplot(1, 1 + compared, 1)
    main.set(ylabel=plot.y_label, yscale="log" if plot.log_y else "linear")
    if compared:
        figure.add_subplot(1, 2, 2).set(
            ylabel="result / reference - 1" if plot.log_x else "result - reference"
        )
    for curve in plot.curves:
        if curve.reference is None:
            main.plot(curve.x, curve.result, "o-", label=curve.label)
            continue
        main.plot(curve.x, curve.reference, color="black", linewidth=0.7)
        main.plot(curve.x, curve.result, ".", markersize=4 if len(curve.x) > 50 else 7, label=curve.label)
        scale = curve.reference if plot.log_x else 1
        figure.axes[1].plot(curve.x, (curve.result - curve.reference) / scale, linewidth=1)
    for axes in figure.axes:
        axes.set(xlabel=plot.x_label, xscale="log" if plot.log_x else "linear")
        if plot.log_x:
            axes.set_xticks(plot.curves[0].x, [f"{x:g}" for x in plot.curves[0].x])
            axes.set_xticks([], minor=True)
    if plot.curves[0].label:
        main.legend(frameon=False, fontsize="small")
    save_figure(figure, path)
