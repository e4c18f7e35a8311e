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
ONE_QUEUE = "--devices", "cpu", "--queues", "1"
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}


class Tiles(CommandTest):
    """Mostly literal runs, whose tiles are those that the scene asks for."""

    def assert_seamless(self, tolerance, tile, *settings):
        self.assertEqual(self.check(LITERAL, *settings)["tiles"], [1, 1])
        self.assert_close(
            self.image(LITERAL, *settings, f"simulation.tile={tile}"),
            self.image(LITERAL, *settings),
            tolerance,
        )

    def test_at_the_defaults(self):
        scene = SCENE, "source.energy=20 keV", "detector.blur=2 um"
        self.assert_close(self.image(*scene, "simulation.tile=60"), self.image(*scene), 1e-4)

    def test_tiles_smaller_than_their_margin(self):
        self.assert_seamless(1e-4, "41, 37")

    def test_with_oversampling(self):
        self.assert_seamless(1e-4, 60, "simulation.oversample=2")

    def test_with_slices_and_a_blurred_cone_beam(self):
        self.assert_seamless(1e-4, 60, "simulation.slices=3", "source.distance=2 m", "source.size=30, 10 um")

    def test_with_the_exact_propagator(self):
        self.assert_seamless(1e-3, 60, "simulation.propagator=angular_spectrum")

    def test_tiles_that_no_body_meets_are_the_empty_beam(self):
        image = self.image(LITERAL, "detector.pixels=700, 101", "simulation.tile=41, 37")
        self.assert_close(image[:, 275:425], self.image(LITERAL), 1e-4)
        self.assert_close(image[:, :100], 1, 1e-6)

    def test_a_short_overlap_is_warned_of(self):
        self.assertIn("overlap", "".join(self.check(LITERAL, "simulation.overlap=8")["warnings"]))
        self.assertNotIn("overlap", "".join(self.check(LITERAL, "simulation.overlap=100")["warnings"]))


class Memory(CommandTest):
    def test_a_cap_is_kept_by_tiling(self):
        arguments = self.scene(LITERAL, ["detector.pixels=1500, 1000", "source.energy=20 keV"])
        summary = json.loads(
            self.syrisc("run", *arguments, "-o", "big.npy", "--memory", "4MiB", "--json").stdout
        )
        self.assertGreater(np.prod(summary["tiles"]), 4)
        self.assertLessEqual(summary["devices"][0]["bytes_peak"], 4 << 20)
        small = self.image(LITERAL, "source.energy=20 keV", "detector.pixels=150, 100")
        self.assert_close(np.load(self.folder / "big.npy")[450:550, 675:825], small, 1e-4)

    def test_host_memory_does_not_grow_with_the_image(self):
        def resident(pixels):
            arguments = self.scene(
                LITERAL, [f"detector.pixels={pixels}", "source.energy=20 keV", "simulation.tile=256"]
            )
            command = [SYRISC, "run", *arguments, "-o", "big.tif", "--quiet"]
            quiet = {
                **os.environ,
                "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":quarantine_size_mb=1",
            }
            with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL, env=quiet) as process:
                _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            return usage.ru_maxrss * 1024

        resident("1000, 1000")
        self.assertLess(resident("8000, 6000") - resident("1000, 1000"), 8000 * 6000 * 4 / 8)

    def test_what_cannot_be_tiled_and_does_not_fit_is_refused(self):
        flags = "--memory", "16MiB"
        periodic = "simulation.boundary=periodic", "detector.pixels=4096, 4096"
        self.assert_refused(LITERAL, "needs", "available", "periodic", settings=periodic, flags=flags)
        self.assert_refused(
            LITERAL, "needs", "available", "margins", settings=["detector.distance=90 m"], flags=flags
        )


class Workers(CommandTest):
    def test_queues_and_devices_change_nothing(self):
        for settings in [], ["simulation.tile=41, 37"], ["simulation.tile=41, 37", "simulation.fft=clfft"]:
            alone = self.image(LITERAL, *settings, flags=["--devices", "cpu"])
            for flags in ["--queues", "1"], ["--queues", "3"]:
                with self.subTest(settings=settings, flags=flags):
                    shared = self.image(
                        LITERAL, *settings, flags=["--devices", "cpu", *flags], env=TWO_DEVICES
                    )
                    self.assert_close(shared, alone, 0)

    def shares(self, *settings):
        arguments = [*self.scene(LITERAL, settings), "-o", "image.npy", "--json", "--devices", "cpu"]
        summary = json.loads(self.syrisc("run", *arguments, env=TWO_DEVICES).stdout)
        self.assertEqual(summary["tiles"], [1, 1])
        return sum(device["items"] for device in summary["devices"])

    def test_only_a_long_image_is_split_by_energy(self):
        self.assertEqual(self.shares(), 1)
        self.assertEqual(self.shares(*LONG), 2)
        self.assert_close(np.load(self.folder / "image.npy"), self.image(LITERAL, *LONG, flags=ONE_QUEUE), 0)


if __name__ == "__main__":
    unittest.main()
