"""Beams that enter as amplitudes, and rays that cross filters and sensors obliquely."""

import unittest

import numpy as np
from harness import HC, CommandTest
from scipy import special

PER_SIGMA = np.sqrt(8 * np.log(2))

BEAM = """
[source]
energy = 10 keV
beam_size = 3 um
flux = 1e9 ph/s/mm2
[detector]
pixels = 128, 128
pixel_size = 0.5 um
distance = 1 m
type = counting
noise = off
exposure = 1 s
"""

# The lens has a focal length of 3.6 m.
LENS = (
    BEAM.replace("3 um", "100 um").replace("128, 128", "160, 160").replace("0.5 um", "2 um")
    + """
[material clear]
delta = 3.4722222e-6
beta = 0
[lens]
radius = 25 um
aperture = 600 um
material = clear
"""
)
FOCAL_LENGTH = 3.6

CONE = """
[source]
energy = 60 keV
distance = 10 cm
[filter]
material = cu
thickness = 1 mm
distance = -8 cm
[detector]
pixels = 61, 5
pixel_size = 4 mm
distance = 10 cm
"""


def places(count, pitch):
    return (np.arange(count) + 0.5 - count / 2) * pitch


def gaussian_beam(count, pitch, fwhm, distance, focal_length=np.inf, energy=10, source=np.inf, spot=0):
    """The mean flux in each pixel along one axis, as a share of that at the centre of the entrance."""
    sigma = fwhm / PER_SIGMA
    focused = sigma * (1 + distance / source - distance / focal_length)
    diffracted = HC / energy * distance / (4 * np.pi * sigma)
    width = np.sqrt(focused**2 + diffracted**2 + (spot / PER_SIGMA * distance / source) ** 2)
    return (
        (sigma / width * np.exp(-((places(count * 64, pitch / 64) / width) ** 2) / 2)).reshape(-1, 64).mean(1)
    )


class Accurate(CommandTest):
    def assert_within_tolerance(self, image, expected):
        self.assertLess(np.sqrt(np.mean((image - expected) ** 2)), 1e-3 * expected.mean())
        self.assert_close(image, expected, 2e-2 * expected.mean())


