#!/usr/bin/python3
"""Times whole commands, for one build or several side by side: further energies, sweeps and CT scans.

Usage: commands.py MICROCT.ini FRAMES SYRISC...
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BALL = "[mesh]\nfile = ball.stl\nunit = 1 mm\nrotation = 10, 20, 30 deg\nmaterial = pmma\n"
LITERAL = "[simulation]\noversample = 1\n"


def detector(pixels, size, distance):
    return f"[detector]\npixels = {pixels}, {pixels}\npixel_size = {size}\ndistance = {distance}\n"


def seconds(syrisc, folder, text, *flags, runs=3):
    """The least time of the command; the first run also compiles."""
    (folder / "scene.ini").write_text(text)
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        command = [syrisc, "run", "scene.ini", "-o", "out.npy", *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
        (folder / "out.npy").unlink()
    return min(times)


def further_energy(syrisc, folder, size, most):
    def filled(count):
        source = f"[source]\nenergy = 10 keV to 30 keV step {20 / (count - 1):.12g} keV\n"
        sample = f"[ellipsoid]\nradii = {size}, {size}, 500 um\nmaterial = pmma\n"
        return source + sample + detector(size, "1 um", "0.2 m") + LITERAL + "boundary = periodic\n"

    few, many = (seconds(syrisc, folder, filled(count)) for count in (101, most + 101))
    return (many - few) / most / size**2 * 1e9


def sweep_over_scan(syrisc, folder):
    text = "[source]\nenergy = 20 keV\n" + BALL + detector(512, "5 um", "0.2 m") + LITERAL
    sweep = "[scan]\ntype = sweep\nkey = source.energy\nvalues = 11 keV to 40 keV step 1 keV\n"
    scan = "[scan]\ntype = tomography\nframes = 30\n"
    return seconds(syrisc, folder, text + sweep) / seconds(syrisc, folder, text + scan)


def frames_per_second(syrisc, folder, text, frames):
    text += "[scan]\ntype = tomography\nframes = 900\n"
    seconds(syrisc, folder, text, "--frames", "0:2", runs=1)
    return frames / seconds(syrisc, folder, text, "--frames", f"0:{frames}", runs=1)


def main(microct, frames, *programs):
    foam = Path(microct).read_text().replace("2560, 2160", "512, 512")
    cone = "[source]\nenergy = 15 keV to 60 keV step 1 keV\ndistance = 10 cm\nsize = 5 um\n"
    cone += BALL + detector(512, "25 um", "40 cm")
    frames = int(frames)
    sizes = (2048, 4096) if frames > 100 else (1024,)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make = [sys.executable, HERE / "make_samples.py", "mesh", "100000", "ball.stl"]
        subprocess.run(make, cwd=folder, check=True)
        for syrisc in programs:
            print(syrisc, flush=True)
            for size in sizes:
                each = further_energy(syrisc, folder, size, {1024: 400, 2048: 20000, 4096: 4000}[size])
                print(f"  a further energy at {size}: {each:.4f} ns a pixel", flush=True)
            print(f"  30 energies over 30 angles: {sweep_over_scan(syrisc, folder):.2f}", flush=True)
            for case, text in ("micro-CT", foam), ("cone-beam CT of a mesh", cone):
                print(f"  {case}: {frames_per_second(syrisc, folder, text, frames):.2f} frames/s", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
