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

    def test_elements_have_their_usual_densities(self):
        for name, density in ("Br", 3.10), ("selenium", 4.8), ("S", 2.07), ("Hg", 13.55), ("Ar", 1.66e-3):
            self.assert_close(self.constants(name, "-e", "20keV")["density_kg_per_m3"] / density, 1000, 5)

    def test_heavy_water_has_the_electrons_of_water(self):
        (light,), (heavy,) = (
            self.constants(name, "-e", "20keV", "--density=1 g/cm3")["delta"] for name in ("H2O", "(D2O)")
        )
        self.assert_close(heavy / light, 18.015 / 20.028, 2e-4)
        self.assert_close(self.constants("D2O", "-e", "20keV")["delta"][0] / heavy, 1.105, 1e-9)

    def test_alloys_are_read_by_mass(self):
        alloy = "[material alloy]\nformula = Ti6Al4V\ndensity = 4.43 g/cm3\n"
        settings = "slab.size=1, 1, 2 mm", "source.energy=40 keV"
        for name in "alloy", "Ti-6Al-4V", "Ti64":
            self.assert_close(self.image(SLAB + alloy, *settings, f"slab.material={name}"), 0.152, 1e-3)
        self.assert_close(
            self.image(SLAB + alloy, *settings, "slab.material=alloy", "alloy.formula=(Ti6Al4V)"), 0.195, 1e-3
        )
        self.assertIn("Si 10,", self.constants("AlSi10Mg", "-e", "20keV")["origin"])

    def test_abbreviations_are_what_users_mean(self):
        for short, name in (
            ("PP", "polypropylene"),
            ("SS", "steel"),
            ("PS", "polystyrene"),
            ("SU8", "su8"),
            ("CSI", "CsI"),
        ):
            expected = self.constants(name, "-e", "20keV")["beta"]
            self.assertEqual(self.constants(short, "-e", "20keV")["beta"], expected)
            self.write("own.txt", f"[material own]\nformula = {short}\n")
            self.assertEqual(self.constants("own.txt", "-e", "20keV")["beta"], expected)

    def test_a_name_with_two_readings_is_refused_with_both(self):
        self.assert_refused(SLAB, "CSi is the formula", "write CsI", settings=["slab.material=CSi"])
        self.assertIn("write CsI", self.syrisc("material", "CSi", status=2).stderr)
        self.assertIn("protactinium", self.syrisc("material", "PA", status=2).stderr)
        for name in (
            "AlSi12",
            "CuZn30",
            "Ti6Al7Nb",
            "Al-7Si",
            "Sn60Pb40",
            "AlSi7Mg0.3",
            "NiCr20",
            "Ti90Al6V4",
            "Au75Ag25",
        ):
            self.assertIn(
                "per cent by mass", self.syrisc("material", name, "--density=3 g/cm3", status=2).stderr
            )
        for name in (
            "CSi",
            "Ni3Al",
            "MoSi2",
            "SmCo5",
            "Cu6Sn5",
            "(Ni80Fe20)",
            "Ti2AlNb",
            "TiAl3",
            "Al2O3",
            "(AlSi12)",
        ):
            self.assertIn(name, self.constants(name, "--density=3 g/cm3", "-e", "20keV")["origin"])

    def test_names_are_listed_and_suggested(self):
        self.assertIn("soft_tissue", [material["name"] for material in self.constants()])
        self.assert_refused(SLAB.replace("water", "watter"), "scene.ini:5", 'did you mean "water"')


if __name__ == "__main__":
    unittest.main()
