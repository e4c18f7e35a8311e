"""A scene's image as a function of its maps and volumes, with its gradient."""

import ctypes
import math
import signal
import threading
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._contexts import Devices
from ._errors import BadInputError, SceneWarning, SyriscError
from ._library import ProgressCallback, call, describe, library
from ._runs import _span
from ._scenes import LoadedScene, Scene, Settings
from ._values import options

Array = NDArray[np.floating[Any]]


@contextmanager
def _deferring_interrupts(failures: list[BaseException]) -> Iterator[None]:
    """Ctrl-C would be lost in a callback. It is noted instead, and the callback then cancels the call."""
    is_ours = threading.current_thread() is threading.main_thread()
    is_ours = is_ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours:
        signal.signal(signal.SIGINT, lambda *_: failures.append(KeyboardInterrupt()))
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


class _Device:
    """A context, which lasts as long as any array lies in its pinned memory."""

    SIZES = range(1 << 20, (1 << 28) + 1)
    MOST_BLOCKS = 6

    def __init__(self, devices: Devices, memory: str | None) -> None:
        self.context = call(library.syrisc_context_create, options(devices=devices, memory=memory))
        weakref.finalize(self, library.syrisc_context_destroy, self.context).atexit = False
        self._idle: dict[int, list[int]] = {}
        self._blocks = 0

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """A result's memory is used again once nothing refers to it."""
        size = math.prod(shape) * dtype.itemsize
        idle = self._idle.setdefault(size, [])
        if not idle and size in self.SIZES and self._blocks < self.MOST_BLOCKS:
            self._blocks += 1
            with suppress(SyriscError):
                idle.append(call(library.syrisc_context_pin, self.context, size))
        if not idle:
            return np.empty(shape, dtype)
        address = idle.pop()
        block = (ctypes.c_char * size).from_address(address)
        weakref.finalize(block, self._give_back, size, address)
        return np.ndarray(shape, dtype, memoryview(block))

    def _give_back(self, size: int, address: int) -> None:
        self._idle[size].append(address)

    def release(self) -> None:
        library.syrisc_context_release_idle(self.context)


