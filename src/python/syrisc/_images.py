import ctypes
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import BadInputError
from ._library import SAMPLES, Image

Kind = Literal["projection", "flat", "dark"]
KINDS: tuple[Kind, ...] = ("projection", "flat", "dark")


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame:
    """One image, with the state of the scan at the middle of its exposure."""

    pixels: NDArray[Any]
    """[row][column], or [layer][row][column] with several energy bins, energies or materials."""
    quantity: str
    kind: Kind
    number: int
    """Counted within its kind."""
    distance_index: int
    """Into the detector's distances."""
    angle: float
    time: float
    position: tuple[float, ...]
    value: float
    """Of the swept key or the stepped grating; NaN in other scans."""


class Moment(NamedTuple):
    """A frame's place in its scan."""

    number: int
    angle: float
    time: float
    position: tuple[float, ...]
    value: float


def moment_of(image: Image) -> Moment:
    return Moment(image.frame, image.angle, image.time, tuple(image.position), image.value)


def kind_index(kind: Kind) -> int:
    if kind not in KINDS:
        raise BadInputError(f"kind is one of {', '.join(KINDS)}, not {kind!r}")
    return KINDS.index(kind)


def borrowed_pixels(image: Image) -> NDArray[Any]:
    """[layer][row][column], in the library's memory, which lasts only until the callback returns."""
    sample = SAMPLES[image.sample]
    shape = (image.layers, image.height, image.width)
    strides = (image.layer_stride * sample.itemsize, image.row_stride * sample.itemsize, sample.itemsize)
    size = sample.itemsize + sum((count - 1) * stride for count, stride in zip(shape, strides, strict=True))
    memory = memoryview((ctypes.c_char * size).from_address(image.pixels))
    return np.ndarray(shape, sample, memory, strides=strides)


def copy_frame(image: Image) -> Frame:
    pixels = borrowed_pixels(image).copy()
    return Frame(
        pixels=pixels if image.layers > 1 else pixels[0],
        quantity=image.quantity.decode(),
        kind=KINDS[image.kind],
        distance_index=image.distance_index,
        **moment_of(image)._asdict(),
    )
