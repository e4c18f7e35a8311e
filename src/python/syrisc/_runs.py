"""Running scenes."""

import ctypes
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

import numpy as np
from numpy.typing import NDArray

from ._axes import VOLUMES, import_xarray, with_axes
from ._contexts import Devices, borrow_context
from ._display import Layout, as_picture
from ._errors import BadInputError, SceneWarning, SyriscError
from ._execution import Execution, Progress
from ._images import Frame, Kind, Moment, borrowed_pixels, copy_frame, kind_index, moment_of
from ._library import Image, call, describe, library
from ._scenes import LoadedScene, Scene, Settings
from ._values import options

if TYPE_CHECKING:
    import xarray
    from typing_extensions import Unpack


def _span(frames: slice | range | str | None) -> str | None:
    if not isinstance(frames, slice | range):
        return frames
    step = "" if frames.step in (None, 1) else f":{frames.step}"
    return f"{frames.start or 0}:{'' if frames.stop is None else frames.stop}{step}"


def _asking_for(quantities: Sequence[str], settings: Settings | None) -> Settings:
    """Only what has a file is planned. The names come last, since a setting may remove [output]."""
    files = {f"output.{name}": f"{name}.npy" for name in quantities if name != "intensity"}
    return {**{key: value for key, value in (settings or {}).items() if key not in files}, **files}


def _warn(run: int, index: int) -> int:
    """Issues the run's warnings from this index on, and returns their count."""
    while (warning := library.syrisc_run_warning(run, index)) is not None:
        warnings.warn(warning.decode(errors="replace"), SceneWarning, stacklevel=5)
        index += 1
    return index


@contextmanager
def _planned(
    scene: Scene,
    settings: Settings | None,
    machine: tuple[Devices, int | None, str | None],
    quantities: Sequence[str] = (),
    **choices: object,
) -> Iterator[tuple[int, list[BaseException]]]:
    """The library's run, and where its callbacks leave their exceptions."""
    with ExitStack() as stack:
        loaded = stack.enter_context(closing(LoadedScene(scene)))
        if isinstance(scene, Mapping):
            loaded.add_sections(scene)
        loaded.apply(settings or {})
        context = stack.enter_context(borrow_context(*machine))
        chosen = options(*(("quantity", name) for name in quantities), **choices)
        try:
            handle = call(library.syrisc_run_create, context, loaded.handle, chosen)
        except SyriscError:
            if loaded.failures:  # planning calls the scene's functions too
                raise loaded.failures[0] from None
            raise
        stack.callback(library.syrisc_run_destroy, handle)
        issued = _warn(handle, 0)
        yield handle, loaded.failures
        _warn(handle, issued)


def _filled_rows(pixels: NDArray[Any]) -> slice:
    """Most of a volume is empty, and pages that are never written cost neither time nor memory."""
    rows = np.flatnonzero((pixels != 0).any(axis=(0, 2)))
    return slice(rows[0], rows[-1] + 1) if rows.size else slice(0)


class _Collector:
    """Gathers the images of one quantity and kind, which arrive distance by distance."""

    def __init__(self, datasets: list[dict[str, Any]], quantity: str, kind: Kind) -> None:
        dataset = next((dataset for dataset in datasets if dataset["quantity"] == quantity), None)
        if dataset is None:
            raise BadInputError(f"the scene gives no {quantity}; name a file for it in [output]")
        self._dataset, self._wanted = dataset, (quantity.encode(), kind_index(kind))
        self._shape = list(dataset["shape"])
        if kind != "projection":
            self._shape[0] = dataset[f"{kind}s"]
            if not self._shape[0]:
                raise BadInputError(f"the scene has no {kind}s; set {kind}s in [scan]")
        self._moments: list[Moment] = []
        self._received = 0
        self._is_volume = quantity in VOLUMES

    def receive(self, image: Image) -> None:
        if (image.quantity, image.kind) != self._wanted:
            return
        pixels = borrowed_pixels(image)
        if not self._received:
            frames = self._shape[0] if self._dataset["is_series"] else 1
            allocate = np.zeros if self._is_volume else np.empty
            self._array = allocate((frames, len(self._dataset["distances"]), *pixels.shape), pixels.dtype)
        distance, frame = divmod(self._received, len(self._array))
        rows = _filled_rows(pixels) if self._is_volume else slice(None)
        self._array[frame, distance, :, rows] = pixels[:, rows]
        if not distance:
            self._moments.append(moment_of(image))
        self._received += 1

    def result(self, as_xarray: bool) -> Any:
        if as_xarray:
            return with_axes(self._array, self._dataset, self._moments)
        return as_picture(self._array.reshape(self._shape), self._dataset)


