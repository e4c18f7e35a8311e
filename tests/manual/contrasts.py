"""Retrieves the examples with gratings, masks and speckle, and draws each contrast above its truth."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import HC, SOURCE, SYRISC
from matplotlib.figure import Figure


@dataclass
class Example:
    method: str
    energy: float
    pitch: float  # in the sample's plane
    materials: tuple[str, ...]  # any powder comes last
    grains: tuple[float, ...]  # their radius and share
    lever: float  # the shift of the pattern for each radian of deflection, as the sample sees it
    period: float = 0  # of the fringes or masks, likewise


EXAMPLES = {
    "talbot_lau": Example(
        "stepping",
        28,
        100e-6 * 0.62 / 1.3,
        ("pmma", "al", "glass"),
        (1e-6, 0.02),
        0.62**2 / 1.3,
        4.8e-6 * 0.62 / 1.3,
    ),
    "edge_illumination": Example(
        "edge-illumination", 18, 80e-6, ("pmma", "glass"), (1e-6, 0.02), 0.36 * 1.6 / 1.96, 80e-6
    ),
    "speckle": Example("speckle", 20, 3e-6, ("al",), (), 0.2),
}


def syrisc(folder: Path, *arguments: str) -> str:
    return subprocess.run([SYRISC, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def variance(example: Example, shear: float) -> float:
    """Of the difference between two paths through a metre of dilute spheres, halved."""
    radius, share = example.grains
    along = np.linspace(-2, 2, 801)
    apart = np.minimum(np.hypot(along, np.array([[0], [shear / radius]])), 2)
    covariances = (1 - 0.75 * apart + apart**3 / 16).sum(1) * radius * (along[1] - along[0])
    return share * (covariances[0] - covariances[1])


def truth(folder: Path, example: Example) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The transmission, the deflections along x and y, and the share of the visibility that is left."""
    thickness = np.load(folder / "thickness.npy")
    thickness = thickness.reshape(-1, len(example.materials), *thickness.shape[-2:])[0]
    tables = [
        json.loads(syrisc(folder, "material", name, f"--energy={example.energy}keV", "--json"))
        for name in example.materials
    ]
    delta, attenuation = (
        np.array([table[key][0] for table in tables]) for key in ("delta", "attenuation_per_m")
    )
    left = np.ones(thickness.shape[1:])
    if example.grains:
        contrast = (2 * np.pi * example.energy / HC * delta[-1]) ** 2
        left = np.exp(
            -contrast
            * thickness[-1]
            * variance(example, HC / example.energy * example.lever / example.period)
        )
        thickness[-1] *= example.grains[1]
    deflections = np.array(np.gradient(np.tensordot(delta, thickness, 1), example.pitch))[::-1]
    return np.exp(-np.tensordot(attenuation, thickness, 1)), -deflections, left


def without_diffuser(folder: Path, name: str) -> np.ndarray:
    """What speckles are dimmed by: the sample's absorption, and its own focusing and fringes."""
    scene = str(SOURCE / "examples" / f"{name}.ini")
    syrisc(folder, "run", scene, "--set=sand.position=1, 0, 0 m", "--frames=0:1", "-o", "plain.npy")
    return np.load(folder / "plain.npy").squeeze()


def contrasts(folder: Path, name: str) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each one's title, what is retrieved, and what is true."""
    example = EXAMPLES[name]
    syrisc(folder, "retrieve", example.method, f"{name}.tif", "-o", "contrasts.npy")
    found = np.load(folder / "contrasts.npy")
    transmission, deflections, left = truth(folder, example)
    if example.method == "speckle":
        transmission = without_diffuser(folder, name)
    per_radian = example.period / (2 * np.pi * example.lever)
    along_x = found[1] * (per_radian if example.method == "stepping" else 1)
    third = {
        "stepping": ("Dark field", found[2], left),
        "edge-illumination": ("Scattering, urad²", 1e12 * found[2], -2e12 * np.log(left) * per_radian**2),
        "speckle": ("Deflection along y, urad", 1e6 * found[2], 1e6 * deflections[1]),
    }[example.method]
    return [
        ("Transmission", found[0], transmission),
        ("Deflection along x, urad", 1e6 * along_x, 1e6 * deflections[0]),
        third,
    ]


def draw(folder: Path, name: str) -> Figure:
    figure = Figure(figsize=(9, 4.9), layout="constrained")
    columns = figure.subplots(3, 3, height_ratios=(1, 1, 1.2)).T
    for (retrieved, true, profile), (title, found, expected) in zip(
        columns, contrasts(folder, name), strict=True
    ):
        low, high = np.quantile(expected, (0.01, 0.99))
        for axes, image, label in (retrieved, found, "retrieved"), (true, expected, "true"):
            axes.imshow(
                image, cmap="gray", aspect="auto" if len(image) < 16 else "equal", vmin=low, vmax=high
            )
            axes.set(xticks=[], yticks=[], ylabel=label)
        retrieved.set_title(title, fontsize="medium")
        profile.plot(expected[len(expected) // 2], color="black", linewidth=0.8, label="true")
        profile.plot(found[len(found) // 2], ".", markersize=3, label="retrieved")
        profile.set(
            xlabel="pixel of the middle row", ylim=(low - 0.3 * (high - low), high + 0.3 * (high - low))
        )
    if EXAMPLES[name].method == "speckle":
        absorbed = truth(folder, EXAMPLES[name])[0]
        columns[0, 2].plot(absorbed[len(absorbed) // 2], ":", color="gray", label="absorption alone")
        columns[0, 2].set_ylim(0.65, 1.2)
        columns[0, 2].legend(frameon=False, fontsize="small", ncols=2, loc="lower center")
    else:
        columns[0, 2].legend(frameon=False, fontsize="small")
    return figure
