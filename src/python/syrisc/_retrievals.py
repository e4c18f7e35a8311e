"""From recorded intensities back to the sample."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._contexts import Devices, borrow_context
from ._fits import Images, _file
from ._library import call, encode, library
from ._values import options, with_unit

_IMAGES = ("flats", "darks", "support")
_UNITS = {"energy": "keV"} | dict.fromkeys(
    (
        "distance",
        "source_distance",
        "pixel_size",
        "blur",
        "period",
        "mask_distance",
        "positions",
        "flat_positions",
    ),
    "m",
)


def retrieve(method: str, images: Images, *, devices: Devices = None, **flags: Any) -> NDArray[np.float32]:
    """What `syrisc retrieve METHOD` writes, for a file or for an array of one or more images.

        retrieve("iterative", holograms, energy=20, distance=[0.1, 0.3], pixel_size=1e-6, material="pmma")

    The flags are those of the command, with _ for -. Plain numbers are metres and keV, and `flats`, `darks`
    and `support` may be arrays.
    """
    with tempfile.TemporaryDirectory(prefix="syrisc") as folder, borrow_context(devices) as context:
        for name, value in flags.items():
            if name in _IMAGES:
                flags[name] = _file(value, name, folder)
            elif name in _UNITS:
                flags[name] = with_unit(value, _UNITS[name])
        result = Path(folder) / "result.npy"
        chosen = options(("output", result), input=_file(images, "images", folder), **flags)
        library.syrisc_free(call(library.syrisc_retrieve, context, encode(method), chosen))
        pixels: NDArray[np.float32] = np.load(result)
    return pixels
