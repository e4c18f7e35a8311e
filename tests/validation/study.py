"""What a study is made of: runs of the command, rows that hold them against a reference, and a plot."""

import subprocess
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from harness import SHARED, SYRISC
from numpy.typing import NDArray
from optics import rms

Array = NDArray[Any]


@dataclass
class Row:
    what: str
    result: str
    reference: str
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


@dataclass
class Curve:
    label: str
    x: Array
    result: Array
    reference: Array | None = None


@dataclass
class Plot:
    x_label: str
    y_label: str
    curves: list[Curve]
    log_x: bool = False
    log_y: bool = False


@dataclass
class Study:
    title: str
    text: str
    rows: list[Row] = field(default_factory=list)
    plot: Plot | None = None
    skipped: list[str] = field(default_factory=list)

    def outside(self, name: str) -> Path | None:
        """The path of outside data; where it is absent, the study notes what it leaves out."""
        if (SHARED / name).exists():
            return (SHARED / name).resolve()
        self.skipped.append(name)
        return None


def value(what: str, result: float, reference: float, tolerance: float) -> Row:
    return Row(what, f"{result:.6g}", f"{reference:.6g}", abs(result / reference - 1), tolerance)


def largest(what: str, result: Array, reference: Array, tolerance: float) -> Row:
    error = np.abs(result - reference).max() if result.shape == reference.shape else np.inf
    return Row(f"{what}: largest difference", span(result), span(reference), float(error), tolerance)


def largest_ratio(what: str, result: Array, reference: Array, tolerance: float) -> Row:
    error = float(np.abs(result / reference - 1).max())
    return Row(f"{what}: largest relative difference", span(result), span(reference), error, tolerance)


def typical(what: str, result: Array, reference: Array, tolerance: float) -> Row:
    return Row(f"{what}: RMS difference", span(result), span(reference), rms(result - reference), tolerance)


def span(values: Array) -> str:
    return f"{values.min():.4g} to {values.max():.4g}"


def centres(count: int, pitch: float) -> Array:
    return (np.arange(count) + 0.5 - count / 2) * pitch


class Command:
    """The real command, in a scratch folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __call__(self, *arguments: str | Path) -> str:
        done = subprocess.run([SYRISC, *arguments], cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"syrisc {' '.join(map(str, arguments))} failed:\n{done.stderr}")
        return done.stdout

    def scene(self, text: str, *settings: str) -> list[str]:
        (self.folder / "scene.ini").write_text(textwrap.dedent(text))
        return ["scene.ini", *(f"--set={setting}" for setting in settings)]

    def load(self, name: str) -> Array:
        return np.asarray(np.load(self.folder / name), dtype=float)

    def image(self, text: str, *settings: str) -> Array:
        self("run", *self.scene(text, *settings), "--quiet", "-o", "image.npy")
        return self.load("image.npy")
