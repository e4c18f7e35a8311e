"""Input just past each limit of src/base/limits.h is refused before it costs much memory or time."""

import os
import re
import resource
import struct
import subprocess
import unittest

import numpy as np
from harness import SOURCE, SYRISC, CommandTest

MOST_BYTES = 1 << 30
MOST_PROCESSOR_SECONDS = 60

LIMITS = {
    name: int(number) << int(shift or 0)
    for name, number, shift in re.findall(
        r"SYRISC_MAX_(\w+) \(?(\d+)(?:L << (\d+)\))?\s", (SOURCE / "src/base/limits.h").read_text()
    )
}
SCENE = "[source]\nenergy = 20 keV\n[detector]\npixels = 8\npixel_size = 1 um\ndistance = 1 cm\n"
BALL = "radius = 1 um\nmaterial = pmma\n"
MESH = "[mesh]\nunit = 1 um\nmaterial = pmma\nfile = "


def past(name):
    return LIMITS[name] + 1


def repeated(text, count):
    return "".join(text.format(i=i, next=i + 1) for i in range(count))


def cap():
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_PROCESSOR_SECONDS, MOST_PROCESSOR_SECONDS))
    if "SYRISC_SANITIZE" not in os.environ:  # a sanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))


class Limits(CommandTest):
    def refused(self, words, text="", *settings, flags=()):
        with self.subTest(words=words, settings=settings):
            (self.folder / "scene.ini").write_text(SCENE + text)
            self.refused_command(words, "run", "scene.ini", *(f"--set={s}" for s in settings), *flags)

    def refused_command(self, words, *arguments):
        result = subprocess.run(
            [SYRISC, *arguments, "-o", "refused.npy"],
            cwd=self.folder,
            env={**os.environ, "POCL_MAX_PTHREAD_COUNT": "2"},  # each thread's stack counts
            preexec_fn=cap,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(result.returncode, 2, result.stderr)
        self.assertIn(str(words), result.stderr)
        self.assertEqual(list(self.folder.glob("refused*")), [])

    def sparse(self, name, size, start=b""):
        with open(self.folder / name, "wb") as file:
            file.write(start)
            file.truncate(size)
        return name

    def test_scene_text(self):
        self.refused_command("limit of 64 MiB", "run", self.sparse("large.ini", past("SCENE_BYTES")))
        self.refused(LIMITS["LINE_BYTES"], ";" * past("LINE_BYTES"))
        self.refused(LIMITS["NAME_BYTES"], f"[group {'a' * past('NAME_BYTES')}]")
        self.refused(LIMITS["SECTIONS"], repeated("[group g{i}]\n", past("SECTIONS")))
        self.refused(LIMITS["KEYS_PER_SECTION"], repeated("key{i} = 1\n", past("KEYS_PER_SECTION")))
        self.refused(LIMITS["LIST_ITEMS"], "", f"source.weights=1 to {past('LIST_ITEMS')} step 1")
        self.refused(LIMITS["LIST_ITEMS"], "", "source.energy=1 to 100 keV step 1e-12 keV")

    def test_nesting(self):
        most, depth = LIMITS["NESTING"], past("NESTING") + 1
        groups = repeated("[group g{i}]\ngroup = g{next}\n", depth)
        self.refused(most, f"{groups}[group g{depth}]\n[sphere]\n{BALL}group = g0\n")
        guests = repeated("[sphere s{i}]\ninside = s{next}\n" + BALL, depth)
        self.refused(most, f"{guests}[sphere s{depth}]\n{BALL}")
        bases = repeated("[material m{i}]\nbase = m{next}\n", depth)
        self.refused(most, f"{bases}[material m{depth}]\nbase = pmma\n[sphere]\n{BALL}", "sphere.material=m0")
        self.refused(most, f"[material m]\ndensity = 1 g/cm3\nformula = {'(' * depth}C{')' * depth}\n")
        (self.folder / "deep.mat").write_bytes(b"\x80\x03" + b"(" * depth)
        self.refused(most, "[material m]\nfile = deep.mat\n")

    def test_tables_and_pickles(self):
        large = self.sparse("large.txt", past("TABLE_BYTES"))
        self.refused("limit of 256 MiB", f"[material m]\nfile = {large}\n")
        self.refused("limit of 256 MiB", "", f"source.spectrum={large}")
        self.refused("limit of 256 MiB", f"[spheres]\nmaterial = pmma\nfile = {large}\n")
        self.write("wide.txt", "1 " * past("TABLE_COLUMNS"))
        self.refused(LIMITS["TABLE_COLUMNS"], "", "source.spectrum=wide.txt")
        (self.folder / "long.txt").write_text("1 1\n" * past("TABLE_ROWS"))
        self.refused(LIMITS["TABLE_ROWS"], "", "source.spectrum=long.txt")
        self.sparse("large.mat", past("PICKLE_BYTES"), b"\x80\x03")
        self.refused("16 MiB", "[material m]\nfile = large.mat\n")
        (self.folder / "many.mat").write_bytes(b"\x80\x03" + b"N" * past("PICKLE_OBJECTS"))
        self.refused(LIMITS["PICKLE_OBJECTS"], "[material m]\nfile = many.mat\n")

    def test_bodies(self):
        kernel = self.sparse("large.cl", past("KERNEL_BYTES"))
        self.refused("limit of 1 MiB", f"[kernel]\nmaterial = pmma\nsize = 1, 1, 1 um\nfile = {kernel}\n")
        self.write("empty.h", "")
        self.write("many.cl", '#include "empty.h"\n' * past("KERNEL_INCLUDES"))
        self.refused("at most 256", "[kernel]\nmaterial = pmma\nsize = 1, 1, 1 um\nfile = many.cl\n")
        self.refused("limit of 8 GiB", MESH + self.sparse("large.stl", past("MESH_BYTES")))
        count = past("TRIANGLES")
        stl = self.sparse("many.stl", 84 + 50 * count, bytes(80) + struct.pack("<I", count))
        self.refused(LIMITS["TRIANGLES"], MESH + stl)
        np.lib.format.open_memmap(self.folder / "many.npy", "w+", np.float32, (count, 3, 3))
        self.refused(LIMITS["TRIANGLES"], MESH + "many.npy")
        self.write("face.obj", "v 0 0 0\nf" + " 1" * past("POLYGON_CORNERS"))
        self.refused(LIMITS["POLYGON_CORNERS"], MESH + "face.obj")
        for kind in "spheres", "metaballs":
            most = LIMITS[kind.upper()]
            self.refused(most, f"[{kind}]\n{BALL}size = 1, 1, 1 m\ncount = {most + 1}\n")
            np.lib.format.open_memmap(self.folder / "balls.npy", "w+", np.uint8, (10**8, 4))
            self.refused(most, f"[{kind}]\nmaterial = pmma\nunit = 1 um\nfile = balls.npy\n")
        np.lib.format.open_memmap(self.folder / "wide.npy", "w+", np.uint8, (4, 10**8))
        self.refused("columns", "[spheres]\nmaterial = pmma\nunit = 1 um\nfile = wide.npy\n")
        wide = past("PIXELS_PER_AXIS")
        np.lib.format.open_memmap(self.folder / "map.npy", "w+", np.uint8, (1000, wide))
        self.refused(wide - 1, "[map]\nmaterial = pmma\nunit = 1 um\npixel_size = 1 um\nfile = map.npy\n")
        raw = self.sparse("large.raw", 4096 * 4096 * 1025)
        volume = f"[volume]\nmaterial = pmma\nvoxel_size = 1 um\nfile = {raw}\nraw_size = 4096, 4096, 1025\n"
        self.refused(LIMITS["VOXELS"], volume)
        own = "[material m{i}]\ndelta = {next}e-9\nbeta = 0\n[sphere s{i}]\nradius = 1 um\nmaterial = m{i}\n"
        self.refused(LIMITS["MATERIALS_PER_PLANE"], repeated(own, past("MATERIALS_PER_PLANE")))
        self.refused(LIMITS["PLANES"], repeated("[sphere s{i}]\ndistance = {i} nm\n" + BALL, past("PLANES")))

    def test_counts(self):
        scan = "[scan]\ntype = tomography\nframes = 2\n"
        for name, text, setting in (
            ("PIXELS_PER_AXIS", "", "detector.pixels={}"),
            ("OVERSAMPLE", "", "simulation.oversample={}"),
            ("ENERGIES", "", "source.energy=1 to {} eV step 1 eV"),
            ("ENERGY_BINS", "type = counting\nexposure = 1 s\n", "detector.thresholds=1 to {} eV step 1 eV"),
            ("PLANES", "", "simulation.slices={}"),
            ("DISTANCES", "", "detector.distance=1 to {} mm step 1 mm"),
            ("SOURCE_POINTS", "", "source.points={}"),
            ("INSTANTS", scan, "scan.substeps={}"),
            ("FRAMES", scan, "scan.frames={}"),
            ("FRAMES", scan, "scan.flats={}"),
        ):
            self.refused(LIMITS[name], text, setting.format(past(name)))
        self.refused(LIMITS["QUEUES"], flags=["--queues", str(past("QUEUES"))])
        self.refused(LIMITS["OUTPUTS"], flags=repeated("-o {i}.npy ", LIMITS["OUTPUTS"]).split())

    def test_products_of_counts(self):
        """The run with too many tiles is literal, so that it keeps the tile that it is given."""
        self.refused(LIMITS["FRAMES"], "[scan]\ntype = tomography\nframes = 1000000\nrepeats = 1000000\n")
        spot = "source.distance=1 m", "source.size=1 um"
        self.refused(LIMITS["SOURCE_POINTS"], f"[sphere]\n{BALL}", *spot, "source.points=100000, 100000")
        self.refused(
            LIMITS["TILES"], "", "detector.pixels=1048576", "simulation.tile=8", "simulation.oversample=1"
        )
        self.refused(LIMITS["BLUR_PIXELS"], "blur = 1 m\n")
        self.refused(LIMITS["BLUR_PIXELS"], f"[sphere]\n{BALL}", "source.distance=1 m", "source.size=10 m")
        self.refused(LIMITS["WINDOW_SAMPLES"] // 2, "blur = 2 mm\nblur_shape = disk\n")
        counting = "type = counting\nexposure = 1 s\nthresholds = 1 to 20 keV step 1 keV\n"
        settings = "source.flux=1 ph/s/um2", "detector.distance=1 to 60 mm step 1 mm"
        self.refused(LIMITS["NEXUS_ENTRIES"], counting, *settings, flags=["-o", "refused.nx"])

    def test_lengths_and_energies(self):
        for setting in "detector.pixel_size=1e-14 m", "detector.distance=2e6 m":
            self.refused(setting.split(".")[1].split("=")[0], "", setting)
        self.refused("at least 0.001 keV", "", "source.energy=0.5 eV")
        self.refused("10000 keV", "", "source.energy=11 MeV")


if __name__ == "__main__":
    unittest.main()
