"""Whether a feature will be seen, and at what dose."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from typing import Any

from ._contexts import Devices, borrow_context
from ._errors import SceneWarning
from ._execution import Progress
from ._library import ProgressCallback, describe, library
from ._scenes import LoadedScene, Scene, Settings
from ._values import options, spell, with_unit
from ._waiting import wait_for


def _spell_axis(values: Any) -> str:
    """A pair or a list among the values is quoted, so that it stays one value."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return spell(values)
    items, unit = list(values), ""
    ends_in_word = len(items) > 1 and isinstance(items[-1], str) and items[-1][:1] not in "+-.0123456789"
    if ends_in_word and not isinstance(items[-2], str | os.PathLike):
        unit = f" {items.pop()}"
        if len(items) == 1 and isinstance(items[0], Iterable):
            items = list(items[0])
    texts = [spell(item) for item in items]
    if any("," in text for text in texts):
        return ", ".join(f'"{text}{unit}"' for text in texts)
    return ", ".join(texts) + unit if texts else ""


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
    axes = [("over", f"{key}={_spell_axis(values)}") for key, values in (over or {}).items()]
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
