#!/usr/bin/python3
"""Default images of random scenes, of every kind of body, against literal runs with many samples.

Usage: random_scenes.py SYRISC SEED COUNT [TOLERANCE]...

The literal run takes every energy, and is repeated on another grid. What the two differ by is its own error,
which is allowed on top of the tolerance.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

PIXELS, WINDOW = 160, 128
LONGEST = 1800  # seconds for a literal run
KINDS = "spheres ellipsoid box wedge mesh volume map kernel metaballs planes depth motion edge".split()
# These also get an unusual detector.
KINDS += (UNUSUAL := ["rods", "tube", "fibres", "grains", "pair"])
WAVY = """coord thickness(struct ray ray, global const coord *parameters)
{
    coord u = ray.origin.x / parameters[0], v = ray.origin.y / parameters[0];
    coord square = 1 - u * u - v * v + sin(9 * u) * cos(5 * v) / 5;
    return square > 0 ? parameters[0] * sqrt(square) : 0;
}
"""


def torus(path, size):
    around, across = np.meshgrid(np.arange(48) * np.pi / 24, np.arange(20) * np.pi / 10, indexing="ij")
    ring = 1 + 0.35 * np.cos(across)
    points = size * np.stack([ring * np.cos(around), ring * np.sin(around), 0.35 * np.sin(across)], -1)
    index = np.arange(1, 961).reshape(48, 20)
    faces = np.stack(
        [index, np.roll(index, -1, 0), np.roll(index, (-1, -1), (0, 1)), np.roll(index, -1, 1)], -1
    )
    lines = [f"v {x:.9g} {y:.9g} {z:.9g}" for x, y, z in points.reshape(-1, 3)]
    for a, b, c, d in faces.reshape(-1, 4):
        lines += [f"f {a} {b} {c}", f"f {a} {c} {d}"]
    path.write_text("\n".join(lines) + "\n")


def smooth_noise(random, shape):
    spectrum = np.fft.fftn(random.normal(size=shape))
    for axis, length in enumerate(shape):
        spectrum *= np.exp(-40 * np.fft.fftfreq(length) ** 2).reshape(
            [-1 if i == axis else 1 for i in range(len(shape))]
        )
    noise = np.fft.ifftn(spectrum).real
    return np.maximum(noise / noise.std(), 0).astype(np.float32)


def bodies(kind, random, p, folder):
    """Lengths are in pixels of `p` micrometres."""

    def um(*values):
        return ", ".join(f"{value * p:.9g}" for value in values) + " um"

    turn = "rotation = " + ", ".join(f"{angle:.3f}" for angle in random.uniform(0, 90, 3)) + " deg\n"
    at = f"position = {um(*random.uniform(-15, 15, 2), 0)}\n"
    material = f"material = {random.choice(['pmma', 'water', 'glass', 'al'])}\n"
    size = random.uniform(25, 55)
    cloud = (
        f"radius = {um(size / 9)}\nradius_spread = {um(size / 20)}\nseed = {random.integers(99)}\n{material}"
    )
    if kind in ("spheres", "depth"):
        return f"[spheres]\ncount = 60\nsize = {um(150, 150, 150 if kind == 'spheres' else 3000)}\n{cloud}"
    if kind == "metaballs":
        return f"[metaballs]\ncount = 12\nsize = {um(90, 90, 60)}\n{cloud}"
    if kind == "planes":
        ball = f"[sphere]\nradius = {um(size)}\n{at}{material}"
        return f"[spheres]\ncount = 200\nsize = {um(220, 220, 60)}\n{cloud}distance = BEFORE\n{ball}"
    if kind == "motion":
        path = random.choice(
            [
                f"velocity = {um(*random.uniform(0, 5, 2), 0)}/s",
                f"amplitude = {um(1.3, 0.7, 0)}\nfrequency = 3 Hz",
            ]
        )
        scan = "[scan]\ntype = time_series\nframes = 1\nSUBSTEPS\n"
        return f"[trajectory t]\n{path}\n[sphere]\nradius = {um(size)}\n{at}{material}trajectory = t\n{scan}"
    if kind == "edge":
        metal = random.choice(["ag", "mo", "sn"])
        return f"[ellipsoid]\nradii = {um(size, size / 2, 1 / p)}\n{at}material = {metal}\n"
    if kind in ("rods", "tube"):
        tilt = random.choice(["0, 0, 0", "0, 0, 90", "55, 0, 0", "0, 0, 0.4"])
        rod = f"rotation = {tilt} deg\n{material}"
        if kind == "tube":
            return f"[cylinder]\nradius = {um(size * 2)}\ninner_radius = {um(size * 1.7)}\n{at}{rod}"
        other = f"[cylinder thin]\nradius = {um(size / 15)}\nposition = {um(size, size, 0)}\n{rod}"
        return f"[cylinder]\nradius = {um(size / 2)}\n{at}{rod}{other}"
    if kind == "fibres":
        return f"[fibres]\ncount = 25\nlength = {um(60)}\nsize = {um(170, 170, 170)}\n{cloud}"
    if kind == "grains":
        radii = um(size / 4, size / 9, size / 6)
        return f"[ellipsoids]\ncount = 40\nradii = {radii}\nsize = {um(170, 170, 100)}\n{material}"
    if kind == "pair":
        first, second = random.choice(["spheres", "ellipsoid", "mesh", "metaballs", "tube"], 2, replace=False)
        return bodies(first, random, p, folder) + bodies(second, random, p, folder)
    if kind == "ellipsoid":
        return f"[ellipsoid]\nradii = {um(size, size / 2, size * 1.2)}\n{at}{turn}{material}"
    if kind in ("box", "wedge"):
        upright = f"rotation = 0, 0, {random.choice([0, 4, 31])} deg\n"
        rotation = turn if kind == "wedge" else upright
        return f"[box]\nsize = {um(size * 2, size, size / 4)}\n{at}{rotation}{material}"
    if kind == "mesh":
        torus(folder / "torus.obj", size * p)
        return f"[mesh]\nfile = torus.obj\nunit = 1 um\n{at}{turn}{material}"
    if kind == "volume":
        np.save(folder / "foam.npy", np.minimum(smooth_noise(random, (24, 24, 24)), 1))
        return f"[volume]\nfile = foam.npy\nvoxel_size = {um(size / 12)}\n{at}{turn}{material}"
    if kind == "map":
        np.save(folder / "hills.npy", smooth_noise(random, (50, 60)))
        return f"[map]\nfile = hills.npy\nunit = {um(8)}\npixel_size = {um(size / 20)}\n{at}{material}"
    (folder / "wavy.cl").write_text(WAVY)
    code = f"[kernel]\nfile = wavy.cl\nparameters = {size * p * 1e-6:.9g}\n"
    return f"{code}size = {um(*[2.4 * size] * 3)}\n{at}{material}"


def draw(kind, random, folder):
    def between(low, high):
        return float(np.exp(random.uniform(np.log(low), np.log(high))))

    p, energy = between(0.3, 4), 24 if kind == "edge" else between(18, 50)
    path = (p * 1e-6) ** 2 * energy / 1.24e-9 / between(0.3, 40)
    is_wide = kind == "edge" or random.random() < 0.4
    text = (
        "[source]\nenergy = " + ", ".join(f"{e:.4f}" for e in energy * np.linspace(0.7, 1.5, 41)) + " keV\n"
    )
    text = text if is_wide else f"[source]\nenergy = {energy:.4f} keV\n"
    if kind == "planes" or random.random() < 0.3:
        text += f"distance = {max(8 * path, 0.2):.6g} m\n"
        text += f"size = {p * between(0.5, 3) * max(8, 0.2 / path):.6g} um\nPOINTS\n"
    text += bodies(kind, random, p, folder).replace("BEFORE", f"{-path / 2:.6g} m")
    unusual = int(random.integers(5)) if kind in UNUSUAL else None
    text += f"[detector]\npixels = {PIXELS}, {PIXELS - 7}\ndistance = {path:.6g} m\n"
    text += f"pixel_size = {p:.6g}, {p * (1.37 if unusual == 0 else 1):.6g} um\n"
    text += f"centre = {31.3 * p:.6g}, {-17.9 * p:.6g} um\n" * (unusual == 1)
    text += f"tail = {9 * p:.6g} um\ntail_share = 0.2\n" * (unusual == 2)
    text += "rotation = 0, 0, 3 deg\n" * (unusual == 3)
    text += "exposure = 1 s\n" * (kind == "motion") + f"blur = {random.choice([0, 1.2, 2.5]) * p:.6g} um\n"
    return text + "[simulation]\n" + ("SLICES\n" if kind == "depth" else "slices = 1\n")


def report(syrisc, folder, text, *words):
    (folder / "scene.ini").write_text(text)
    command = [syrisc, *words, "scene.ini", "--json", "--trust"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def run(syrisc, folder, text):
    summary = report(syrisc, folder, text, "run", "-o", "image.npy")
    return np.load(folder / "image.npy").squeeze().astype(float), summary


def errors(image, right):
    """The worst window's RMS and the worst pixel, each over its window's mean."""
    corners = [(y, x) for y in (0, right.shape[0] - WINDOW) for x in (0, right.shape[1] - WINDOW)]
    parts = [
        (image - right)[y:, x:][:WINDOW, :WINDOW] / right[y:, x:][:WINDOW, :WINDOW].mean() for y, x in corners
    ]
    return max(np.sqrt(np.mean(part**2)) for part in parts), max(abs(part).max() for part in parts)


def judge(syrisc, folder, kind, text, tolerances):
    def filled(points, substeps, slices):
        return text.replace("POINTS", points).replace("SUBSTEPS", substeps).replace("SLICES", slices)

    literal = filled("points = 13, 13" * (kind == "planes"), "substeps = 67", "slices = 150")
    is_long = kind in ("planes", "motion", "depth")
    keys = [f"oversample = {n}\n" for n in ((12, 17) if is_long else (24, 37))]
    # Slices of a wide source may take days of points. A far lower tolerance still tries the slices.
    if kind == "depth" and report(syrisc, folder, literal + keys[1], "check")["seconds_estimate"] > LONGEST:
        kind, keys = f"{kind}, not literal", ["tolerance = 1e-4\n", "tolerance = 5e-5\n"]
    rough, right = (run(syrisc, folder, literal + key)[0] for key in keys)
    own, own_worst = errors(rough, right)
    line, failures = f"{kind}: reference {own:.1e}", 0
    for tolerance in tolerances:
        image, summary = run(syrisc, folder, filled("", "", "") + f"tolerance = {tolerance}\n")
        (rms, worst), estimate = errors(image, right), summary["error_estimate"]
        is_good = rms <= min(tolerance, 3 * estimate) + own / 2 and worst <= 20 * tolerance + own_worst / 2
        failures += not is_good
        line += f"; {tolerance:g}: RMS {rms:.1e} (estimate {estimate:.1e})"
        line += f", worst {worst:.0e}, {summary['seconds']:.2f} s"
        line += " FAILED" * (not is_good)
    print(line, flush=True)
    return failures


def main(syrisc, seed, count, *tolerances):
    failures = 0
    for number in range(int(count)):
        kind, random = KINDS[number % len(KINDS)], np.random.default_rng([int(seed), number])
        with tempfile.TemporaryDirectory() as name:
            text = draw(kind, random, Path(name))
            print(number, end=" ")
            try:
                failures += judge(syrisc, Path(name), kind, text, [float(t) for t in tolerances or [1e-3]])
            except RuntimeError as error:
                print(f"{kind}: FAILED: {error}", flush=True)
                failures += 1
    print(f"{failures} failures")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
