"""What needs no scene."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._contexts import Devices, borrow_context
from ._errors import BadInputError
from ._library import SAMPLES, call, describe, encode, library
from ._values import options, with_unit


def devices() -> list[dict[str, Any]]:
    """The OpenCL devices, as `syrisc devices --json` lists them."""
    found: list[dict[str, Any]] = describe(library.syrisc_devices_describe)["devices"]
    return found


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """Optical constants, n = 1 - delta + i beta, with one item for each energy."""

    name: str
    origin: str
    energy: NDArray[np.float64]
    delta: NDArray[np.float64]
    beta: NDArray[np.float64]
    attenuation: NDArray[np.float64]
    """Of intensity, per metre."""


def material(
    name: str | os.PathLike[str],
    energy: ArrayLike | None = None,
    *,
    density: str | None = None,
    attenuation: str | None = None,
) -> Material:
    """A stock material, an element, a formula with a density such as "2.2 g/cm3", or a material file.

    Without an energy, the result spans the material's range. `attenuation` is "total" or "photo".
    """
    chosen = options(energy=with_unit(energy, "keV"), density=density, attenuation=attenuation)
    table = describe(library.syrisc_material_describe, encode(name), chosen)
    return Material(
        name=table["name"],
        origin=table["origin"],
        energy=np.array(table["energy_keV"], float),
        delta=np.array(table["delta"], float),
        beta=np.array(table["beta"], float),
        attenuation=np.array(table["attenuation_per_m"], float),
    )


def propagate(
    field: ArrayLike,
    energy: float | str,
    distance: float | str,
    pixel_size: float | tuple[float, float] | str,
    *,
    boundary: str | None = None,
    propagator: str | None = None,
    devices: Devices = None,
) -> NDArray[np.complexfloating[Any, Any]]:
    """A new array with the wave `field`, [row][column], after `distance` of free space.

    A pair of pixel sizes is x, y. The work is done in single precision for float32 and complex64 fields, and
    otherwise in double. `boundary` and `propagator` are as in [simulation].
    """
    given = np.asarray(field)
    if given.ndim != 2:
        raise BadInputError(f"the field must have two axes, not the shape {given.shape}")
    result = np.array(given, "c8" if given.dtype.char in "fF" else "c16", order="C")
    chosen = options(
        energy=with_unit(energy, "keV"),
        distance=with_unit(distance, "m"),
        pixel_size=with_unit(pixel_size, "m"),
        boundary=boundary,
        propagator=propagator,
    )
    height, width = result.shape
    with borrow_context(devices) as context:
        sample = SAMPLES.index(result.dtype)
        call(library.syrisc_propagate, context, result.ctypes.data, sample, width, height, chosen)
    return result
