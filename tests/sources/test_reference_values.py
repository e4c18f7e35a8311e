"""The outside table of reference values, reproduced through the command to 1e-3."""

import json
import unittest

import numpy as np
from harness import CommandTest

PIXEL = "[detector]\npixels = 1, 1\npixel_size = 1 um\ndistance = 0 m\nexposure = 1 s\nnoise = off\n"
ONE_PHOTON = "[source]\nenergy = 20 keV\nflux = 1e6 ph/s/mm2\n" + PIXEL
FWHM = np.sqrt(8 * np.log(2))


def keys(section, **values):
    return [f"{section}.{key.rstrip('_')}={value}" for key, value in values.items()]


class ReferenceValues(CommandTest):
    def setUp(self):
        super().setUp()
        self.values = json.loads(self.shared("reference/values.json").read_text())

    def material(self, name):
        return self.shared(f"files/syris/{name}").resolve()

    def assert_matches(self, actual, reference):
        self.assert_close(actual / reference.get("textbook", reference["independent"]), 1, 1e-3)

    def test_magnets(self):
        """A single energy takes 0.1 % bandwidth."""
        for kind in "bending_magnet", "wiggler":
            given = self.values[kind]["inputs"]
            source = keys(
                "source",
                type=kind,
                ring_energy=f"{given['ring_GeV']} GeV",
                current=f"{given['current_A']} A",
                field=f"{given['field_T']} T",
                distance="1000 m",
                **({"periods": given["periods"]} if kind == "wiggler" else {}),
            )
            for row in self.values[kind]["rows"]:
                pixel = keys("detector", type="counting", centre=f"0, {row['psi_rad'] * 1000} m")
                counts = self.image(f"[source]\nenergy = {row['energy_keV']} keV\n{PIXEL}", *source, *pixel)
                self.assert_matches(counts * 1e12, row["ph_per_s_mrad2_0p1bw"])

    def test_filters(self):
        for row in self.values["filters"]["rows"]:
            foil = keys("filter", material=self.material(row["file"]), thickness=f"{row['thickness_m']} m")
            image = self.image(ONE_PHOTON, f"source.energy={row['energy_keV']} keV", *foil)
            self.assert_matches(image, row["intensity_transmission"])

    def test_a_gaussian_band(self):
        given = self.values["gaussian_filter"]["inputs"]
        for row in self.values["gaussian_filter"]["rows"]:
            self.write("line.txt", f"energy [keV], flux [ph/s/mm2]\n{row['energy_keV']}, 1e6\n")
            band = keys(
                "source",
                spectrum="line.txt",
                monochromator=f"{given['centre_keV']} keV",
                bandwidth=FWHM * given["sigma_keV"] / given["centre_keV"],
                monochromator_transmission=given["peak"],
            )
            image = self.image(PIXEL, "detector.type=counting", *band)
            self.assert_matches(image, row["intensity_transmission"])

    def test_scintillators(self):
        for row in self.values["scintillator"]["rows"]:
            screen = keys(
                "detector",
                type="indirect",
                scintillator=self.material(row["file"]),
                thickness=f"{row['thickness_m']} m",
                yield_=f"{row['yield_per_keV']} /keV",
                collection=1,
            )
            image = self.image(ONE_PHOTON, f"source.energy={row['energy_keV']} keV", *screen)
            self.assert_matches(image, row["visible_per_incident_xray"])

    def test_lenses(self):
        self.write("efficiency.txt", "500 0.3\n700 0.5\n")
        for row in self.values["lens_detector"]["rows"]:
            microscope = keys(
                "detector",
                type="indirect",
                scintillator=self.material("luag.mat"),
                thickness="50 um",
                yield_="14 /keV",
                emission="600 nm",
                emission_width="50 nm",
                quantum_efficiency_table="efficiency.txt",
                refractive_index=row["scintillator_index"],
                magnification=row["magnification"],
                pixel_size=f"{row['magnification']} um",
                transmission=row["lens_transmission"],
                **({"aperture": row["na_given"]} if row["na_given"] else {"f_number": row["f_number"]}),
            )
            self.assert_matches(self.image(ONE_PHOTON, *microscope), row["electrons_per_incident_20keV_xray"])

    def test_cameras(self):
        """The table has no X-ray noise, so its photoelectrons are given as dark ones."""
        for row in self.values["camera"]["rows"]:
            mean, variance = row["mean"]["textbook"], row["variance"]["textbook"]
            if row["dtype"] != "uint16" or mean + 5 * np.sqrt(variance) > 2 ** row["bits"]:
                continue
            camera = keys(
                "detector",
                type="indirect",
                scintillator="luag",
                thickness="50 um",
                collection=1,
                pixels=512,
                noise="on",
                gain=row["gain_counts_per_e"],
                dark=row["dark_e"] + row["photoelectrons"],
                read_noise=row["read_sigma_e"],
                bits=row["bits"],
            )
            image = self.image(ONE_PHOTON, "source.flux=1e-9 ph/s/mm2", *camera)
            self.assert_matches(image.mean(), row["mean"])
            self.assert_close(image.var() / variance, 1, 4 * np.sqrt(2 / image.size))

    def test_source_blur(self):
        scene = ONE_PHOTON + "[sphere]\nradius = 1 um\nmaterial = pmma\n"
        for row in self.values["source_blur"]["rows"]:
            height, width = row["source_fwhm_yx_m"]
            source = keys("source", size=f"{width}, {height} m", distance=f"{row['source_sample_m']} m")
            blur = self.check(scene, *source, f"detector.distance={row['sample_detector_m']} m")[
                "source_blur"
            ]
            self.assert_matches(blur[0], row["fwhm_x_m"])
            self.assert_matches(blur[1], row["fwhm_y_m"])


if __name__ == "__main__":
    unittest.main()
