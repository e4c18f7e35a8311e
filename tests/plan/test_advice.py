"""Warnings and refusals for scenes that hardly mean what they say."""

import json
import unittest

from harness import SOURCE, CommandTest

BEAD = """
    [source]
    energy = 20 keV
    [sphere s]
    radius = 10 um
    material = pmma
    [detector]
    pixels = 32
    pixel_size = 1 um
    distance = 1 cm
"""
MESH = f"file = {SOURCE}/examples/mesh.obj\nunit = 10 um\nmaterial = pmma\n"


class Advice(CommandTest):
    def warnings(self, *settings, text=BEAD):
        return "\n".join(self.check(text, *settings)["warnings"])

    def test_bodies_in_odd_places(self):
        self.assertEqual(self.warnings("s.position=25, 0, 0 um"), "")
        self.assertIn("outside the image", self.warnings("s.position=27, 0, 0 um"))
        self.assertIn("outside the image", self.warnings("s.position=25, 0, 0 um", "source.distance=1 cm"))
        self.assertIn("behind the detector", self.warnings("s.position=0, 0, 5 cm"))
        self.assertIn("source lies within", self.warnings("s.radius=2 mm", "source.distance=1 mm"))

    def test_an_endless_fibre_in_a_smaller_body(self):
        text = f"{BEAD}[cylinder fibre]\nradius = 2 um\nmaterial = glass\n"
        self.assertIn("inside = s", self.warnings(text=text))
        for setting in "inside=s", "position=13, 0, 0 um", "radius=11 um", "length=30 um":
            self.assertNotIn("endless", self.warnings(f"fibre.{setting}", text=text))

    def test_a_mesh_outside_its_host(self):
        text = f"{BEAD}[mesh a]\n{MESH}[mesh b]\n{MESH}inside = a\n"
        self.assertNotIn("inside", self.warnings("b.unit=5 um", text=text))
        self.assertNotIn("inside", self.warnings("b.position=0, 0, 1 um", text=text))
        self.assertIn("wholly outside a", self.warnings("b.position=0, 0, 1 mm", text=text))
        flat = "detector.distance=0", "b.material=vacuum", "b.position=0, 0, 1 mm"
        self.assert_close(self.image(text, *flat), self.image(text, *flat, "b.inside="), 0)

    def test_ground_truth_that_needs_explaining(self):
        tank = f"{BEAD}[box tank]\nsize = 1, 1, 0.1 mm\nmaterial = water\nstage = off\n"
        truth = "output.delta=delta.npy"
        self.assertIn("difference", self.warnings(truth, "s.inside=tank", "s.stage=on", text=tank))
        self.assertIn(
            "plane over", self.warnings(truth, "tank.stage=on", "s.stage=on", "s.distance=1 mm", text=tank)
        )

    def test_a_literal_run_is_advised_no_oversampling_beyond_the_limit(self):
        coarse = "detector.pixel_size=1 m"
        self.assertIn("no oversample reaches", self.warnings(coarse, "simulation.oversample=1"))
        self.assertEqual(self.warnings(coarse), "")

    def test_refusals_name_the_remedy(self):
        for words, *settings in (
            ("type = counting", "detector.thresholds=10 keV"),
            ("type = laminography", "scan.type=tomography", "scan.tilt=3 deg"),
            ("bodies are: s", "bead.radius=1 um"),
            ("write Co", "s.material=CO"),
            ("a comment needs a space", "s.radius=5um;x"),
        ):
            self.assert_refused(BEAD, words, settings=settings)

    def test_a_formula_as_typed_wins(self):
        def describe(name):
            result = self.syrisc("material", name, "--density=1 g/cm3", "--energy=20keV", "--json")
            return json.loads(result.stdout)

        self.assertNotEqual(describe("HF")["beta"], describe("Hf")["beta"])
        self.assertEqual(describe("HF")["beta"], describe("FH")["beta"])


if __name__ == "__main__":
    unittest.main()
