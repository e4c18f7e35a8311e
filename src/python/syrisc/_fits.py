"""Matching a scene to a measurement."""

import os
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._contexts import Devices, borrow_context
from ._errors import BadInputError, SceneWarning
from ._library import FitCallback, describe, encode, library
from ._scenes import LoadedScene, Scene, Settings
from ._values import options, spell
from ._waiting import wait_for

Images = str | os.PathLike[str] | ArrayLike
Bounds = tuple[str | float | None, str | float | None]


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """In metres, keV, radians, seconds and their like. A key with several components has lists."""

    value: Any
    error: Any
    """One standard deviation, or None where the data leave the value open."""
    unit: str
    at_bound: Any


@dataclass(frozen=True, kw_only=True)
class Fit:
    """What `syrisc fit --json` reports."""

    converged: bool
    failure: str | None
    values: dict[str, Estimate]
    scale: Estimate | None
    offset: Estimate | None
    indistinguishable: list[list[str]]
    rms: float
    chi_squared: float | None
    pixels: int
    evaluations: int
    files: list[str]
    scene: str
    """The text of the fitted scene. Its paths start where those of the given scene do."""


def _span(span: slice) -> str:
    parts = ["" if part is None else str(part) for part in (span.start, span.stop, span.step)]
    return ":".join(parts).removesuffix(":")


def _keys(vary: str | Iterable[str] | Mapping[str, Bounds | None]) -> list[str]:
    if not isinstance(vary, Mapping):
        return [vary] if isinstance(vary, str) else list(vary)
    return [
        key if bounds is None else f"{key}={':'.join('' if end is None else spell(end) for end in bounds)}"
        for key, bounds in vary.items()
    ]


def _file(images: Images | None, name: str, folder: str) -> str | os.PathLike[str] | None:
    if images is None or isinstance(images, str | os.PathLike):
        return images
    array: Any = np.ma.asarray(images)
    if array.dtype.kind not in "biuf" or not array.ndim:
        raise BadInputError(f"{name} must be a path or an array of real numbers")
    pixels = np.atleast_2d(np.ma.filled(array.astype("f4"), np.nan))
    path = Path(folder) / f"{name}.npy"
    np.save(path, pixels.reshape(-1, *pixels.shape[-2:]))
    return path


def fit(
    scene: Scene,
    measured: Images,
    vary: str | Iterable[str] | Mapping[str, Bounds | None] = (),
    settings: Settings | None = None,
    *,
    scale: bool = False,
    offset: bool = False,
    frames: slice | str | None = None,
    crop: tuple[slice, slice] | None = None,
    mask: Images | None = None,
    flats: Images | None = None,
    darks: Images | None = None,
    monitor: bool = True,
    noise: Literal["scene", "even", "photons"] = "scene",
    evaluations: int | None = None,
    output: str | os.PathLike[str] | None = None,
    picture: str | os.PathLike[str] | None = None,
    force: bool = False,
    trust: bool = False,
    progress: Callable[[int, float], object] | None = None,
    devices: Devices = None,
    queues: int | None = None,
    memory: str | None = None,
) -> Fit:
    """Finds the values of the keys in `vary` with which the scene matches a file or an array best.

        fit("bead.ini", image, {"bead.radius": ("20 um", "40 um"), "detector.blur": None})

    `crop` is rows and columns, as in `numpy.s_[10:50, :200]`. `progress` gets the number of evaluations and
    the RMS difference so far, on another thread. A fit that has not converged warns, and says so in its
    result. Files are written only where `output` and `picture` name them.
    """
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="syrisc"))
        loaded = stack.enter_context(closing(LoadedScene(scene)))
        if isinstance(scene, Mapping):
            loaded.add_sections(scene)
        loaded.apply(settings or {})
        chosen = options(
            *(("vary", key) for key in _keys(vary)),
            scale=scale,
            offset=offset,
            frames=_span(frames) if isinstance(frames, slice) else frames,
            crop=crop and f"{_span(crop[1])},{_span(crop[0])}",
            mask=_file(mask, "mask", folder),
            flats=_file(flats, "flats", folder),
            darks=_file(darks, "darks", folder),
            monitor=monitor,
            noise=noise,
            evaluations=evaluations,
            output=output,
            picture=picture,
            force=force,
            trust=trust,
        )
        path = encode(_file(measured, "measured", folder) or "")
        context = stack.enter_context(borrow_context(devices, queues, memory))

        def search(hear: Callable[..., bool]) -> Any:
            return describe(
                library.syrisc_fit, context, loaded.handle, path, chosen, FitCallback(hear), None, None
            )

        report = wait_for(search, progress, loaded.failures)
    for warning in report.pop("warnings"):
        warnings.warn(warning, SceneWarning, stacklevel=2)
    if report["failure"]:
        warnings.warn(f"the fit has not converged: {report['failure']}", SceneWarning, stacklevel=2)
    report["values"] = {key: Estimate(**estimate) for key, estimate in report["values"].items()}
    for name in "scale", "offset":
        report[name] = report[name] and Estimate(**report[name])
    return Fit(**report)
