"""What a grid of `assess` and the labels of a training set cost, beside the plain images in one process."""

import argparse
import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import syrisc

SOURCE = {"energy": "25 keV", "flux": "1e10 ph/s/mm2", "distance": "30 m", "size": "200, 40 um"}
COUNTER = {"type": "counting", "pixels": 256, "pixel_size": "4 um", "distance": "0.3 m", "exposure": "10 ms"}
PANEL = {**COUNTER, "type": "integrating", "sensor": "csi", "thickness": "50 um", "blur": "8 um"}
PANEL["read_noise"] = "100 keV"
ENERGIES, DISTANCES = range(16, 36, 2), (0.05, 0.1, 0.2, 0.3, 0.5, 0.8)
PROJECTIONS = ["intensity", "mean", "unwrapped_phase", "attenuation", "thickness"]


def timed(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start


def grid(
    detector: dict[str, Any], radius: str, every: int, clock: Callable[[], float]
) -> tuple[float, float]:
    host = {"source": SOURCE, "box host": {"size": "4, 4, 1 mm", "material": "water"}, "detector": detector}
    scene = {**host, "sphere bead": {"radius": radius, "position": "20, 10, 0 um", "material": "pmma"}}
    energies = ENERGIES[::every]
    over = {"source.energy": (energies, "keV"), "detector.distance": (DISTANCES, "m")}

    def images() -> None:
        for energy, distance, own in itertools.product(energies, DISTANCES, (scene, host)):
            syrisc.run(own, {"source.energy": f"{energy} keV", "detector.distance": f"{distance} m"})

    def assessment() -> None:
        syrisc.assess(scene, "bead", over=over, dose="1 Gy")

    return min(timed(images, clock) for _ in range(2)), min(timed(assessment, clock) for _ in range(2))


def phantom(random: np.random.Generator, pixels: int) -> dict[str, Any]:
    scene = {"source": SOURCE, "detector": {**COUNTER, "pixels": pixels}}
    for index in range(6):
        scene[f"ellipsoid part{index}"] = {
            "radii": (random.uniform(0.2, 0.8, 3) * pixels, "um"),
            "position": (random.uniform(-1, 1, 3) * pixels, "um"),
            "rotation": (random.uniform(0, 180, 3), "deg"),
            "material": ("water", "pmma", "bone")[index % 3],
        }
    return scene


def phantoms(count: int, pixels: int, clock: Callable[[], float]) -> list[float]:
    """Of the images alone, with their projected labels, and with volumes too."""
    random = np.random.default_rng(1)
    choices = ["intensity"], PROJECTIONS, [*PROJECTIONS, "mu", "labels"]
    totals = [0.0] * len(choices)
    for _ in range(count):
        scene = phantom(random, pixels)
        syrisc.run(scene, quantity=PROJECTIONS)  # compiles
        for index, names in enumerate(choices):
            totals[index] += timed(lambda: syrisc.run(scene, quantity=names), clock)  # noqa: B023
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["grid", "phantoms"])
    parser.add_argument("--every", type=int, default=1, help="take every so many of the grid's energies")
    parser.add_argument("--count", type=int, default=1000, help="of phantoms")
    parser.add_argument("--pixels", type=int, default=256, help="to a side of their images")
    parser.add_argument("--cpu-time", action="store_true", help="for a CPU that other work shares")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    if arguments.what == "phantoms":
        syrisc.run(phantom(np.random.default_rng(0), arguments.pixels), quantity=["mu", "labels"])
        alone, projected, whole = phantoms(arguments.count, arguments.pixels, clock)
        print(
            f"{arguments.count} images {alone:.3g} s; with projected labels {projected / alone:.2f} times",
            end="",
        )
        print(f"; with volumes too {whole / alone:.2f} times")
        return
    for name, detector, radius in ("counter", COUNTER, "60 um"), ("blurring panel", PANEL, "400 um"):
        images, assessment = grid(detector, radius, arguments.every, clock)
        print(f"{name}, bead of {radius}: images {images:.3g} s, grid {assessment / images:.2f} times")


if __name__ == "__main__":
    main()
