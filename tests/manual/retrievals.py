"""Retrieves the strong phase object in three ways, and draws them beside its truth."""

from pathlib import Path

import numpy as np
from contrasts import syrisc
from matplotlib.figure import Figure

EXAMPLE = "strong_phase"
METHODS = {"paganin": "Paganin", "ctf": "CTF", "iterative": "Iterative"}


def draw(folder: Path, name: str) -> Figure:
    truth = 1e6 * np.load(folder / "thickness.npy")
    results = {"Truth": truth}
    for method, title in METHODS.items():
        syrisc(folder, "retrieve", method, f"{name}.tif", "--quantity=thickness", "-o", f"{method}.npy")
        found = 1e6 * np.load(folder / f"{method}.npy").reshape(-1, *truth.shape)[0]
        results[f"{title}, off by {100 * np.linalg.norm(found - truth) / np.linalg.norm(truth):.2g} %"] = (
            found
        )
    figure = Figure(figsize=(9, 4), layout="constrained")
    row = truth.max(1).argmax()
    columns = figure.subplots(2, 4, height_ratios=(1.6, 1), sharey="row").T
    for (picture, profile), (title, found) in zip(columns, results.items(), strict=True):
        picture.imshow(found, cmap="gray", vmin=-0.15 * truth.max(), vmax=truth.max())
        picture.set(xticks=[], yticks=[])
        picture.set_title(title, fontsize="medium")
        profile.plot(truth[row], color="black", linewidth=0.8)
        profile.plot(found[row], ".", markersize=3)
        profile.set(xlabel=f"pixel of row {row}")
    columns[0, 1].set(ylabel="thickness, um")
    return figure
