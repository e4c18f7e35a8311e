import re
import unittest

import numpy as np
from harness import HC, SOURCE, CommandTest
from scipy import constants, integrate, special

COUNTER = """
    [detector]
    type = counting
    noise = off
    exposure = 2 s
    pixels = 48, 40
    pixel_size = 10 um
    distance = 0 m
"""
LINE = "[source]\nenergy = 20 keV\nflux = 1e9 ph/s/mm2\n" + COUNTER
MAGNET = "[source]\npreset = topotomo\nsize = 0 um\nenergy_range = 10, 30 keV\n" + COUNTER
EDGE = """
    [source]
    energy = 20 keV
    distance = 1 m
    size = 60 um
    [box half]
    size = 2, 2, 0.001 mm
    position = 1, 0, 0 mm
    material = opaque
    [detector]
    pixels = 96, 4
    pixel_size = 2 um
    distance = 50 cm
"""
BARS = """
    [source]
    energy = 30 keV
    distance = 10 cm
    size = 1, 0 mm
    [grating bars]
    period = 40 um
    thickness = 1 um
    material = opaque
    [detector]
    pixels = 128, 4
    pixel_size = 2.5 um
    distance = 10 cm
"""
TALBOT_LAU = """
    [source]
    energy = 25 keV
    distance = 1 m
    size = 0.4 mm
    grating_period = 24.7968 um
    [material quarter_wave]
    delta = 1.23984e-6
    beta = 0
    [grating g1]
    period = 4 um
    thickness = 10 um
    material = quarter_wave
    [grating g2]
    period = 4.76933 um
    thickness = 1 um
    material = opaque
    distance = 19.2333 cm
    [detector]
    pixels = 8, 4
    pixel_size = 47.6933 um
    distance = 19.2333 cm
"""


def magnet_density(energy, angle):
    """Photons per second, steradian and keV from TopoTomo."""
    gamma = 2.5e9 * constants.e / (constants.m_e * constants.c**2)
    ratio = energy / (1.5e-3 * constants.hbar * 1.5 * gamma**2 / constants.m_e)
    stretch = 1 + (gamma * angle) ** 2
    argument = ratio * stretch**1.5 / 2
    bessels = special.kv(2 / 3, argument) ** 2 + (1 - 1 / stretch) * special.kv(1 / 3, argument) ** 2
    scale = 3 * constants.alpha / (4 * np.pi**2) * gamma**2 * 0.2 / constants.e
    return scale * (ratio * stretch) ** 2 * bessels / energy


def positions(count, pixel):
    return (np.arange(count) + 0.5 - count / 2) * pixel