class Beams(Accurate):
    def test_a_narrow_beam_spreads(self):
        line = gaussian_beam(128, 0.5e-6, 3e-6, 1)
        self.assert_within_tolerance(self.image(BEAM), 250 * np.outer(line, line))

    def test_a_beam_within_one_pixel_keeps_its_photons(self):
        line = gaussian_beam(9, 13e-6, 3e-6, 1)
        image = self.image(BEAM, "detector.pixels=9, 9", "detector.pixel_size=13 um")
        self.assert_within_tolerance(image, 169e3 * np.outer(line, line))

    def test_each_energy_spreads_on_its_own_and_with_the_source(self):
        settings = "source.energy=8, 14 keV", "source.distance=2 m", "source.size=30, 10 um"
        expected = sum(
            np.outer(
                *(
                    gaussian_beam(128, 0.5e-6, 3e-6, 1, energy=energy, source=2, spot=spot)
                    for spot in (10e-6, 30e-6)
                )
            )
            for energy in (8, 14)
        )
        self.assert_within_tolerance(self.image(BEAM, *settings), 125 * expected)

    def test_a_lens_focuses_the_beam_and_makes_no_photons(self):
        for distance, image in zip((0, 1, 3), self.image(LENS, "detector.distance=0, 1, 3 m"), strict=True):
            line = gaussian_beam(160, 2e-6, 100e-6, distance, FOCAL_LENGTH)
            self.assert_within_tolerance(image, 4000 * np.outer(line, line))

    def test_a_lens_focuses_a_flux_map(self):
        line = 0.5 ** ((places(1001, 0.5e-6) / 50e-6) ** 2)
        np.save(self.folder / "beam.npy", np.outer(line, line))
        settings = (
            "source.flux_map=beam.npy",
            "source.flux_map_pixel_size=0.5 um",
            "source.flux_map_scale=peak",
        )
        line = gaussian_beam(160, 2e-6, 100e-6, 1, FOCAL_LENGTH)
        self.assert_within_tolerance(
            self.image(LENS, "source.beam_size=0 um", *settings), 4000 * np.outer(line, line)
        )

    def test_a_flux_maps_rim_diffracts_like_a_slit(self):
        np.save(self.folder / "slit.npy", np.ones((3, 2)))
        settings = (
            "source.flux_map=slit.npy",
            "source.flux_map_pixel_size=10.3, 7.1 um",
            "source.beam_size=0 um",
        )
        lines = []
        for width in 21.3e-6, 20.6e-6:
            ends = np.add.outer([width / 2, -width / 2], places(32 * 64, 1e-6 / 64))
            sines, cosines = special.fresnel(ends * np.sqrt(2 / (HC / 10 * 0.2)))
            lines.append(
                (np.diff(sines, axis=0) ** 2 + np.diff(cosines, axis=0) ** 2).reshape(-1, 64).mean(1) / 2
            )
        image = self.image(
            BEAM, *settings, "detector.pixels=32, 32", "detector.pixel_size=1 um", "detector.distance=0.2 m"
        )
        self.assert_within_tolerance(image, 1000 * np.outer(*lines))

    def test_a_lens_focuses_a_magnets_beam_at_each_energy(self):
        scene = LENS.replace(
            "beam_size = 100 um\nflux = 1e9 ph/s/mm2",
            "type = bending_magnet\nring_energy = 6 GeV\nfield = 0.4 T\ncurrent = 1 mA\ndistance = 1 m",
        )
        settings = (
            "source.energy=10, 11, 12 keV",
            "source.energy_range=10, 12 keV",
            "lens.focus=y",
            "detector.pixels=4, 160",
        )
        before, behind = self.image(
            scene, *settings, "detector.distance=0, 0.2 m", "lens.radius=2.5 um", "detector.pixel_size=4 um"
        )
        self.assertGreater(behind.max(), 1.2 * before.max())
        self.assert_close(behind.sum() * 1.2 / before.sum(), 1, 1e-3)

    def test_an_ideal_detector_divides_the_focused_beam_by_the_empty_one(self):
        line = gaussian_beam(40, 2e-6, 100e-6, 1, FOCAL_LENGTH) / gaussian_beam(40, 2e-6, 100e-6, 1)
        image = self.image(LENS, "detector.type=ideal", "detector.pixels=40, 40")
        self.assert_within_tolerance(image, np.outer(line, line))

    def test_a_body_on_either_side_leaves_the_beam_its_waist_at_the_stage(self):
        settings = "source.distance=2 m", "source.size=20, 0 um", "source.beam_size=9, 5 um"
        settings += "detector.pixels=32, 32", "detector.pixel_size=2 um", "detector.distance=0.3 m"
        void = "[material void]\ndelta = 0\nbeta = 0\n[sphere]\nradius = 9 um\nmaterial = void\n"
        expected = sum(
            np.outer(
                gaussian_beam(32, 2e-6, 5e-6, 0.3, energy=energy, source=2),
                gaussian_beam(32, 2e-6, 9e-6, 0.3, energy=energy, source=2, spot=20e-6),
            )
            for energy in (9, 10, 11)
        )
        for distance in -0.2, 0.15:
            image = self.image(
                BEAM + void, *settings, "source.energy=9, 10, 11 keV", f"sphere.distance={distance} m"
            )
            self.assert_within_tolerance(image, 4000 / 3 * expected)

    def test_a_lens_upstream_takes_the_beam_on_its_way_to_that_waist(self):
        rayleigh = 4 * np.pi * (4e-6 / PER_SIGMA) ** 2 / (HC / 10)
        parameter = 1 / (1 / complex(-0.7, rayleigh) - 1 / (FOCAL_LENGTH / 4)) + 0.9
        fwhm = 4e-6 * abs(parameter) / np.sqrt(parameter.imag * rayleigh)
        line = gaussian_beam(64, 1e-6, fwhm, 0) * 4e-6 / fwhm
        settings = (
            "source.beam_size=4 um",
            "lens.distance=-0.7 m",
            "lens.radius=6.25 um",
            "detector.distance=0.2 m",
        )
        image = self.image(LENS, *settings, "detector.pixels=64, 64", "detector.pixel_size=1 um")
        self.assert_within_tolerance(image, 1000 * np.outer(line, line))

    def assert_image_over_flat(self, source, body, *settings):
        scene = BEAM.replace("energy = 10 keV\nbeam_size = 3 um\nflux = 1e9 ph/s/mm2", source)
        expected = self.image(scene + body, *settings, "simulation.tolerance=0.03 %") / self.image(
            scene, *settings
        )
        self.assertLess(expected.min(), 0.8)
        self.assert_within_tolerance(self.image(scene + body, *settings, "detector.type=ideal"), expected)

    def test_an_ideal_detector_under_a_steep_beam_is_an_image_over_its_flat(self):
        source = "energy = 10 keV\nbeam_size = 0.3, 0.2 mm\nflux = 1e9 ph/s/mm2"
        rod = "[cylinder]\nradius = 0.1 mm\nrotation = 0, 0, 62 deg\nposition = 0, 50, 0 um\nmaterial = al\n"
        settings = "detector.pixels=24, 20", "detector.pixel_size=20 um", "simulation.propagator=none"
        for blur in 0, 50:
            self.assert_image_over_flat(source, rod, *settings, f"detector.blur={blur} um")

    def test_an_ideal_detector_sees_an_undulators_beam_soften_off_its_axis(self):
        source = (
            "type = undulator\nring_energy = 6 GeV\ncurrent = 1 mA\nperiod = 20 mm\nperiods = 30\n"
            "deflection = 1.2\nflux = 1e7 ph/s/mm2\ndistance = 30 m\nenergy_range = 7, 11 keV"
        )
        sheet = "[filter]\nthickness = 0.1 mm\nmaterial = al\n"
        self.assert_image_over_flat(
            source, sheet, "detector.pixels=24, 8", "detector.pixel_size=80 um", "detector.distance=0 m"
        )

    def test_a_few_energies_stand_for_an_undulators_maps(self):
        """The defaults, against a literal run with every energy."""
        source = "type = undulator\nring_energy = 6 GeV\ncurrent = 1 mA\nperiod = 20 mm\nperiods = 30\n"
        source += "deflection = 1.2\ndistance = 30 m\nenergy_range = 7, 11 keV"
        scene = BEAM.replace("energy = 10 keV\nbeam_size = 3 um\nflux = 1e9 ph/s/mm2", source)
        scene += "[wedge]\nsize = 3, 3, 0.3 mm\nmaterial = al\n"
        settings = "detector.pixels=23, 9", "detector.pixel_size=70 um", "detector.distance=0 m"
        settings += "detector.exposure=1 us", "detector.thresholds=5, 9.3 keV"
        settings += ("source.energy_resolution=0.2 %",)
        self.assertLess(self.check(scene, *settings)["energies"], 80)
        every = self.image(scene, *settings, "simulation.oversample=8")
        for image, expected in zip(self.image(scene, *settings), every, strict=True):
            self.assert_within_tolerance(image, expected)

    def test_turned_patches_see_the_same_beam(self):
        """Without refraction, a beam that enters only multiplies the image."""
        scene = BEAM + "[material dark]\ndelta = 0\nbeta = 1e-7\n"
        scene += "[box]\nsize = 0.6, 5, 0.2 mm\nrotation = 0, 0, 31 deg\nmaterial = dark\n"
        settings = "detector.pixels=48, 48", "detector.pixel_size=50 um", "detector.distance=1 cm"
        even = self.image(scene, *settings, "source.beam_size=0 mm")
        lines = (gaussian_beam(48, 50e-6, fwhm, 0) for fwhm in (7e-3, 4e-3))
        self.assert_within_tolerance(
            self.image(scene, *settings, "source.beam_size=4, 7 mm"), even * np.outer(*lines)
        )

    def test_an_ideal_detector_sees_a_magnets_beam_soften_off_its_middle(self):
        """The defaults, against a fine literal run."""
        magnet = "type = bending_magnet\nring_energy = 2.5 GeV\nfield = 1.5 T\ncurrent = 1 mA\ndistance = 9 m"
        scene = BEAM.replace("energy = 10 keV\nbeam_size = 3 um\nflux = 1e9 ph/s/mm2", magnet)
        box = "[box]\nsize = 0.6, 5, 0.2 mm\nrotation = 0, 0, 31 deg\nmaterial = al\n"
        settings = "detector.pixels=32, 32", "detector.pixel_size=80 um", "detector.distance=1 mm"
        settings += "source.energy_range=10, 30 keV", "detector.type=ideal"
        expected = self.image(
            scene + box, *settings, "simulation.propagator=none", "simulation.oversample=16"
        )
        self.assert_within_tolerance(self.image(scene + box, *settings), expected)

    def test_a_magnets_energies_enter_together_as_each_does_alone(self):
        """A source with a trajectory enters energy by energy. An ideal detector divides on turned grids."""
        magnet = "type = bending_magnet\nring_energy = 2.5 GeV\nfield = 1.5 T\ncurrent = 1 mA\ndistance = 3 m"
        scene = BEAM.replace("energy = 10 keV\nbeam_size = 3 um\nflux = 1e9 ph/s/mm2", magnet)
        rod = "[cylinder]\nradius = 90 um\nrotation = 0, 0, 31 deg\nmaterial = pmma\n"
        settings = "detector.pixels=37, 53", "detector.pixel_size=7 um", "detector.distance=0.2 m"
        settings += "source.energy_range=9, 30 keV", "detector.blur=9 um"
        still = "[trajectory still]\nvelocity = 0, 0, 0 um/s\n"
        alone = self.image(scene + rod + still, *settings, "source.trajectory=still")
        self.assert_close(self.image(scene + rod, *settings) / alone, 1, 3e-4)
        flat = self.image(scene, *settings)
        self.assert_within_tolerance(self.image(scene + rod, *settings, "detector.type=ideal"), alone / flat)

    def test_a_zoom_takes_the_beam_to_the_far_field(self):
        line = gaussian_beam(32, 10e-6, 3e-6, 4)
        settings = "simulation.propagator=zoom", "simulation.field_size=20 um"
        image = self.image(
            BEAM, *settings, "detector.distance=4 m", "detector.pixels=32, 32", "detector.pixel_size=10 um"
        )
        self.assert_within_tolerance(image, 1e5 * np.outer(line, line))


