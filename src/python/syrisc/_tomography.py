"""From a scan to its slices."""

import ctypes
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._contexts import Devices, borrow_context
from ._errors import BadInputError
from ._execution import Progress
from ._fits import Images, _file
from ._library import ProgressCallback, call, describe, library
from ._runs import _asking_for, _planned, _span
from ._scenes import Scene, Settings
from ._values import options, with_unit
from ._waiting import wait_for


@dataclass(frozen=True, eq=False, kw_only=True)
class Geometry:
    """A scan as ASTRA describes it, in metres. ASTRA's x, y and z are the stage's x, z and y.

    Its volumes are then ordered like syrisc's, and it takes the projections as `frames.swapaxes(0, 1)`.
    """

    beam: str
    """Either "parallel" or "cone"."""
    vectors: NDArray[np.float64]
    """For each projection: the rays' direction or the source, the detector's centre, and the steps from one
    column and one row to the next."""
    pixels: tuple[int, int]
    """Width and height."""
    shape: tuple[int, int, int]
    """Of the true volume, as y, z, x."""
    voxel_size: tuple[float, float]
    """Across the axis, and along it."""
    height: float
    """The y of the volume's middle."""

    @property
    def projection(self) -> dict[str, Any]:
        """What astra.create_proj_geom gives."""
        return {
            "type": "cone_vec" if self.beam == "cone" else "parallel3d_vec",
            "DetectorColCount": self.pixels[0],
            "DetectorRowCount": self.pixels[1],
            "Vectors": self.vectors,
        }

    @property
    def volume(self) -> dict[str, Any]:
        """What astra.create_vol_geom gives."""
        flat, half = self.slice_volume, self.shape[0] * self.voxel_size[1] / 2
        window = {**flat["option"], "WindowMinZ": self.height - half, "WindowMaxZ": self.height + half}
        return {**flat, "GridSliceCount": self.shape[0], "option": window}

    @property
    def slice_projection(self) -> dict[str, Any]:
        """For one row in ASTRA's two dimensions, whose y falls with the row. In a cone, the central row."""
        if np.abs(self.vectors[:, [8, 9, 10]]).max() > 1e-9 * np.abs(self.vectors[:, 6:]).max():
            raise BadInputError("the rows of this scan do not lie in its slices; use projection and volume")
        return {
            "type": "fanflat_vec" if self.beam == "cone" else "parallel_vec",
            "DetectorCount": self.pixels[0],
            "Vectors": self.vectors[:, [0, 1, 3, 4, 6, 7]] * np.tile([1, -1], 3),
        }

    @property
    def slice_volume(self) -> dict[str, Any]:
        """One slice, as z, x."""
        z, x = (count * self.voxel_size[0] / 2 for count in self.shape[1:])
        window = {"WindowMinX": -x, "WindowMaxX": x, "WindowMinY": -z, "WindowMaxY": z}
        return {"GridRowCount": self.shape[1], "GridColCount": self.shape[2], "option": window}


def geometry(
    scene: Scene, settings: Settings | None = None, *, frames: slice | range | str | None = None
) -> Geometry:
    """Where the source and the detector stand in each projection of a scene. Computes no image."""
    settings = _asking_for(["delta"], settings)
    with _planned(scene, settings, (None, None, None), ["delta"], frames=_span(frames), write=False) as (
        run,
        _,
    ):
        found = describe(library.syrisc_run_geometry, run)
        datasets = describe(library.syrisc_run_describe, run)["datasets"]
    return Geometry(
        beam=found["beam"],
        vectors=np.array(found["vectors"], float),
        pixels=tuple(found["pixels"]),
        shape=next(tuple(dataset["shape"]) for dataset in datasets if dataset["quantity"] == "delta"),
        voxel_size=tuple(found["voxel_size"]),
        height=found["height"],
    )


class Slices(np.ndarray[Any, np.dtype[np.float32]]):
    """An array of slices, with the command's report."""

    report = ""


def _reconstruct(context: int, chosen: object, hear: Callable[..., bool]) -> str:
    callback = ProgressCallback(hear)
    library.syrisc_context_on_progress(context, callback, None)
    try:
        text = call(library.syrisc_reconstruct, context, chosen)
    finally:
        library.syrisc_context_on_progress(context, ProgressCallback(), None)
    report = ctypes.string_at(text).decode(errors="replace")
    library.syrisc_free(text)
    return report


def reconstruct(
    scan: Images,
    *,
    flats: Images | None = None,
    darks: Images | None = None,
    slices: slice | int | None = None,
    truth: str | os.PathLike[str] | bool | None = None,
    progress: Progress | None = None,
    devices: Devices = None,
    memory: str | None = None,
    **flags: object,
) -> Slices:
    """The attenuation in 1/m, as [y][z][x], by filtered back-projection. Its `report` is the command's.

    scan, flats, darks: files, or arrays of [frame][row][column].
    truth: the file of the scene to compare with in place of the scan's own, or False for none.
    progress: is told now and then what share is done.
    flags: the others of `syrisc reconstruct`, such as paganin=True, range=np.pi or pixel_size="1.2 um".
    """
    units = {"range": "rad", "energy": "keV", "pixel_size": "m", "distance": "m", "source_distance": "m"}
    flags = {name: with_unit(value, units[name]) if name in units else value for name, value in flags.items()}
    with tempfile.TemporaryDirectory() as scratch, borrow_context(devices, None, memory) as context:
        given = {"input": scan, "flats": flats, "darks": darks}
        files = {name: _file(images, name, scratch) for name, images in given.items()}
        chosen = options(
            *files.items(),
            *flags.items(),
            output=Path(scratch, "slices.npy"),
            slices=_span(slices) if isinstance(slices, slice) else slices,
            truth=None if truth is True else truth,
        )
        report = wait_for(lambda hear: _reconstruct(context, chosen, hear), progress, [])
        result: Slices = np.load(Path(scratch, "slices.npy")).view(Slices)
    result.report = "".join(line for line in report.splitlines(keepends=True) if not line.startswith("wrote"))
    return result
