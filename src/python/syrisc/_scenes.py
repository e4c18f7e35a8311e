"""Scenes from files, text and dictionaries."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import BadInputError
from ._library import SAMPLES, ThicknessCallback, call, encode, library
from ._values import spell

Scene = str | os.PathLike[str] | Mapping[str, Mapping[str, Any] | None]
"""A scene file's path, its text, or its sections: {"sphere bead": {"radius": "50 um", ...}, ...}."""

Settings = Mapping[str, Any]
"""Changes to a scene: {"bead.radius": "80 um"}. None removes a key, or as in {"bead": None} a section."""

_TABLES = {"spectrum": "rows of keV and photons", "psf": "an array of rows and columns"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Rays:
    """Rays in a body's own frame, in metres. Only the part from `near` to `far` along each counts."""

    origin: NDArray[np.float64]
    direction: NDArray[np.float64]
    near: NDArray[np.float64]
    far: NDArray[np.float64]


def _as_image(value: object) -> object:
    """Nested lists of plain numbers become an array; anything else stays as it is."""
    if not isinstance(value, list | tuple) or not value:
        return value
    if not all(isinstance(row, list | tuple | np.ndarray) for row in value):
        return value
    if any(isinstance(item, str) for row in value for item in row):
        return value
    try:
        return np.array(value, float)
    except ValueError:
        raise TypeError("expected rows of numbers, all of one length") from None


class LoadedScene:
    """The library's scene, with all that was lent to it. It must outlive its runs."""

    def __init__(self, scene: Scene) -> None:
        self.failures: list[BaseException] = []  # raised in callbacks, which cannot pass them on
        self._lent: list[object] = []
        if isinstance(scene, Mapping):
            text = "".join(f"[{section}]\n" for section, keys in scene.items() if keys is not None)
            self.handle = call(library.syrisc_scene_parse, encode(text))
        elif isinstance(scene, str) and "\n" in scene:
            self.handle = call(library.syrisc_scene_parse, encode(scene))
        else:
            self.handle = call(library.syrisc_scene_read, encode(scene))

    def close(self) -> None:
        library.syrisc_scene_destroy(self.handle)
        self._lent.clear()

    def add_sections(self, sections: Mapping[str, Mapping[str, Any] | None]) -> None:
        for section, keys in sections.items():
            if keys is None:
                continue
            if not isinstance(keys, Mapping):
                raise TypeError(f"[{section}] must be a dictionary of keys, not {type(keys).__name__}")
            for key, value in keys.items():
                self.set(section, key, value)

    def apply(self, settings: Settings) -> None:
        for address, value in settings.items():
            section, _, key = address.rpartition(".")
            if section:
                self.set(section, key, value)
            elif value is None:
                call(library.syrisc_scene_set, self.handle, encode(address), None, b"")
            else:
                raise BadInputError(f"write the setting {address!r} as SECTION.KEY, such as 'bead.radius'")

    def set(self, section: str, key: str, value: object) -> None:
        if key == "function" and callable(value):
            self._lend_function(section.split()[-1], value)
            return
        try:
            value = "" if value is None else _as_image(value)
            if key in _TABLES and isinstance(value, np.ndarray | list) and np.ndim(value) < 2:
                raise TypeError(f"expected a file or {_TABLES[key]}")
            text = (
                self._lend_array(value) if isinstance(value, np.ndarray) and value.ndim > 1 else spell(value)
            )
        except TypeError as error:
            raise TypeError(f"[{section}] {key}: {error}") from None
        call(library.syrisc_scene_set, self.handle, encode(section), encode(key), encode(text))

    def _lend_array(self, array: NDArray[Any]) -> str:
        if array.ndim > 3 or array.dtype.kind not in "biuf":
            raise TypeError(f"expected a real array of two or three axes, not {array.dtype} {array.shape}")
        sample = (
            array.dtype if array.dtype in SAMPLES else np.dtype("u1" if array.dtype.kind == "b" else "f8")
        )
        array = np.ascontiguousarray(array, sample)
        self._lent.append(array)
        name = f"array{len(self._lent)}"
        depth, height, width = (1, *array.shape)[-3:]
        layout = (SAMPLES.index(sample), width, height, depth)
        call(library.syrisc_scene_attach_array, self.handle, encode(name), array.ctypes.data, *layout)
        return f"memory:{name}"

    def _lend_function(self, name: str, function: Callable[[Rays], ArrayLike]) -> None:
        def measure(_user: object, rays: Any, count: int, thickness: Any) -> bool:
            try:
                table = np.ctypeslib.as_array(rays, (count, 8)).copy()
                lengths = function(
                    Rays(origin=table[:, :3], direction=table[:, 3:6], near=table[:, 6], far=table[:, 7])
                )
                if lengths is None:
                    raise TypeError(f"the function of [callback {name}] returned no thickness")
                np.ctypeslib.as_array(thickness, (count,))[:] = lengths
            except BaseException as failure:
                self.failures.append(failure)
                return False
            return True

        self._lent.append(ThicknessCallback(measure))
        call(library.syrisc_scene_attach_callback, self.handle, encode(name), self._lent[-1], None)