class Cones(Accurate):
    SECANTS = np.sqrt(1 + (places(61 * 8, 0.5e-3)[None] ** 2 + places(5 * 8, 0.5e-3)[:, None] ** 2) / 0.2**2)

    @staticmethod
    def binned(values):
        return values.reshape(5, 8, 61, 8).mean((1, 3))

    def test_a_filter_is_crossed_obliquely(self):
        """At the defaults, and in a literal run."""
        for settings in (), ("simulation.oversample=3", "simulation.propagator=none"):
            image = self.image(CONE, *settings)
            self.assert_close(image[2, [0, 30, 60]], [0.189, 0.240, 0.189], 1e-3)
            self.assert_close(image / self.binned(image[2, 30] ** self.SECANTS), 1, 3e-4)

    def test_a_filter_acts_as_a_block_does_in_a_wide_spectrum(self):
        """The defaults, against a literal run with every energy."""
        settings = "source.energy=20 to 120 step 2 keV", "filter.material=w", "filter.thickness=0.1 mm"
        block = "[box]\nsize = 1000, 1000, 20 mm\nmaterial = al\n"
        sheet = "[box sheet]\nsize = 1000, 1000, 0.1 mm\nmaterial = w\ndistance = -8 cm\n"
        bare = CONE.replace("[filter]\nmaterial = cu\nthickness = 1 mm\ndistance = -8 cm\n", "")
        expected = self.image(
            bare + block + sheet, settings[0], "simulation.oversample=3", "simulation.propagator=none"
        )
        self.assert_close(self.image(CONE + block, *settings) / expected, 1, 1e-3)

    def test_a_tilted_filter_is_thicker_on_one_side(self):
        straight = self.image(CONE)[2, 30]
        slopes, tilt = places(61, 4e-3) / 0.2, np.radians(20)
        expected = straight ** (np.hypot(1, slopes) / (np.cos(tilt) + slopes * np.sin(tilt)))
        self.assert_close(self.image(CONE, "filter.rotation=0, 20, 0 deg")[2] / expected, 1, 1e-3)

    def test_a_sensor_stops_more_of_an_oblique_ray(self):
        counted = (
            "source.flux=1e6 ph/s/mm2",
            "detector.type=counting",
            "detector.noise=off",
            "detector.exposure=1 s",
        )
        perfect = self.image(CONE, *counted)
        for sensor in "si", "gaas":
            share = (
                self.image(
                    CONE,
                    *counted,
                    f"detector.sensor={sensor}",
                    "detector.thickness=1 mm",
                    "detector.absorption=total",
                )
                / perfect
            )
            self.assert_close(share / self.binned(1 - (1 - share[2, 30]) ** self.SECANTS), 1, 3e-4)


if __name__ == "__main__":
    unittest.main()
