"""Whether a feature will be seen, and at what dose."""

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

from ._contexts import Devices, borrow_context
from ._errors import SceneWarning
from ._execution import Progress
from ._library import ProgressCallback, describe, library
from ._scenes import LoadedScene, Scene, Settings
from ._values import options, spell, with_unit
from ._waiting import wait_for


def assess(
    scene: Scene,
    feature: str,
    settings: Settings | None = None,
    *,
    over: Mapping[str, Any] | None = None,
    dose: float | str | None = None,
    plot: str | os.PathLike[str] | None = None,
    force: bool = False,
    trust: bool = False,
    progress: Progress | None = None,
    devices: Devices = None,
    queues: int | None = None,
    memory: str | None = None,
) -> dict[str, Any]:
    """The report of `syrisc assess --json`, with its `points` and the `best` of them.

        assess("breast.ini", "lesion", over={"source.energy": (range(20, 41, 4), "keV")}, dose="2 mGy")

    over: each key's values, with their unit as in a scene. Several keys give a grid.
    dose: the sample's mean dose over the scan, which then sets the exposure. A plain number is in gray.
    plot: a .png or .svg file for the grid, or for the detector's curves where there is none.
    progress: is told now and then, on another thread, what share is done.
    """
    axes = [("over", f"{key}={spell(values)}") for key, values in (over or {}).items()]
    chosen = options(*axes, feature=feature, dose=with_unit(dose, "Gy"), plot=plot, force=force, trust=trust)
    with closing(LoadedScene(scene)) as loaded, borrow_context(devices, queues, memory) as context:
        if isinstance(scene, Mapping):
            loaded.add_sections(scene)
        loaded.apply(settings or {})

        def work(hear: Callable[..., bool]) -> Any:
            return describe(
                library.syrisc_assess, context, loaded.handle, chosen, ProgressCallback(hear), None
            )

        report: dict[str, Any] = wait_for(work, progress, loaded.failures)
    for warning in report["warnings"]:
        warnings.warn(warning, SceneWarning, stacklevel=2)
    return report
