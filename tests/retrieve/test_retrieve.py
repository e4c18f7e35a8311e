"""`syrisc retrieve`, from our own files and from plain TIFFs."""

import unittest

import h5py
import numpy as np
import tifffile
from harness import HC
from retrieving import RetrieveTest
from scipy.fft import dctn, idctn

BEAD = """
    [source]
    energy = 20 keV
    flux = 1e10 ph/s/mm2
    [sphere bead]
    radius = 30 um
    material = al
    [detector]
    pixels = 121, 101
    pixel_size = 1 um
    distance = 3 cm
"""

ROD = """
    [source]
    energy = 20 keV
    [cylinder rod]
    radius = 30 um
    position = -3, 0, 0 um
    material = pmma
    [detector]
    pixels = 64, 8
    pixel_size = 1 um
    distance = 10 cm
"""

INTERFEROMETER = """
    [source]
    energy = 20 keV
    [material shifter]
    delta = 1e-6
    beta = 0
    [material resin]
    delta = 1e-6
    beta = 1e-9
    [wedge prism]
    size = 400, 400, 400 um
    material = resin
    [grating splitter]
    period = 4 um
    thickness = 15.498 um
    material = shifter
    [grating analyser]
    period = 4 um
    thickness = 1 um
    material = opaque
    distance = 12.905 cm
    [detector]
    pixels = 4, 2
    pixel_size = 8 um
    distance = 12.905 cm
    [scan]
    type = stepping
    grating = analyser
    steps = 16
    flats = 1
"""

OPTICS = ("--energy=20keV", "--distance=10cm", "--pixel-size=1, 1.5 um")