class _Options(TypedDict, total=False):
    kind: Kind
    frames: slice | range | str | None
    write: bool
    force: bool
    trust: bool
    verify: bool
    progress: Progress | None
    devices: Devices
    queues: int | None
    memory: str | None


@overload
def run(
    scene: Scene,
    settings: Settings | None = ...,
    *,
    quantity: str = ...,
    as_xarray: Literal[False] = ...,
    **options: "Unpack[_Options]",
) -> NDArray[Any]: ...
@overload
def run(
    scene: Scene,
    settings: Settings | None = ...,
    *,
    quantity: str = ...,
    as_xarray: Literal[True],
    **options: "Unpack[_Options]",
) -> "xarray.DataArray": ...
@overload
def run(
    scene: Scene,
    settings: Settings | None = ...,
    *,
    quantity: list[str] | tuple[str, ...],
    as_xarray: bool = ...,
    **options: "Unpack[_Options]",
) -> dict[str, Any]: ...
def run(
    scene: Scene,
    settings: Settings | None = None,
    *,
    quantity: str | Sequence[str] = "intensity",
    as_xarray: bool = False,
    kind: Kind = "projection",
    frames: slice | range | str | None = None,
    write: bool = False,
    force: bool = False,
    trust: bool = False,
    verify: bool = False,
    progress: Progress | None = None,
    devices: Devices = None,
    queues: int | None = None,
    memory: str | None = None,
) -> Any:
    """Computes a scene, as [frame][distance][energy bin][row][column].

    The first axis exists only with a [scan], and the next two only where there are several.

    quantity: "intensity", or another key of [output], such as "thickness" or "field".
        A list of them gives a dictionary of arrays, all from one run.
    as_xarray: whether each array is a DataArray, with coordinates and units.
    kind: which frames of a scan to return.
    frames: the projections to compute, as a slice or as "A:B:S".
    write: whether the files that [output] names are written too.
    force: whether they may replace files that syrisc did not write.
    trust: whether the code of [kernel] sections may run.
    verify: whether a few hard windows are computed again by brute force. The result is then a dictionary,
        which lists them under "verified".
    progress: is told now and then what share is done.
    devices, queues, memory: as for the command.
    """
    if as_xarray:
        import_xarray()  # fails before the work is done
    names = [quantity] if isinstance(quantity, str) else list(quantity)
    if not write:
        settings = _asking_for(names, settings)
    choices = {"frames": _span(frames), "write": write, "force": force, "trust": trust, "verify": verify}
    with _planned(scene, settings, (devices, queues, memory), names, **choices) as (handle, failures):
        datasets = describe(library.syrisc_run_describe, handle)["datasets"]
        collectors = {name: _Collector(datasets, name, kind) for name in names}

        def receive(image: Image) -> None:
            for collector in collectors.values():
                collector.receive(image)

        with Execution[None](handle, receive, progress, failures) as execution:
            list(execution)
        verified = describe(library.syrisc_run_summarize, handle)["verified"] if verify else None
    results = {name: collector.result(as_xarray) for name, collector in collectors.items()}
    if verify:
        return {**results, "verified": verified}
    return results[quantity] if isinstance(quantity, str) else results


def frames(
    scene: Scene,
    settings: Settings | None = None,
    *,
    frames: slice | range | str | None = None,
    write: bool = False,
    force: bool = False,
    trust: bool = False,
    progress: Progress | None = None,
    devices: Devices = None,
    queues: int | None = None,
    memory: str | None = None,
) -> Generator[Frame, None, None]:
    """Computes a scene's frames as they are asked for, a few ahead. Closing the iterator cancels the rest.

    They come by quantity, then by distance, and there as darks, flats and projections.
    The options are those of run.
    """
    choices = {"frames": _span(frames), "write": write, "force": force, "trust": trust}
    with _planned(scene, settings, (devices, queues, memory), (), **choices) as (handle, failures):
        with Execution(handle, copy_frame, progress, failures) as execution:
            yield from execution


def check(
    scene: Scene,
    settings: Settings | None = None,
    *,
    devices: Devices = None,
    queues: int | None = None,
    memory: str | None = None,
) -> dict[str, Any]:
    """What a run would do, as `syrisc check --json` gives it. Computes no image."""
    with _planned(scene, settings, (devices, queues, memory), write=False) as (handle, _):
        report: dict[str, Any] = describe(library.syrisc_run_describe, handle)
        return report


def layout(scene: Scene, settings: Settings | None = None, *, devices: Devices = None) -> Layout:
    """The drawing of `syrisc check --layout`. A notebook shows it, and its `svg` is the text."""
    with _planned(scene, settings, (devices, None, None), write=False) as (handle, _):
        text = call(library.syrisc_run_draw_layout, handle)
        try:
            return Layout(ctypes.string_at(text).decode())
        finally:
            library.syrisc_free(text)