class BeamlineTest(CommandTest):
    def test_counts_are_flux_times_area_and_time(self):
        self.assert_close(self.image(LINE) / 2e5, 1, 1e-6)

    def test_flux_falls_with_the_square_of_distance(self):
        self.assert_close(
            self.image(LINE, "source.distance=1 m", "detector.distance=2 m") / (2e5 / 9), 1, 1e-5
        )

    def test_a_magnets_counts_follow_schwinger_also_in_literal_tiles(self):
        settings = "detector.pixel_size=10, 200 um", "detector.exposure=1 ms"
        angles = positions(40 * 15, 200e-6 / 15) / 30
        flux = integrate.quad_vec(lambda energy: magnet_density(energy, angles), 10, 30)[0]
        expected = flux.reshape(40, 15).mean(1)[:, None] * 10e-6 * 200e-6 / 30**2 * 1e-3
        self.assert_close(self.image(MAGNET, *settings) / expected.repeat(48, 1), 1, 1e-3)
        literal = *settings, "simulation.oversample=3"  # which cuts even so small an image into tiles
        whole = self.image(MAGNET, *literal)
        self.assert_close(self.image(MAGNET, *literal, "simulation.tile=20, 12") / whole, 1, 1e-5)

    def test_the_electrons_size_and_divergence_widen_a_magnets_beam(self):
        settings = "detector.pixel_size=10, 300 um", "detector.exposure=1 ms", "detector.pixels=2, 40"
        angles = positions(3000, 20e-6) / 30
        flux = integrate.quad_vec(lambda energy: magnet_density(energy, angles), 10, 30)[0]
        for size, divergence in (0.5e-3, 0), (2e-3, 90e-6), (0, 600e-6):
            blur = 0.5 ** ((2 * positions(2999, 20e-6) / np.hypot(size, 30 * divergence)) ** 2)
            expected = np.convolve(flux, blur / blur.sum(), "same")[1200:1800].reshape(40, 15).mean(1)
            electrons = f"source.size={size} m", f"source.divergence={divergence} rad"
            image = self.image(MAGNET, *settings, *electrons)
            self.assert_close(image[:, 0] / (expected * 10e-6 * 300e-6 / 30**2 * 1e-3), 1, 1e-3)

    def test_beam_profile_and_flux_map_multiply(self):
        ramp = np.linspace(1, 3, 48) * np.ones((40, 1))
        np.save(self.folder / "ramp.npy", ramp)
        settings = (
            "source.flux_map=ramp.npy",
            "source.flux_map_pixel_size=10 um",
            "source.beam_size=0, 0.3 mm",
        )
        across = np.interp(positions(48 * 16, 1 / 16), positions(48, 1), ramp[0] / 2)
        down = 0.5 ** ((positions(40 * 16, 10e-6 / 16) / 0.15e-3) ** 2)
        expected = np.outer(down.reshape(40, 16).mean(1), across.reshape(48, 16).mean(1))
        self.assert_converged(self.image(LINE, *settings) / 2e5, expected)

    def test_source_size_blurs_an_edge_by_its_projection(self):
        """At the defaults, and in a literal run with points given by hand."""
        sine, cosine = special.fresnel(-positions(192 * 32, 2e-6 / 32) * np.sqrt(2 / (HC / 20 * 0.5 * 1.5)))
        sharp = ((cosine + 0.5) ** 2 + (sine + 0.5) ** 2) / 2
        kernel = 0.5 ** ((positions(96 * 32 + 1, 2e-6 / 32) / 15e-6) ** 2)
        expected = np.convolve(sharp, kernel / kernel.sum(), "valid").reshape(96, 32).mean(1)
        self.assert_converged(self.image(EDGE), np.tile(expected, (4, 1)))
        # Many points, since each shifts the hard edge by whole samples.
        self.assert_close(self.image(EDGE, "simulation.oversample=4", "source.points=401, 1"), expected, 2e-3)

    def test_the_beam_follows_its_trajectory(self):
        moving = "[trajectory drift]\nvelocity = 0, 20, 0 um/s\n"
        moving += "[scan]\ntype = time_series\nframes = 2\ninterval = 3 s\n"
        settings = "source.beam_size=0, 60 um", "source.trajectory=drift", "detector.exposure=1 ms"
        rows = self.image(LINE + moving, *settings).sum(2)
        self.assert_close(rows @ positions(40, 10e-6) / rows.sum(1), [0, 60e-6], 1e-7)

    def test_a_source_grating_keeps_the_fringes_of_a_wide_spot(self):
        def fringe(*settings):
            row = self.image(BARS, *settings)[0]
            return abs(np.fft.rfft(row)[4] / row.sum())

        point = fringe("source.size=0 um")
        self.assertGreater(point, 0.5)
        self.assertLess(fringe(), 1e-3)
        self.assert_close(
            fringe("source.grating_period=80 um", "source.grating_duty=0.75") / point, np.sinc(0.25), 0.01
        )

    def test_talbot_lau_has_the_visibility_of_three_square_waves(self):
        """Triangular fringes, averaged over a slit of half a period, swing between 1/4 and 3/4."""
        for shift, expected in (0, 0.5), (1.19233, 0.75), (3.577, 0.25):
            self.assert_close(self.image(TALBOT_LAU, f"g2.position={shift}, 0, 0 um"), expected, 6e-3)

    def test_the_interferometer_example_measures_a_wedges_deflection(self):
        text = (SOURCE / "examples" / "talbot_lau.ini").read_text()
        prism = "[material clear]\ndelta = 1e-6\nbeta = 0\n[wedge]\nsize = 4, 9, 4 mm\nmaterial = clear\n"
        empty = [f"{name}.position=20, 0, 0 mm" for name in ("rod", "metal", "dust")]
        self.syrisc("run", *self.scene(text + prism, [*empty, "detector.pixels=16, 1"]), "-o", "steps.tif")
        self.syrisc("retrieve", "stepping", "steps.tif", "-o", "contrasts.npy")
        absorption, phase, dark_field = np.load(self.folder / "contrasts.npy")[:, 0]
        # X-rays bend towards the thin side, by delta times the slope.
        self.assert_close(-phase / (2 * np.pi * 1e-6 * 0.65 / 4.8e-6 * 62 / 65), 1, 0.01)
        self.assert_close(np.array([absorption, dark_field]), 1, 0.01)

    def test_the_plot_of_a_filtered_white_beam_spans_what_is_detected(self):
        foil = "[filter]\nmaterial = al\nthickness = 0.5 mm\n"
        self.check("[source]\npreset = topotomo\n" + COUNTER + foil, flags=["--plot", "spectrum.svg"])
        plot = (self.folder / "spectrum.svg").read_text()
        decades = re.findall(r'rgb\(84\.7[^>]* d="M 84 [\d.]+ L 692 ', plot)
        self.assertIn(len(decades), range(5, 8))
        detected = re.search(r'rgb\(0%, ?61\.9[^>]* d="([^"]*)"', plot)[1]
        heights = [float(y) for y in re.findall(r"[ML] \S+ (\S+)", detected)]
        self.assertGreater(max(heights) - min(heights), 100)

    def test_a_spekpy_file_gives_true_counts(self):
        path = self.shared("files/spekpy_120kV.spk").resolve()
        scene = f"[source]\nspectrum = {path}\ncurrent = 5 mA\ndistance = 2 m\n" + COUNTER
        for grid in "auto", "2 to 120 keV step 2 keV":
            self.assert_close(
                self.image(scene, f"source.energy={grid}") / (2.883024687e8 * 1e-6 * 10 / 4), 1, 1e-5
            )

    def test_bad_input_names_its_cause(self):
        self.assert_refused(LINE, "unsorted", settings=["source.energy=20, 10 keV"])
        tube = "[source]\ntype = tube\nvoltage = 80 kV\nenergy = 10 to 30 keV step 1 keV\n"
        self.assert_refused(tube + COUNTER, "scene.ini:4", "energy_range = 10, 30 keV")
        mono = "[source]\npreset = topotomo\nmonochromator = 20 keV\nbandwidth = 2 %\nenergy = 40 keV\n"
        self.assert_refused(mono + COUNTER, "scene.ini:5", "monochromator")
        self.assert_refused("[source]\ntype = tube\nvoltage = 50 kV\n" + COUNTER, "no flux")
        band = ["source.bandwidth=2 %", "source.monochromator_transmission=0.5"]
        self.assert_refused(LINE, "behind the monochromator", settings=band)
        self.write("short.txt", "5 1e-6 1e-9\n29 1e-7 1e-11\n")
        foil = "[filter]\nmaterial = short.txt\nthickness = 1 um\n"
        self.assert_refused(MAGNET + foil, "short.txt covers 5 to 29 keV", "energy_range")
        self.write("cut.csv", "10,1\n11,2\n12")
        self.assert_refused("[source]\nspectrum = cut.csv\n" + COUNTER, "cut.csv:3", "cut off")


if __name__ == "__main__":
    unittest.main()