class Paganin(RetrieveTest):
    def test_sphere_from_our_own_file(self):
        self.simulate(BEAD, "bead.tif")
        thickness = self.retrieve("paganin", "bead.tif")
        self.assertEqual(thickness.shape, (101, 121))
        self.assert_close(thickness[50, 60] / 60e-6, 1, 0.03)
        self.assert_close(thickness[0], 0, 1e-6)

    def test_cone_beam_scan_in_counts(self):
        scan = (
            BEAD + "    [scan]\n    type = tomography\n    frames = 2\n    range = 180 deg\n    flats = 2\n"
        )
        settings = ("source.distance=4 cm", "detector.distance=12 cm", "detector.pixel_size=4 um")
        counting = ("detector.type=counting", "detector.exposure=100 s")
        self.simulate(scan, "scan.h5", *settings, *counting)
        thickness = self.retrieve("paganin", "scan.h5")
        self.assertEqual(thickness.shape, (2, 101, 121))
        self.assert_close(thickness[:, 50, 60] / 60e-6, 1, 0.03)

    def test_each_distance_gets_its_own_filter(self):
        self.simulate(BEAD, "bead.npy", "detector.distance=0, 1, 3 cm")
        self.assert_close(self.retrieve("paganin", "bead.npy")[:, 50, 60] / 60e-6, [1, 1, 1], 0.03)

    def assert_bead(self, *arguments):
        self.assert_close(self.retrieve("paganin", *arguments)[..., 50, 60] / 60e-6, 1, 0.03)

    def test_each_energy_bin_has_its_own_constants(self):
        counting = ("type=counting", "exposure=1 s", "noise=off", "thresholds=10, 22 keV", "distance=1 cm")
        scan = ("scan.type=time_series", "scan.frames=1", "scan.flats=1", "source.energy=18, 25 keV")
        self.simulate(BEAD, "bins.nx", *scan, *(f"detector.{setting}" for setting in counting))
        for layer, energy in enumerate((18, 25)):
            self.assert_bead("bins.nx", f"--layer={layer}")
            with h5py.File(self.folder / "bins.nx") as file:
                self.assert_close(file[f"entry{layer:04}/instrument/beam/incident_energy"][()], energy, 1e-9)
        self.refused("(al) at 18 keV only", "paganin", "bins.nx", "--layer=0", "-e", "25keV", "-o", "a.tif")

    def test_each_frame_of_a_sweep_has_its_own_values(self):
        def sweep(key, values, *settings):
            scan = ("scan.type=sweep", f"scan.key={key}", f"scan.values={values}")
            self.simulate(BEAD, "sweep.nx", *scan, *settings)

        sweep("source.energy", "25 keV")
        self.assert_bead("sweep.nx")
        counting = ("detector.type=counting", "detector.exposure=1 s", "detector.noise=off")
        sweep("detector.exposure", "1, 3 s", *counting, "scan.flats=2", "scan.darks=1")
        self.assert_bead("sweep.nx")
        for key, values, *settings in [
            ("detector.distance", "0.5, 1, 3 cm"),
            ("source.distance", "10, 100 cm", "source.distance=1 m"),
            ("bead.distance", "0, 2 cm", "bead.stage=on"),
            ("source.energy", "20, 25 keV"),
        ]:
            sweep(key, values, *settings)
            self.assert_bead("sweep.nx")
        self.assert_bead("sweep.nx", "--material=al")
        self.refused("sweep of source.energy", "paganin", "sweep.nx", "--energy=20keV", "-o", "a.tif")
        with h5py.File(self.folder / "sweep.nx") as file:
            self.assertNotIn("incident_energy", file["entry0000/instrument/beam"])

    def test_geometry_counts_from_the_samples_plane(self):
        geometry = ("source.distance=2 cm", "bead.distance=2 cm", "bead.stage=on", "detector.distance=6 cm")
        scan = ("scan.type=tomography", "scan.frames=1", "scan.axis_offset=3 um", "bead.position=-3, 0, 0 um")
        self.simulate(BEAD, "far.nx", *geometry, *scan, "detector.pixel_size=2 um")
        self.assert_bead("far.nx")
        with h5py.File(self.folder / "far.nx") as file:
            entry = file["entry0000"]
            self.assert_close(entry["sample/propagation_distance"][()], 0.02, 1e-12)
            self.assert_close(entry["sample/x_pixel_size"][()], 1e-6, 1e-15)
            self.assert_close(entry["instrument/detector/x_rotation_axis_pixel_position"][()], 3, 1e-9)

    def test_the_bulkiest_body_gives_the_material_and_filters_the_empty_beam(self):
        others = """
    [sphere bubble]
    radius = 2 um
    position = 20, 0, 0 um
    material = air
    inside = bead
    [sphere speck]
    radius = 1 um
    position = 50, 40, 0 um
    material = pmma
    [filter]
    thickness = 100 um
    material = al"""
        self.simulate(others + BEAD, "bead.tif")
        self.assert_bead("bead.tif")
        self.assertIn("material   al:", self.syrisc("retrieve", "paganin", "bead.tif", "-o", "a.tif").stdout)

    def test_a_sample_in_a_tank_is_retrieved_against_it(self):
        tank = BEAD + "    [box tank]\n    size = 1, 1, 0.1 mm\n    material = water\n    stage = off\n"
        settings = ("bead.inside=tank", "bead.stage=on")
        self.simulate(tank, "tank.tif", *settings)
        self.refused("--flats", "paganin", "tank.tif", "-o", "a.tif")
        self.simulate(tank, "tank.tif", *settings, "scan.type=time_series", "scan.frames=1", "scan.flats=1")
        self.assert_bead("tank.tif")

    def test_quiet_prints_nothing(self):
        self.tiff("image.tif", np.ones((8, 8)))
        result = self.syrisc("retrieve", "paganin", "image.tif", *OPTICS, "--ratio=999", "-q", "-o", "a.tif")
        self.assertEqual(result.stdout + result.stderr, "")

    def test_fringes_that_the_edge_cuts_are_refused_where_they_spoil_the_result(self):
        self.simulate(ROD, "cut.npy")
        self.refused("cuts through fringes", "paganin", "cut.npy", "-o", "a.tif")
        self.assertGreater(self.retrieve("paganin", "cut.npy", "--cut-fringes")[4, 29], 100e-6)
        self.simulate(
            ROD, "cut.npy", "rod.rotation=0, 0, 90 deg", "rod.position=0, 3, 0 um", "detector.pixels=8, 64"
        )
        self.refused("top or bottom", "paganin", "cut.npy", "-o", "a.tif")
        self.simulate(ROD, "whole.npy", "detector.pixels=128, 8")
        self.assert_close(self.retrieve("paganin", "whole.npy")[:, 61] / 60e-6, 1, 0.05)
        self.simulate(ROD, "far.npy", "detector.pixels=512, 8", "rod.position=-227, 0, 0 um")
        self.assert_close(self.retrieve("paganin", "far.npy")[:, 256:], 0, 0.5e-6)

    def test_corners_are_only_twice_as_noisy_as_the_middle(self):
        self.tiff("noise.tif", np.random.default_rng(3).normal(1, 0.01, (60, 96, 80)))
        phase = self.retrieve("paganin", "noise.tif", *OPTICS, "--ratio=50")
        corners = phase[:, [0, 0, -1, -1], [0, -1, 0, -1]]
        self.assert_close(corners.std() / phase[:, 24:-24, 24:-24].std(), 2, 0.3)

    def test_a_filter_wider_than_the_image_sees_it_mirrored_for_ever(self):
        image = np.random.default_rng(4).normal(0.9, 0.01, (19, 23))
        self.tiff("image.tif", image)
        fx, fy = np.meshgrid(np.arange(23) / 46e-6, np.arange(19) / 57e-6)
        smooth = idctn(dctn(image) / (1 + np.pi * HC / 20 * 0.1 * 2000 * (fx**2 + fy**2)))
        self.assert_close(
            self.retrieve("paganin", "image.tif", *OPTICS, "--ratio=2000"), 1000 * np.log(smooth), 1e-3
        )

    def test_plain_tiffs_against_numpy(self):
        random = np.random.default_rng(1)
        flats = random.integers(3000, 4000, (3, 37, 53))
        darks = random.integers(90, 110, (2, 37, 53))
        image = random.integers(2000, 3000, (37, 53))
        flats[:, 5, 7] = 0
        for name, pixels in (("image.tif", image), ("open.tif", flats), ("shut.tif", darks)):
            self.tiff(name, pixels, np.uint16)
        relative = (image - darks.mean(0)) / (flats.mean(0) - darks.mean(0))
        relative[5, 7] = (relative[4:7, 6:9].sum() - relative[5, 7]) / 8
        padded = np.pad(relative, 100, "symmetric")
        fx, fy = np.meshgrid(np.fft.fftfreq(253, 1e-6), np.fft.fftfreq(237, 1.5e-6))
        spectrum = np.fft.fft2(padded) / (1 + np.pi * HC / 20 * 0.1 * 20 * (fx**2 + fy**2))
        phase = 10 * np.log(np.fft.ifft2(spectrum).real[100:-100, 100:-100])

        arguments = ("paganin", "image.tif", "--flats=open.tif", "--darks=shut.tif", *OPTICS)
        self.assert_close(self.retrieve(*arguments, "--ratio=20"), phase, 1e-3)
        thickness = self.retrieve(*arguments, "--delta=2e-6", "--beta=1e-7")
        self.assert_close(-2 * np.pi * 20 / HC * 2e-6 * thickness, phase, 1e-3)

    def test_material_and_flat_level(self):
        self.tiff("image.tif", np.full((9, 1), 500 * np.exp(-0.929)))  # 1 mm of aluminium, by NIST's table
        thickness = self.retrieve("paganin", "image.tif", *OPTICS, "--material=al", "--flat-level=500")
        self.assert_close(thickness, 1e-3, 1e-5)

    def test_bad_requests(self):
        self.tiff("image.tif", np.ones((8, 8)))
        self.tiff("counts.tif", np.full((8, 8), 900), np.uint16)
        self.tiff("small.tif", np.ones((4, 8)))
        whole = ("paganin", "image.tif", *OPTICS, "--ratio=100")
        self.refused("--energy", "paganin", "image.tif", "-o", "a.tif")
        self.refused("--material", "paganin", "image.tif", *OPTICS, "-o", "a.tif")
        self.refused("--flats", "paganin", "counts.tif", *whole[2:], "-o", "a.tif")
        self.refused("8 x 4", *whole, "--flats=small.tif", "-o", "a.tif")
        self.refused("swapped", *whole, "--flats=image.tif", "--darks=counts.tif", "-o", "a.tif")
        self.refused("only the phase", *whole, "--quantity=thickness", "-o", "a.tif")
        self.refused("is an input", *whole, "-o", "image.tif")
        self.refused("-o FILE", *whole)
        self.refused("--steps", *whole, "--steps=4", "-o", "a.tif")
        self.refused("absent.tif", "paganin", "absent.tif", "-o", "a.tif")
        self.refused("paganin, ctf", "tie", "image.tif", "-o", "a.tif")