class Model:
    """The noiseless projections of a scene, as a function of some of its [map] and [volume] bodies.

        model = syrisc.Model("sample.ini", variables=["m"])
        image = model(m=heights)
        gradient = model.gradient(weights, m=heights)["m"]

    A variable holds what its body's file would, and keeps its last values where a call gives none.

    settings: changes to the scene, as for run.
    frames: the projections to compute, as slice(A, B) or "A:B".
    replan: whether it plans again when the values become much greater or steeper than those it planned for.
    trust, devices, memory: as for run. It works on the first of the devices.
    """

    shape: tuple[int, ...]
    """Of the image, whose axes are those of run."""
    dtype: np.dtype[Any]
    """float32, or float64 with precision = double."""
    variables: dict[str, tuple[int, ...]]
    """The shape of each."""

    def __init__(
        self,
        scene: Scene,
        variables: str | Sequence[str],
        settings: Settings | None = None,
        *,
        frames: slice | str | None = None,
        replan: bool = True,
        trust: bool = False,
        devices: Devices = None,
        memory: str | None = None,
    ) -> None:
        names = [variables] if isinstance(variables, str) else list(variables)
        chosen = options(
            *(("variable", name) for name in names), frames=_span(frames), replan=replan, trust=trust
        )
        with ExitStack() as stack:
            loaded = stack.enter_context(closing(LoadedScene(scene)))
            if isinstance(scene, Mapping):
                loaded.add_sections(scene)
            loaded.apply(settings or {})
            self._device = _Device(devices, memory)
            stack.callback(self._device.release)
            failures = self._failures = loaded.failures
            try:
                self._handle = call(library.syrisc_model_create, self._device.context, loaded.handle, chosen)
            except SyriscError:
                if failures:  # planning calls the scene's functions too
                    raise failures[0] from None
                raise
            stack.callback(library.syrisc_model_destroy, self._handle)
            self._close = weakref.finalize(self, stack.pop_all().close)
        self._callback = ProgressCallback(lambda *_: not failures)
        library.syrisc_model_on_progress(self._handle, self._callback, None)
        self._lock, self._warned = threading.RLock(), 0
        description = self.describe()
        self.shape, self.dtype = tuple(description["shape"]), np.dtype(description["sample"])
        self.variables = {item["name"]: tuple(item["shape"]) for item in description["variables"]}
        self._warn(3)

    def __call__(self, /, **values: ArrayLike) -> Array:
        """The image."""
        with self._given(values):
            image: Array = self._device.empty(self.shape, self.dtype)
            call(library.syrisc_model_image, self._handle, image.ctypes.data)
        return image

    def gradient(self, weights: ArrayLike, /, **values: ArrayLike) -> dict[str, Array]:
        """The gradient of sum(weights * image) by each variable."""
        given = self._array(weights, self.shape, "the weights")
        with self._given(values):
            gradients: dict[str, Array] = {
                name: self._device.empty(shape, self.dtype) for name, shape in self.variables.items()
            }
            places = (ctypes.c_void_p * len(gradients))(*(array.ctypes.data for array in gradients.values()))
            call(library.syrisc_model_gradient, self._handle, given.ctypes.data, places)
        return gradients

    def plan(self, /, **values: ArrayLike) -> None:
        """Chooses the sampling, the energies and the slices again, for these values."""
        with self._given(values):
            call(library.syrisc_model_plan, self._handle)

    @property
    def values(self) -> dict[str, Array]:
        """Copies of the present values, which at first are the scene's."""
        with self._given({}):
            values: dict[str, Array] = {
                name: self._device.empty(shape, self.dtype) for name, shape in self.variables.items()
            }
            for index, array in enumerate(values.values()):
                call(library.syrisc_model_get, self._handle, index, array.ctypes.data)
        return values

    def describe(self) -> dict[str, Any]:
        """The shapes, the pass of each distance, how many plans were made, and the device's peak memory."""
        with self._lock:
            self._check_open()
            description: dict[str, Any] = describe(library.syrisc_model_describe, self._handle)
        return description

    def close(self) -> None:
        """Gives the device's memory back, without waiting for the garbage collector."""
        with self._lock:
            self._close()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError(
            "a Model lives on its device, and cannot be copied or pickled; make another from its scene"
        )

    def _check_open(self) -> None:
        if not self._close.alive:
            raise BadInputError("the model has been closed")

    def _array(self, values: ArrayLike, shape: tuple[int, ...], what: str) -> Array:
        array = np.asarray(values)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{what} must be real numbers, not {array.dtype}")
        if array.shape != shape:
            raise BadInputError(f"{what} must have the shape {shape}, not {array.shape}")
        return np.ascontiguousarray(array, self.dtype)

    def _warn(self, level: int) -> None:
        while (warning := library.syrisc_model_warning(self._handle, self._warned)) is not None:
            self._warned += 1
            warnings.warn(warning.decode(errors="replace"), SceneWarning, stacklevel=level)

    @contextmanager
    def _given(self, values: Mapping[str, ArrayLike]) -> Iterator[None]:
        for name in values.keys() - self.variables.keys():
            raise BadInputError(f"{name} is no variable of the model, which has {', '.join(self.variables)}")
        arrays = {
            name: self._array(values[name], self.variables[name], f"the values of {name}") for name in values
        }
        with self._lock:
            self._check_open()
            self._failures.clear()
            try:
                with _deferring_interrupts(self._failures):
                    for name, array in arrays.items():
                        index = list(self.variables).index(name)
                        call(library.syrisc_model_set, self._handle, index, array.ctypes.data)
                    yield
            except SyriscError:
                if not self._failures:
                    raise
            if self._failures:
                raise self._failures[0]
            self._warn(5)
