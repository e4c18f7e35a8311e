"""Tiles, queues, devices and memory must not change the image."""

import json
import os
import subprocess
import unittest

import numpy as np
from harness import SYRISC, CommandTest
from optics import RESIN

SCENE = f"""
[source]
energy = 14 keV to 26 keV step 2 keV
{RESIN}
[sphere bead]
radius = 30.3 um
position = 20, -10, 0 um
material = resin
[cylinder fibre]
radius = 8 um
position = -40, 0, 0 um
rotation = 0, 0, 25 deg
material = resin
[detector]
pixels = 150, 101
pixel_size = 1 um
distance = 20 cm
"""
LITERAL = SCENE + "[simulation]\noversample = 1\n"
# So many energies that the plan cuts them into two chunks.
LONG = "source.energy=14 keV to 26 keV step 0.0016 keV", "simulation.overlap=64"
LINE = "source.energy=20 keV"
ONE_QUEUE = "--devices", "cpu", "--queues", "1"
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}


class Tiles(CommandTest):
    """At the defaults, `tile` limits the transforms. Only a literal run cuts the image by it."""

    def assert_seamless(self, tolerance, tile, *settings, text=LITERAL):
        self.assertEqual(self.check(text, *settings)["tiles"], [1, 1])
        tiled = self.image(text, *settings, f"simulation.tile={tile}")
        self.assert_close(tiled, self.image(text, *settings), tolerance)

    def test_with_a_blur(self):
        self.assert_seamless(1e-4, 60, LINE, "detector.blur=2 um", text=SCENE)

    def test_literal_tiles_smaller_than_their_margin(self):
        self.assert_seamless(1e-4, "41, 37")

    def test_literal_tiles_with_oversampling(self):
        self.assert_seamless(1e-4, 60, "simulation.oversample=2")

    def test_with_slices_and_a_blurred_cone_beam(self):
        settings = "simulation.slices=3", "source.distance=2 m", "source.size=30, 10 um"
        self.assert_seamless(1e-4, 60, *settings, LINE, text=SCENE)
        self.assert_seamless(1e-4, 60, *settings)

    def test_with_the_exact_propagator(self):
        exact = "simulation.propagator=angular_spectrum"
        self.assert_seamless(1e-3, 60, exact, LINE, "detector.blur=2 um", text=SCENE)
        self.assert_seamless(1e-3, 60, exact)

    def test_tiles_that_no_body_meets_are_the_empty_beam(self):
        wide = self.image(SCENE, LINE, "detector.pixels=2100, 101")
        self.assert_converged(wide[:, 975:1125], self.image(SCENE, LINE))
        self.assert_close(wide[:, :600], 1, 1e-6)
        literal = self.image(LITERAL, "detector.pixels=700, 101", "simulation.tile=41, 37")
        self.assert_close(literal[:, 275:425], self.image(LITERAL), 1e-4)
        self.assert_close(literal[:, :100], 1, 1e-6)

    def test_a_literal_run_warns_of_a_short_overlap(self):
        self.assertIn("overlap", "".join(self.check(LITERAL, "simulation.overlap=8")["warnings"]))
        self.assertNotIn("overlap", "".join(self.check(LITERAL, "simulation.overlap=100")["warnings"]))


class Memory(CommandTest):
    def capped(self, text, mebibytes):
        """The middle of a large image."""
        arguments = *self.scene(text, ["detector.pixels=1500, 1000", LINE]), "--memory", f"{mebibytes}MiB"
        summary = json.loads(self.syrisc("run", *arguments, "-o", "big.npy", "--json").stdout)
        self.assertGreater(np.prod(summary["tiles"]), 4)
        self.assertLessEqual(summary["devices"][0]["bytes_peak"], mebibytes << 20)
        return np.load(self.folder / "big.npy")[450:550, 675:825]

    def test_a_cap_is_kept(self):
        self.assert_converged(self.capped(SCENE, 32), self.image(SCENE, LINE, "detector.pixels=150, 100"))

    def test_a_literal_run_keeps_a_smaller_cap_by_tiling(self):
        self.assert_close(
            self.capped(LITERAL, 4), self.image(LITERAL, LINE, "detector.pixels=150, 100"), 1e-4
        )

    def growth(self, text, pixels, *settings, flags=()):
        """Of the host's memory, from an image of 1000 x 1000 pixels."""

        def resident(pixels):
            arguments = self.scene(text, [f"detector.pixels={pixels}", LINE, *settings])
            command = [SYRISC, "run", *arguments, "-o", "big.tif", "--quiet", *flags]
            quiet = {
                **os.environ,
                "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1",
            }
            with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL, env=quiet) as process:
                _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            return usage.ru_maxrss * 1024

        resident("1000, 1000")
        return resident(pixels) - resident("1000, 1000")

    def test_host_memory_does_not_grow_with_the_image(self):
        """The cap keeps out the buffers of patches, which a CPU device takes from the host."""
        gentle = "detector.distance=1 mm", "detector.blur=3 um"
        self.assertLess(self.growth(SCENE, "4000, 3000", *gentle, flags=["--memory=32MiB"]), 4000 * 3000)

    def test_nor_does_it_in_a_literal_run(self):
        self.assertLess(self.growth(LITERAL, "8000, 6000", "simulation.tile=256"), 8000 * 6000 * 4 / 8)

    def test_what_does_not_fit_is_refused(self):
        flags = "--memory", "8MiB"
        periodic = "simulation.boundary=periodic", "detector.pixels=256", LINE
        self.assert_refused(SCENE, "do not fit", "more memory", settings=periodic, flags=flags)
        periodic, far = ("simulation.boundary=periodic", "detector.pixels=4096"), ["detector.distance=90 m"]
        for text in SCENE, LITERAL:
            self.assert_refused(text, "needs", "available", "boundary = open", settings=periodic, flags=flags)
            self.assert_refused(text, "needs", "available", "margins", settings=far, flags=flags)


class Workers(CommandTest):
    def assert_same_bits(self, text, *settings):
        alone = self.image(text, *settings, flags=["--devices", "cpu"])
        for queues in 1, 3:
            with self.subTest(settings=settings, queues=queues):
                flags = "--devices", "cpu", "--queues", queues
                self.assert_close(self.image(text, *settings, flags=flags, env=TWO_DEVICES), alone, 0)

    def test_queues_and_devices_change_nothing(self):
        settings = "detector.pixels=1301, 37", "detector.centre=215, 0 um", "detector.blur=2 um"
        self.assertEqual(self.check(SCENE, *settings)["tiles"], [3, 1])
        self.assert_same_bits(SCENE, *settings)

    def test_nor_do_they_in_literal_tiles(self):
        for settings in [], ["simulation.tile=41, 37"], ["simulation.tile=41, 37", "simulation.fft=clfft"]:
            self.assert_same_bits(LITERAL, *settings)

    def shares(self, *settings):
        arguments = [*self.scene(LITERAL, settings), "-o", "image.npy", "--json", "--devices", "cpu"]
        summary = json.loads(self.syrisc("run", *arguments, env=TWO_DEVICES).stdout)
        self.assertEqual(summary["tiles"], [1, 1])
        return sum(device["items"] for device in summary["devices"])

    def test_only_a_long_literal_image_is_split_by_energy(self):
        self.assertEqual(self.shares(), 1)
        self.assertEqual(self.shares(*LONG), 2)
        self.assert_close(np.load(self.folder / "image.npy"), self.image(LITERAL, *LONG, flags=ONE_QUEUE), 0)


if __name__ == "__main__":
    unittest.main()