class Stepping(RetrieveTest):
    def curves(self, steps, periods, runs):
        """Writes steps with and without a seeded sample, and returns its three contrasts."""
        random = np.random.default_rng(2)
        truth = random.uniform([0.2, -3, 0.1], [1, 3, 1], (runs, 6, 9, 3)).transpose(3, 0, 1, 2)
        beam, offset = random.uniform(500, 900, (6, 9)), random.uniform(-3, 3, (6, 9))
        angles = (2 * np.pi * periods * np.arange(steps) / steps)[:, None, None] - offset
        absorption, phase, dark_field = truth[:, :, None]
        frames = beam * absorption * (1 + 0.4 * dark_field * np.cos(angles - phase))
        flat = beam * (1 + 0.4 * np.cos(angles))
        self.tiff("steps.tif", 50 + frames.reshape(-1, 6, 9))
        self.tiff("open.tif", 50 + np.concatenate([0.9 * flat, 1.1 * flat]))
        self.tiff("shut.tif", np.full((6, 9), 50))
        return truth.swapaxes(0, 1)

    def test_plain_tiffs(self):
        files = ("stepping", "steps.tif", "--flats=open.tif", "--darks=shut.tif")
        truth = self.curves(5, 1, 1)
        self.assert_close(self.retrieve(*files), truth[0], 1e-4)
        truth = self.curves(7, 1.3, 2)
        self.assert_close(
            self.retrieve(*files, "--steps=7", "--periods=1.3", "--dark-field=d.npy"), truth, 1e-4
        )
        self.assert_close(np.load(self.folder / "d.npy"), truth[:, 2], 1e-4)

    def test_a_prism_shifts_the_fringes_by_its_deflection(self):
        self.simulate(INTERFEROMETER, "steps.tif")
        absorption, phase, dark_field = self.retrieve("stepping", "steps.tif")
        self.assert_close(absorption.mean(), np.exp(-4 * np.pi * 20 / HC * 1e-9 * 200e-6), 2e-3)
        self.assert_close(phase / (-2 * np.pi * 1e-6 * 0.12905 / 4e-6), 1, 0.03)
        self.assert_close(dark_field, 1, 0.02)

    def hill(self, centre, direction=0):
        """Writes the steps of a Gaussian hill, and gives its differential phase and its phase."""
        y, x = (np.mgrid[:60, :90] + 0.5) * 5e-6
        phase = -1700 * np.exp(-((x - centre) ** 2 + (y - 150e-6) ** 2) / (2 * 30e-6**2))
        slope = -phase * ((x - centre) * np.cos(direction) + (y - 150e-6) * np.sin(direction)) / 30e-6**2
        differential = slope * HC / 20 * 0.01 / 2e-6
        angles = 2 * np.pi * np.arange(5)[:, None, None] / 5 + 0.3 * x / 5e-6
        self.tiff("steps.tif", np.exp(phase / 5000) * (1 + 0.3 * np.cos(angles - differential)))
        self.tiff("open.tif", 1 + 0.3 * np.cos(angles))
        return differential, phase

    def test_the_phase_is_unwrapped_and_integrated(self):
        geometry = ("--energy=20keV", "--distance=1cm", "--pixel-size=5um", "--period=2um")
        files = ("stepping", "steps.tif", "--flats=open.tif", "--unwrap", "--integrated=phase.npy", *geometry)
        for centre, degrees, side in (
            (220e-6, 0, "both ends"),
            (40e-6, 0, "its end"),
            (430e-6, 180, "its start"),
            (220e-6, 90, "both ends"),
        ):
            differential, phase = self.hill(centre, np.radians(degrees))
            self.assertGreater(np.abs(differential).max(), 3 * np.pi)
            self.assert_close(self.retrieve(*files, f"--direction={degrees}deg")[1], differential, 1e-3)
            self.assert_close(np.load(self.folder / "phase.npy"), phase, 0.005 * 1700)
            self.assertIn(side, self.report)
        self.refused("--period", *files[:-1])
        self.refused("rows or columns", *files, "--direction=45deg")

    def test_unwrapping_goes_around_noise(self):
        differential, _ = self.hill(220e-6)
        steps = tifffile.imread(self.folder / "steps.tif")
        steps[:, 20:40, 30:36] = np.random.default_rng(5).uniform(0, 1, (5, 20, 6))
        steps[2, 45, 50] = np.nan
        self.tiff("steps.tif", steps)
        error = self.retrieve("stepping", "steps.tif", "--flats=open.tif", "--unwrap")[1] - differential
        error[20:40, 30:36] = 0
        self.assert_close(error, 0, 0.1)
        self.assertIn("bad pixels 1 in", self.report)

    def test_a_simulated_prism_is_integrated_with_the_files_geometry(self):
        slope = -2 * np.pi * 20 / HC * 1e-6 * 8e-6
        for settings in (), ("scan.grating=splitter",), ("prism.distance=5 cm", "prism.stage=on"):
            self.simulate(INTERFEROMETER, "steps.tif", "scan.steps=32", *settings)
            self.retrieve("stepping", "steps.tif", "--integrated=phase.npy")
            self.assert_close(np.diff(np.load(self.folder / "phase.npy")) / slope, 1, 0.04)

    def test_bad_requests(self):
        self.curves(6, 1, 1)
        files = ("stepping", "steps.tif", "--flats=open.tif", "-o", "a.tif")
        self.refused("--flats", "stepping", "steps.tif", "-o", "a.tif")
        self.refused("swapped", *files[:2], "--flats=steps.tif", "--darks=open.tif", "-o", "a.tif")
        self.refused("3 steps or more", *files, "--steps=2")
        self.refused("whole runs", *files, "--steps=4")
        self.refused("do not determine", *files, "--periods=3")


if __name__ == "__main__":
    unittest.main()
