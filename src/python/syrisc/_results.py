"""Reading stored images and scans."""

import os
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from ._axes import with_axes
from ._display import as_picture
from ._errors import BadInputError
from ._images import Kind, Moment, kind_index, moment_of
from ._library import call, describe, encode, library

if TYPE_CHECKING:
    import xarray

Pixels = NDArray[np.float32]


class _Frames:
    """Those of one kind in an open result."""

    def __init__(self, reader: int, kind: Kind) -> None:
        self._reader, self._kind = reader, kind_index(kind)
        self.kind = kind
        self.moments: list[Moment] = []
        for index in range(library.syrisc_reader_count(reader, self._kind)):
            image = call(library.syrisc_reader_describe, reader, self._kind, index).contents
            self.shape = (image.layers, image.height, image.width)
            self.moments.append(moment_of(image))
        self._values = np.array([moment.value for moment in self.moments])
        self._times = np.array([moment.time for moment in self.moments])
        self._chosen: list[int] = []
        self._mean: Any = None

    def read(self, indices: range) -> Pixels:
        pixels = np.empty((len(indices), *self.shape), np.float32)
        for index, frame in zip(indices, pixels, strict=True):
            call(library.syrisc_reader_read, self._reader, self._kind, index, frame.ctypes.data)
        return pixels

    def mean_for(self, projection: Moment, is_simulated: bool) -> Any:
        """Of the flats or darks with the projection's swept value or grating step.

        Flats that replay a motion lie within the scan's time, and there the nearest ones count.
        """
        fits = np.isnan(self._values) | np.isclose(self._values, projection.value, rtol=1e-12, atol=0)
        if not fits.any():
            raise BadInputError(f"no {self.kind} has the value of projection {projection.number}")
        if is_simulated and self.kind == "flat" and self._times.min() >= 0:
            gaps = np.abs(self._times - projection.time)
            fits &= gaps == gaps[fits].min()
        chosen = [int(index) for index in np.flatnonzero(fits)]
        if chosen != self._chosen:
            total = sum(self.read(range(index, index + 1))[0].astype(float) for index in chosen)
            self._chosen, self._mean = chosen, total / len(chosen)
        return self._mean


def _correct(pixels: Pixels, moments: list[Moment], reader: int, dataset: dict[str, Any]) -> None:
    flats, darks = _Frames(reader, "flat"), _Frames(reader, "dark")
    if dataset["quantity"] not in ("intensity", "mean"):
        raise BadInputError(f"only intensities can be corrected for flats, not {dataset['quantity']}")
    if not flats.moments and dataset["empty_beam"] is None:
        raise BadInputError("the result has no flats to correct for; set flats in [scan]")
    is_simulated = dataset["scene"] is not None
    for frame, moment in zip(pixels, moments, strict=True):
        dark = darks.mean_for(moment, is_simulated) if darks.moments else 0
        beam = (flats.mean_for(moment, is_simulated) if flats.moments else dataset["empty_beam"]) - dark
        frame[:] = (frame - dark) / np.where(beam > 0, beam, np.nan)


@overload
def read(
    path: str | os.PathLike[str], kind: Kind = ..., *, correct: bool = ..., as_xarray: Literal[False] = ...
) -> Pixels: ...
@overload
def read(
    path: str | os.PathLike[str], kind: Kind = ..., *, correct: bool = ..., as_xarray: Literal[True]
) -> "xarray.DataArray": ...
def read(
    path: str | os.PathLike[str], kind: Kind = "projection", *, correct: bool = False, as_xarray: bool = False
) -> Any:
    """A stored image or scan, as [frame][layer][row][column] without the first two axes where they are 1.

    The layers are the distances, the energy bins within each, and the two parts of a complex field.

    correct: whether to give (frame - dark) / (flat - dark), which is NaN where the flats saw no beam.
    as_xarray: whether to give a DataArray with the axes that run gives, and their coordinates.
    """
    reader = call(library.syrisc_reader_open, encode(path))
    try:
        frames = _Frames(reader, kind)
        if not frames.moments:
            raise BadInputError(f"{os.fspath(path)} holds no {kind}s")
        dataset = describe(library.syrisc_reader_summarize, reader)
        pixels = frames.read(range(len(frames.moments)))
        if correct:
            _correct(pixels, frames.moments, reader, dataset)
            dataset["unit"] = ""
    finally:
        library.syrisc_reader_destroy(reader)
    if not as_xarray:
        return as_picture(pixels.squeeze(tuple(axis for axis in (0, 1) if pixels.shape[axis] == 1)), dataset)
    distances = max(len(dataset["distances"]), 1)
    parts = pixels.reshape(len(pixels), distances, dataset["layers"], -1, *pixels.shape[2:])
    array = parts[:, :, :, 0] if parts.shape[3] == 1 else parts[:, :, :, 0] + 1j * parts[:, :, :, 1]
    return with_axes(array, dataset, frames.moments)
