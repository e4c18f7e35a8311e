"""`syrisc run --verify` finds the hard windows, and reports their true difference from brute force."""

import json
import os
import unittest

import numpy as np
from harness import SOURCE, CommandTest

ROD = """
    [source]
    energy = 18 keV to 23 keV step 1 keV
    flux = 1e4 ph/s/um2
    [cylinder]
    radius = 150 um
    position = 173, 0, 0 um
    material = pmma
    [detector]
    pixels = 200, 6
    pixel_size = 2 um
    distance = 50 mm
"""

BEAD = """
    [source]
    energy = 20 keV
    [sphere]
    radius = 20 um
    material = pmma
    [detector]
    pixels = 64, 64
    pixel_size = 1 um
    distance = 30 cm
"""


class Verify(CommandTest):
    def verified(self, *settings):
        arguments = self.scene(ROD, settings)
        return json.loads(self.syrisc("run", *arguments, "-o", "out.npy", "--verify", "--json").stdout)[
            "verified"
        ]

    def test_the_difference_is_the_true_one(self):
        truth = self.image(ROD, "simulation.oversample=500, 1", "simulation.overlap=60, 16")
        for tolerance in 0.05, 0.001:
            window = self.verified(f"simulation.tolerance={tolerance}")[0]
            columns = slice(window["first"][0], window["first"][0] + window["size"][0])
            self.assertTrue(columns.start < 111 < columns.stop)
            self.assertEqual((window["energies"], window["slices"], window["oversample"][1]), (6, 2, 1))
            image = np.load(self.folder / "out.npy")[:, columns]
            error = np.sqrt(np.mean((image - truth[:, columns]) ** 2)) / image.mean()
            self.assertLess(window["difference"], tolerance)
            self.assertAlmostEqual(window["difference"], error, delta=0.1 * tolerance)

    def test_noise_and_flaws_stay_out_and_the_files_are_the_same(self):
        settings = "detector.type=counting", "detector.exposure=1 s", "detector.gain_spread=5 %"
        settings += "scan.type=sweep", "scan.key=source.flux", "scan.values=1e3, 2e3 ph/s/um2"
        self.assertLess(self.verified(*settings)[0]["difference"], 1e-3)
        np.testing.assert_array_equal(np.load(self.folder / "out.npy"), self.image(ROD, *settings))

    def test_the_bars_of_harmonics_are_sampled(self):
        run = "run", SOURCE / "examples" / "talbot.ini", "--verify", "--json", "--set=detector.pixels=128, 4"
        (window,) = json.loads(self.syrisc(*run).stdout)["verified"]
        self.assertGreater(window["oversample"][0], 100)
        self.assertLess(window["difference"], 1e-3)

    def test_grains_behind_gratings_do_not_fail_the_run(self):
        settings = "--set=simulation.tolerance=5 %", "--set=detector.pixels=176, 8", "--frames=0:1"
        report = self.syrisc("run", SOURCE / "examples" / "talbot_lau.ini", "--verify", *settings).stderr
        self.assertIn("brute force cannot sample", report)

    @unittest.skipIf("SYRISC_SANITIZE" in os.environ, "its minute goes to kernels, which no sanitizer sees")
    def test_a_tube_takes_fewer_energies(self):
        run = "run", SOURCE / "examples" / "microfocus.ini", "--verify", "--json"
        window = json.loads(self.syrisc(*run).stdout)["verified"][0]
        self.assertLess(window["energies"], 30)
        self.assertLess(window["difference"], 1e-3)

    def test_a_grid_that_does_not_fit_gets_coarser(self):
        run = "run", *self.scene(BEAD), "-o", "out.npy", "--verify", "--json"
        (window,) = json.loads(self.syrisc(*run, "--memory=100MiB").stdout)["verified"]
        wanted = json.loads(self.syrisc(*run).stdout)["verified"][0]
        self.assertLess(window["oversample"], wanted["oversample"])
        self.assertIsNone(wanted["uncertainty"])
        self.assertGreater(window["uncertainty"], 0)
        self.assertAlmostEqual(window["difference"], wanted["difference"], delta=window["uncertainty"])

    def test_a_zoom_is_refused(self):
        settings = "simulation.propagator=zoom", "simulation.field_size=20 um"
        self.assert_refused(ROD, "--verify cannot check a zoom", settings=settings, flags=["--verify"])

    def test_the_summary_and_a_literal_run(self):
        self.assertIn(
            "from brute force", self.syrisc("run", *self.scene(ROD), "-o", "a.npy", "--verify").stderr
        )
        self.assert_refused(
            ROD, "--verify", "oversample", settings=["simulation.oversample=2"], flags=["--verify"]
        )


if __name__ == "__main__":
    unittest.main()
