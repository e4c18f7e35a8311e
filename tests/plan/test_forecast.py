"""What `check` tells of a run before it starts."""

import json
import unittest

from rows import ToleranceTest, section


class Forecast(ToleranceTest):
    def test_check_tells_of_few_energies_and_of_the_time(self):
        text = (
            section("source", type="tube", voltage="80 kV", current="0.1 mA", distance="10 cm", size="10 um")
            + section("sphere bead", radius="2 mm", material="pmma")
            + section("sphere other", radius="1 mm", material="pmma", distance="5 cm")
            + section("detector", pixels="1024, 1024", pixel_size="50 um", distance="50 cm")
        )
        report = self.check(text)
        self.assertLessEqual(report["energies"], 992 / 30)  # of the tube's bands
        self.assertLessEqual(report["error_estimate"], 1e-3)
        self.assertGreater(report["seconds_estimate"], 0)

    def test_check_tells_of_the_instants_of_a_shaking_scan(self):
        text = (
            section("source", energy="20 keV")
            + section("trajectory shake", amplitude="5, 0, 0 um", frequency="50 Hz")
            + section("sphere", radius="100 um", material="pmma", trajectory="shake")
            + section("detector", pixels="512, 512", pixel_size="1 um", distance="20 cm", exposure="1 s")
            + section("scan", type="tomography", frames=1000)
        )
        report, short = self.check(text), self.check(text, "scan.frames=10")
        self.assertIn(report["substeps"], range(8, 65))
        self.assertGreater(report["seconds_estimate"], 10 * short["seconds_estimate"])
        self.assertIn(f"{report['substeps']} sub-steps", self.syrisc("check", *self.scene(text)).stdout)

    def test_the_time_follows_the_samples_that_rims_take(self):
        """Between wide pixels that hardly show a rim and those over which it throws light."""
        ratios = []
        for energy, distance, blur, pixels in (60, 0.1, 60, 256), (40, 0.5, 30, 256), (20, 2, 0, 64):
            text = (
                section("source", energy=f"{energy} keV")
                + section(
                    "cylinder",
                    radius="2 mm",
                    rotation="0, 0, 31 deg",
                    material="pmma",
                    position=f"{2.3 * (pixels < 256)}, 0, 0 mm",
                )
                + section(
                    "detector", pixels=pixels, pixel_size="25 um", distance=f"{distance} m", blur=f"{blur} um"
                )
                + section("simulation", slices=1)
            )
            summary = json.loads(self.syrisc("run", *self.scene(text), "-o", "a.npy", "--json").stdout)
            ratios.append(self.check(text)["seconds_estimate"] / summary["samples"])
        self.assertLess(max(ratios), 10 * min(ratios), ratios)


if __name__ == "__main__":
    unittest.main()
