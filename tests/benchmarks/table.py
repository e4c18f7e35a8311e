#!/usr/bin/env python3
"""Measures the literal runs of docs/performance.md on this machine's default device, beside its baseline.

    table.py build/syrisc results.json [--baselines DIR] [--only PART...]

DIR holds the outside pipelines: fftw_pipeline.c, cufft_pipeline.py and syris_pipeline.py. Those that cannot
run here are left out. Large files go to a scratch folder under TMPDIR; a GPU needs 20 GiB there.
"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Row = dict[str, Any]
HERE = Path(__file__).resolve().parent
REACH_OF_50 = ["--set=simulation.boundary=open", "--set=detector.distance=0.403 m"]
SPECTRUM = "[source]\nenergy = 5 keV to 28.76 keV step 0.24 keV\n"


class Bench:
    def __init__(self, syrisc: Path, baselines: Path, scratch: Path, syris_python: str) -> None:
        self.command, self.baselines, self.scratch, self.syris_python = (
            syrisc,
            baselines,
            scratch,
            syris_python,
        )
        self.devices = json.loads(self.syrisc("devices", "--json"))["devices"]
        self.gpu = any(device["type"] == "gpu" for device in self.devices)
        self.rows: list[Row] = []

    def output(self, *command: object) -> str:
        done = subprocess.run(
            [str(word) for word in command], cwd=self.scratch, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr.strip()[-400:])
        return done.stdout

    def syrisc(self, *arguments: object) -> str:
        return self.output(self.command, *arguments)

    def note(self, case: str, **figures: Any) -> None:
        self.rows.append({"case": case, **figures})
        shown = (f"{name}={value:.4g}" for name, value in figures.items() if value is not None)
        print(f"{case:34}", *shown, flush=True)

    def speed(self, *arguments: object, check: bool = False) -> Row:
        runs = 9 if self.gpu else 3
        self.syrisc(
            "bench",
            "speed",
            *arguments,
            f"--runs={runs}",
            f"--check={'on' if check else 'off'}",
            "-o",
            "b.json",
        )
        row: Row = json.loads((self.scratch / "b.json").read_text())[0]
        return row

    def ours(self, size: object, workload: str, *arguments: object) -> float:
        return float(self.speed("--sizes", size, "--workload", workload, *arguments)["ns_per_pixel_energy"])

    def baseline(self, *command: object) -> float | None:
        try:
            return float(re.findall(r"ns_per_pixel_energy=(\S+)", self.output(*command))[0])
        except (OSError, RuntimeError) as error:
            print(f"left out {command[:2]}: {error}", file=sys.stderr)
            return None

    def in_turns(self, *timings: Callable[[], float | None], rounds: int = 7) -> list[float]:
        """The median of each. A CPU's speed drifts with its neighbours' load, so there they take turns."""
        results = [[timing() or math.nan for timing in timings] for _ in range(1 if self.gpu else rounds)]
        return [statistics.median(column) for column in zip(*results, strict=True)]

    def scene(self, text: str) -> str:
        (self.scratch / "scene.ini").write_text(text)
        return "scene.ini"

    def run(self, text: str, *arguments: object) -> Row:
        """A whole run of the command, with its time on the wall and its greatest resident memory."""
        command = [str(word) for word in (self.command, "run", self.scene(text), "--json", *arguments)]
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=self.scratch, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            assert process.stdout and process.stderr
            text, messages = process.stdout.read().decode(), process.stderr.read().decode()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(messages[-400:])
        summary: Row = json.loads(text)
        summary |= {"wall": time.perf_counter() - start, "resident_mib": usage.ru_maxrss / 1024}
        summary["bytes"] = sum((self.scratch / name).stat().st_size for name in summary["files"])
        for name in summary["files"]:
            (self.scratch / name).unlink()
        return summary

    def disk_seconds(self, size: int) -> float:
        """Writing so many bytes in order, and syncing them, with nothing else to do."""
        block, path = os.urandom(1 << 24), self.scratch / "plain"
        start = time.perf_counter()
        with path.open("wb", buffering=0) as file:
            for _ in range(max(size // len(block), 1)):
                file.write(block)
            os.fsync(file.fileno())
        seconds = time.perf_counter() - start
        path.unlink()
        return seconds


def detector(width: int, height: int, distance: str = "0.403 m", more: str = "") -> str:
    return (
        f"[detector]\npixels = {width}, {height}\npixel_size = 1 um\ndistance = {distance}\n{more}\n"
        "[simulation]\noversample = 1\n"
    )


def filled(width: int, height: int, spectrum: str = SPECTRUM) -> str:
    """An open scene whose sample covers every pixel."""
    sample = f"[ellipsoid]\nradii = {width}, {height}, 500 um\nmaterial = pmma\n"
    return spectrum + sample + detector(width, height)


def headline(bench: Bench) -> None:
    expert: list[object] = [sys.executable, bench.baselines / "cufft_pipeline.py"]
    if not bench.gpu:
        expert = [bench.scratch / "fftw_pipeline"]
        flags = "-O3 -march=native -ffast-math -fopenmp -lfftw3f_omp -lfftw3f -lm".split()
        subprocess.run(["cc", str(bench.baselines / "fftw_pipeline.c"), *flags, "-o", str(expert[0])])
    for size in (1024, 2048, 4096, 8192) if bench.gpu else (1024, 4096):
        theirs, sphere, field = bench.in_turns(
            partial(bench.baseline, *expert, size, 100),
            partial(bench.ours, size, "sphere"),
            partial(bench.ours, size, "field"),
            rounds=15 if size == 1024 else 3,
        )
        checked = bench.gpu or size == 1024
        bench.note(
            f"fused {size}",
            size=size,
            sphere=sphere,
            field=field,
            expert=theirs,
            times_expert=theirs / max(sphere, field),
            error=bench.speed("--sizes", size, check=True)["error"] if checked else None,
        )


def shapes(bench: Bench) -> None:
    sizes = "2560x2160", "2016x2016", "1920x1080"
    timings = [partial(bench.ours, size, "field", *REACH_OF_50) for size in sizes]
    square, *opened = bench.in_turns(partial(bench.ours, 2048, "field"), *timings)
    for size, kept in zip(sizes, opened, strict=True):
        bench.note(f"open {size}", field=kept, over_2048=kept / square)
    side = 4096 if bench.gpu else 1024
    near = "--set=detector.distance=0.403 m"
    chain = [
        "source.preset=topotomo",
        "filter.thickness=0.2 mm",
        "filter.material=be",
        "source.energy_range=5, 28.76 keV",
        "filter.distance=-1 m",
        "detector.type=indirect",
        "detector.scintillator=luag",
        "detector.thickness=50 um",
        "detector.aperture=0.28",
        "detector.camera=pco.dimax",
        "detector.blur=2 um",
        "detector.exposure=0.1 ms",
    ]
    plain = partial(bench.ours, side, "field", near)
    one, four, cut, whole = bench.in_turns(
        plain,
        partial(bench.ours, side, "materials", near),
        partial(plain, "--set=simulation.slices=9"),
        partial(plain, *(f"--set={setting}" for setting in chain)),
    )
    bench.note(f"4 materials {side}", field=four, over_one=four / one)
    bench.note(f"9 slices {side}", per_further_slice=(cut - one) / 8 / one)
    bench.note(f"full chain {side}", field=whole, over_ideal=whole / one)


def general(bench: Bench) -> None:
    textbook = shutil.which("clfft_textbook") or bench.command.parent / "tests" / "clfft_textbook"
    energies = 100 if bench.gpu else 10
    for size in 1024, 4096:
        for precision in "single", "double":
            theirs = bench.baseline(textbook, size, energies if size < 4096 else energies // 5, precision)
            ours = bench.ours(
                size,
                "field",
                "--ffts=clfft",
                "--precisions",
                precision,
                "--energies",
                energies if size < 4096 else energies // 5,
            )
            bench.note(
                f"clfft {precision} {size}",
                size=size,
                field=ours,
                textbook=theirs,
                times_textbook=theirs and theirs / ours,
            )
    for precision in "single", "double":
        row = bench.speed(
            "--workload=zoom",
            "--sizes",
            2048 if bench.gpu else 256,
            "--energies=4",
            "--precisions",
            precision,
        )
        bench.note(f"zoom {precision} {row['size']}", gflop_per_s=row["gflop_per_s"])


def syris(bench: Bench) -> None:
    for size, energies in ((1024, 20), (4096, 20)) if bench.gpu else ((1024, 10), (4096, 2)):
        theirs = bench.baseline(bench.syris_python, bench.baselines / "syris_pipeline.py", size, energies)
        bench.note(f"syris {size}", size=size, syris=theirs)


def large(bench: Bench) -> None:
    single = "[source]\nenergy = 20 keV\n"
    cases: list[tuple[int, int, str, list[str]]] = []
    cases += [(32768, 32768, SPECTRUM, []), (65536, 65536, single, [])] if bench.gpu else []
    cases += [
        (width, height, single, ["--memory=512MiB"]) for width, height in ((6325, 4743), (20000, 15000))
    ]
    for width, height, spectrum, flags in cases:
        if not bench.gpu or width == 32768:
            bench.run(filled(width, height, spectrum), "-o", "large.npy", *flags)  # compiles
        run = bench.run(filled(width, height, spectrum), "-o", "large.tif", "--profile=trace.json", *flags)
        bench.note(
            f"tiled {width}x{height}",
            seconds=run["seconds"],
            until_last_tile=run["computing_seconds"],
            kernels_busy=run["devices"][0]["kernels_busy"],
            disk_alone=bench.disk_seconds(run["bytes"]) if width != 65536 else None,
            resident_mib=run["resident_mib"],
        )


def mesh(bench: Bench, triangles: int) -> str:
    bench.output(sys.executable, HERE / "make_samples.py", "mesh", triangles, "ball.stl")
    return "[mesh]\nfile = ball.stl\nunit = 1 mm\nrotation = 10, 20, 30 deg\nmaterial = pmma\n"


def samples(bench: Bench) -> None:
    side = 1024 if bench.gpu else 512
    bench.output(sys.executable, HERE / "make_samples.py", "volume", side, "labels.npy")
    volume = f"[volume]\nfile = labels.npy\nvoxel_size = {2000 / side} um\n"
    volume += "labels = 1: pmma, 2: glass\nrotation = 10, 20, 30 deg\n"
    for case, body in ("million triangles", mesh(bench, 1_000_000)), (f"volume {side}", volume):
        scene = "[source]\nenergy = 20 keV\n" + body + detector(2048, 2048, "0 m") + "boundary = periodic\n"
        bench.note(f"{case} onto 2048", seconds=bench.speed(bench.scene(scene))["median_s"])


def scan(bench: Bench) -> None:
    counter = "type = counting\nbits = 16\nexposure = 1 s"
    scene = (
        "[source]\nenergy = 20 keV\nflux = 1e10 ph/s/mm2\n"
        + mesh(bench, 100_000)
        + detector(2048, 2048, "0.2 m", counter)
    )
    for frames in (2, 180, 1800) if bench.gpu else (2, 18, 180):
        run = bench.run(scene + f"[scan]\ntype = tomography\nframes = {frames}\n", "-o", "scan.h5")
        if frames > 2:
            bench.note(
                f"scan of {frames}",
                frames_per_s=frames / run["seconds"],
                disk_alone=frames / bench.disk_seconds(run["bytes"]),
                without_file=frames / bench.speed("scene.ini")["median_s"] if frames < 1000 else None,
                resident_mib=run["resident_mib"],
            )


def growth(bench: Bench) -> None:
    """Whole commands, at a usual count and at ten times that."""
    single, camera = "[source]\nenergy = 20 keV\n", detector(512, 512)

    def bead(index: int) -> str:
        place = f"{index * 37 % 500 - 250}, {index * 91 % 499 - 250}, 0 um"
        return f"[sphere s{index}]\nradius = 9 um\nposition = {place}\nmaterial = pmma\n"

    def energies(count: int) -> str:
        return f"[source]\nenergy = 10 keV to 30 keV step {20 / count} keV\n"

    scenes: list[tuple[str, int, Callable[[int], str]]] = [
        ("bodies", 1000, lambda count: single + "".join(map(bead, range(count)))),
        ("triangles", 200_000, lambda count: single + mesh(bench, count)),
        ("energies", 200, lambda count: energies(count) + bead(0)),
        ("frames", 180, lambda count: single + bead(0) + f"[scan]\ntype = tomography\nframes = {count}\n"),
    ]
    for name, usual, scene in scenes:
        runs = [bench.run(scene(count) + camera, "-o", "grown.npy") for count in (usual, usual, 10 * usual)]
        bench.note(
            f"{usual} {name}",
            seconds=runs[1]["wall"],
            tenfold_s=runs[2]["wall"],
            resident_mib=runs[1]["resident_mib"],
            tenfold_mib=runs[2]["resident_mib"],
        )


def devices(bench: Bench) -> None:
    if not bench.gpu:
        bench.syrisc("bench", "scaling", "--energies=1,10,100", "--runs=9", "-o", "b.json")
        for row in json.loads((bench.scratch / "b.json").read_text()):
            if row["devices"] > 1:
                bench.note(
                    f"{row['devices']} devices, {row['energies']} energies",
                    efficiency=row["efficiency"],
                    by_events=row["event_efficiency"],
                )
    elif any(device["type"] == "cpu" for device in bench.devices):
        dense = "[source]\nenergy = 5 keV to 29 keV step 0.015 keV\n"
        scene = filled(1800, 1800, dense) + "[scan]\ntype = time_series\ninterval = 1 s\n"
        bench.run(scene, "-o", "both.npy", "--set=scan.frames=4", "--devices=all")  # compiles
        alone, both = (
            bench.run(scene, "-o", "both.npy", "--set=scan.frames=150", f"--devices={kind}")
            for kind in ("gpu", "all")
        )
        bench.note(
            "gpu and cpu", gpu_s=alone["wall"], both_s=both["wall"], cpu_items=both["devices"][-1]["items"]
        )


def start(bench: Bench) -> None:
    small = "[source]\nenergy = 20 keV\n[sphere]\nradius = 20 um\nmaterial = pmma\n" + detector(128, 128)
    example = (HERE.parents[1] / "examples" / "sample.ini").read_text()
    for case, scene, files in ("small scene", small, ["-o", "small.tif"]), ("sample.ini", example, []):
        bench.note(
            f"{case}, whole command",
            seconds=statistics.median([bench.run(scene, *files)["wall"] for _ in range(6)][1:]),
        )


PARTS: list[Callable[[Bench], None]] = [
    headline,
    shapes,
    general,
    syris,
    large,
    samples,
    scan,
    growth,
    devices,
    start,
]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("syrisc", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--baselines", type=Path, default=HERE.parents[2] / "shared" / "baselines")
    parser.add_argument("--syris-python", default=sys.executable, help="a Python that can import syris")
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in PARTS])
    options = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            options.syrisc.resolve(), options.baselines.resolve(), Path(scratch), options.syris_python
        )
        device = next(device["name"] for device in bench.devices if (device["type"] == "gpu") == bench.gpu)
        print(device, "- speeds in ns per pixel and energy")
        for part in PARTS:
            try:
                if not options.only or part.__name__ in options.only:
                    part(bench)
            except RuntimeError as error:
                print(f"{part.__name__} failed: {error}", file=sys.stderr)
                failed = True
            options.results.write_text(json.dumps({"device": device, "rows": bench.rows}, indent=1) + "\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
