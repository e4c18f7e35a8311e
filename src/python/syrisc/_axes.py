"""Arrays with their axes and units, for xarray."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._images import Moment

if TYPE_CHECKING:
    import xarray

VOLUMES = ("delta", "beta", "mu", "labels", "dose_volume")


def import_xarray() -> Any:
    try:
        import xarray
    except ImportError as error:
        raise ImportError("as_xarray needs the package xarray; install it, or syrisc[xarray]") from error
    return xarray


def with_axes(array: NDArray[Any], dataset: dict[str, Any], moments: Sequence[Moment]) -> "xarray.DataArray":
    """`array` is [frame][distance][layer][row][column]. Leaves out the axes that the dataset lacks."""
    is_volume = dataset["quantity"] in VOLUMES
    axes = ("y", "distance", "layer", "z", "x") if is_volume else ("frame", "distance", "layer", "y", "x")
    coordinates: dict[str, Any] = {}

    def add(name: str, axis: str, values: Any, unit: str | None = None) -> None:
        numbers = np.array(values, float)
        if numbers.size and np.isfinite(numbers).any():
            coordinates[name] = (axis, numbers, {"units": unit} if unit else {})

    width, height = np.array(dataset["pixel_size"], float)
    for axis, count in zip(axes, array.shape, strict=True):
        if axis in ("x", "y", "z"):
            add(axis, axis, (np.arange(count) + 0.5 - count / 2) * (height if axis == "y" else width), "m")
    add("distance", "distance", dataset["distances"], "m")
    attributes = {name: dataset[name] for name in ("sweep", "scene") if dataset.get(name)}
    if "materials" in dataset and is_volume:
        attributes["materials"] = ["vacuum", *dataset["materials"]]
    elif "materials" in dataset:
        if len(dataset["materials"]) == array.shape[2]:
            coordinates["material"] = ("layer", dataset["materials"])
    elif len(dataset["energies"]) == array.shape[2]:
        add("energy", "layer", dataset["energies"], "keV")
    has_frames = dataset["is_series"] or len(array) > 1
    if has_frames and not is_volume:
        coordinates["frame"] = [moment.number for moment in moments]
        add("angle", "frame", [moment.angle for moment in moments], "rad")
        add("time", "frame", [moment.time for moment in moments], "s")
        add("value", "frame", [moment.value for moment in moments])
        for index, name in enumerate("xyz"):
            add(f"position_{name}", "frame", [moment.position[index] for moment in moments], "m")
    labelled: xarray.DataArray = import_xarray().DataArray(
        array, coordinates, axes, dataset["quantity"], {"units": dataset["unit"] or "1", **attributes}
    )
    optional = axes[1 if has_frames else 0 : 3]
    return labelled.squeeze([axis for axis in optional if labelled.sizes[axis] == 1])
