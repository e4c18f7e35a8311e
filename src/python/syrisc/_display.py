"""What a notebook shows."""

import ctypes
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._axes import VOLUMES
from ._library import call, encode, library


@dataclass(frozen=True, repr=False)
class Layout:
    """A drawing of a scene's set-up, which a notebook shows."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg


class Scale(NamedTuple):
    pixel_size: float
    magnification: float
    unit: str


class Picture(np.ndarray[Any, np.dtype[Any]]):
    """An array that a notebook shows with its scale bar. Its frames and crops are pictures too, and what is
    computed from it is a plain array."""

    _scale: Scale | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array.view(np.ndarray) if array.ndim else array[()]

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        if not isinstance(part, Picture):
            return part
        steps = index if isinstance(index, tuple) else (index,)
        is_crop = all(isinstance(step, int | np.integer | slice | type(...)) for step in steps)
        if not is_crop or part.strides[-2:] != self.strides[-2:]:
            return part.view(np.ndarray)
        part._scale = self._scale
        return part

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.view(np.ndarray).__reduce_ex__(protocol)

    def _repr_png_(self) -> bytes | None:
        """Of a stack, the first image."""
        if self._scale is None or self.ndim < 2 or not self.size:
            return None
        first = self.view(np.ndarray)[(0,) * (self.ndim - 2)]
        pixels = np.ascontiguousarray(abs(first) if np.iscomplexobj(first) else first, np.float32)
        size, magnification, unit = self._scale
        count = ctypes.c_size_t()
        scale = (size, magnification, encode(unit))
        png = call(library.syrisc_draw_image, pixels.ctypes.data, *pixels.shape[::-1], *scale, count)
        try:
            return ctypes.string_at(png, count.value)
        finally:
            library.syrisc_free(png)


def as_picture(array: NDArray[Any], dataset: dict[str, Any]) -> NDArray[Any]:
    distances, source = dataset["distances"], dataset["source_distance"]
    magnification = 1.0
    if source and distances and dataset["quantity"] not in VOLUMES:
        magnification = math.nan if len(distances) > 1 or distances[0] is None else 1 + distances[0] / source
    picture = array.view(Picture)
    picture._scale = Scale(dataset["pixel_size"][0] or math.nan, magnification, dataset["unit"] or "")
    return picture
