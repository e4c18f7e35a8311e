"""What `check` tells of a run before it starts."""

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


if __name__ == "__main__":
    unittest.main()
