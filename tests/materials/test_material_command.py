import json
import unittest

import numpy as np
import pickled
from harness import HC, CommandTest

SLAB = """
    [source]
    energy = 20 keV
    [box slab]
    size = 1000, 1000, 1 mm
    material = water
    [detector]
    pixels = 16
    pixel_size = 1 um
    distance = 0 m
"""


class MaterialTest(CommandTest):
    def constants(self, *arguments):
        return json.loads(self.syrisc("material", *arguments, "--json").stdout)

    def test_beer_lambert_matches_nist(self):
        for material, per_cm in ("water", 0.8096), ("Aluminium", 3.441 * 2.699), ("pmma", 0.5714 * 1.19):
            self.assert_close(-np.log(self.image(SLAB, f"slab.material={material}")) / (per_cm / 10), 1, 1e-3)

    def test_energies_add_by_their_weights(self):
        attenuation = np.array(self.constants("bone", "--energy", "15, 20, 40 keV")["attenuation_per_m"])
        image = self.image(
            SLAB, "slab.material=bone", "source.energy=15, 20, 40 keV", "source.weights=5, 2, 1"
        )
        self.assert_close(image, np.average(np.exp(-attenuation * 1e-3), weights=[5, 2, 1]), 1e-5)

    def test_the_molybdenum_edge_does_not_ring(self):
        foil = f"slab.material={self.shared('files/cxro_Mo_delta.dat').resolve()}", "slab.size=1, 1, 0.01 mm"
        for energy, expected in (
            (19.9, 0.881),
            (20.1, 0.439),
            (30, np.exp(-4 * np.pi * 9.34458e-8 * 30e-5 / HC)),
        ):
            self.assert_close(self.image(SLAB, *foil, f"source.energy={energy} keV"), expected, 5e-4)

    def test_printed_constants_are_a_material(self):
        printed = self.syrisc("material", "H2O2", "--density=1.45 g/cm3", "--energy=10 to 30 keV step 5 keV")
        self.write("peroxide.txt", printed.stdout)
        section = "[material direct]\nformula = H2O2\ndensity = 1.45 g/cm3\n"
        expected = self.image(SLAB + section, "slab.material=direct")
        self.assert_close(self.image(SLAB, "slab.material=peroxide.txt"), expected, 1e-6)
        self.assert_refused(
            SLAB,
            "peroxide.txt covers 10 to 30 keV",
            settings=["slab.material=peroxide.txt", "source.energy=31 keV"],
        )

    def test_pickles_of_every_binary_protocol(self):
        indices = np.array([4e-6 + 1e-8j, 1e-6 + 1e-9j])
        for protocol, dtype in (3, ">c8"), (4, "<c16"), (5, "<c8"):
            data = pickled.dumps([5000, 10000], "electron_volt", indices.astype(dtype), protocol)
            (self.folder / "saved").write_bytes(data)
            constants = self.constants("saved")
            self.assertEqual(constants["energy_keV"], [5, 10])
            self.assert_close(constants["delta"] / indices.real, 1, 1e-7)
            self.assert_close(constants["beta"] / indices.imag, 1, 1e-7)

    def test_names_are_listed_and_suggested(self):
        self.assertIn("soft_tissue", [material["name"] for material in self.constants()])
        self.assert_refused(SLAB.replace("water", "watter"), "scene.ini:5", 'did you mean "water"')


if __name__ == "__main__":
    unittest.main()
