"""Grains that are too fine to sample: dark field and halo, against closed forms and explicit grains."""

import unittest

import numpy as np
from harness import HC, CommandTest
from interferometers import Grating, Setup

WAVELENGTH, DELTA, GAP, PERIOD = HC / 25, 4e-7, 0.14, 4e-6
CONTRAST, SHEAR = (2 * np.pi * DELTA / WAVELENGTH) ** 2, WAVELENGTH * GAP / PERIOD
FOAM = f"""
[material solid]
delta = {DELTA}
beta = 0
[material foam]
base = vacuum
grains = solid
grain_radius = 2 um
grain_share = 0.001
"""
GRATINGS = Setup(
    [Grating(GAP, PERIOD, 0.5, -0.5j * np.pi), Grating(0, PERIOD, 0.45, -2 + 0j)],
    blur=60e-6,
    pixels=1,
    steps=45,
)
SLAB = FOAM + "[box]\nsize = 50, 50, 10 mm\nmaterial = foam\n[simulation]\nslices = 1\n"
BALL = f"""
[source]
energy = 25 keV
{FOAM}
[sphere]
radius = 100 um
position = 3, -5, 0 um
material = foam
[detector]
pixels = 64, 64
pixel_size = 6 um
blur = 9 um
distance = 30 cm
"""
ALONG = np.linspace(-2, 2, 801)


def ball_covariance(apart, radius=2e-6):
    """Of the paths through dilute spheres, for each metre and each unit of their share."""
    spacing = np.minimum(np.hypot(ALONG, np.asarray(apart)[..., None] / radius), 2)
    return (1 - 0.75 * spacing + spacing**3 / 16).sum(-1) * radius * (ALONG[1] - ALONG[0])


def fibre_covariance(apart, radius=2e-6):
    half = np.minimum(np.hypot(ALONG, np.asarray(apart)[..., None] / radius), 2) / 2
    return (
        (np.arccos(half) - half * np.sqrt(1 - half**2)).sum(-1) * 2 / np.pi * radius * (ALONG[1] - ALONG[0])
    )


def hard_discs(share, side, random):
    """Centres of unit discs in a periodic square, shaken from a lattice by Metropolis's moves."""
    count = round(np.sqrt(share * side**2 / np.pi))
    side = count * np.sqrt(np.pi / share)
    centres = (np.stack(np.meshgrid(*[np.arange(count)] * 2), -1).reshape(-1, 2) * side / count).astype(float)
    for sweep in range(500):
        tried = centres + random.normal(0, 0.5, centres.shape) * (random.random((len(centres), 1)) < 0.4)
        blocked = np.zeros(len(centres), bool)
        for others in centres, tried:
            apart = (tried[:, None] - others + side / 2) % side - side / 2
            blocked |= (np.sum(apart**2, -1) + 9 * np.eye(len(centres)) < 4).any(1)
        centres = np.where(blocked[:, None], centres, tried) % side
        if sweep >= 100:
            yield centres, side


class DarkField(CommandTest):
    def extinction(self, *settings, sample=SLAB):
        """The logarithm by which the visibility falls, over the grains' contrast."""
        curves = self.image(GRATINGS.scene() + sample, *settings), self.image(GRATINGS.scene())
        (mean, first), (empty_mean, empty_first) = (abs(np.fft.fft(curve.ravel()))[:2] for curve in curves)
        return np.log(empty_first / empty_mean * mean / first) / CONTRAST

    def test_dilute_spheres_follow_the_closed_form(self):
        for radius in 0.6e-6, 2e-6, 17e-6:
            expected = 0.001 * 10e-3 * (ball_covariance(0, radius) - ball_covariance(SHEAR, radius))
            self.assertAlmostEqual(self.extinction(f"foam.grain_radius={radius} m") / expected, 1, delta=0.01)

    def test_a_spread_of_radii_is_their_mean_by_volume(self):
        deviates = np.linspace(-5, 5, 101)
        variances = [
            ball_covariance(0, r) - ball_covariance(SHEAR, r) for r in 0.5e-6 * np.exp(0.6 * deviates)
        ]
        expected = 0.001 * 10e-3 * np.average(variances, weights=np.exp(-(deviates**2) / 2))
        spread = self.extinction("foam.grain_radius=0.5 um", "foam.grain_spread=0.6")
        self.assertAlmostEqual(spread / expected, 1, delta=0.01)

    def test_fibres_scatter_across_themselves_and_turn_with_their_body(self):
        for direction, rotation, across, path in (
            ("0, 1, 0", "0, 0, 0", 1, 1),
            ("0, 3, 0", "0, 0, 55", np.cos(np.radians(55)), 1),
            ("0, 1, 1", "0, 0, 0", 1, np.sqrt(2)),
            ("0, 1, 0", "0, 0, 90", 0, 1),
        ):
            found = self.extinction(f"foam.grain_direction={direction}", f"box.rotation={rotation} deg")
            expected = 0.001 * 10e-3 * path * (fibre_covariance(0) - fibre_covariance(SHEAR * across))
            self.assertAlmostEqual(found, expected, delta=0.01 * 0.001 * 10e-3 * fibre_covariance(0))

    def test_each_ply_of_one_material_has_its_own_direction(self):
        second = "[box cross]\nsize = 50, 50, 10 mm\nposition = 0, 0, -11 mm\n"
        second += "rotation = 0, 0, 90 deg\nmaterial = foam\n"
        fibres = "foam.grain_direction=0, 1, 0"
        self.assertAlmostEqual(
            self.extinction(fibres, sample=SLAB + second) / self.extinction(fibres), 1, delta=1e-3
        )

    def test_packed_fibres_scatter_as_hard_discs_do(self):
        share, radius, variances = 0.35, 1.5e-6, []
        for centres, side in hard_discs(share, 36, np.random.default_rng(5)):
            for x in centres.T:
                places = (np.arange(0, side, 0.23)[:, None] - x + side / 2) % side - side / 2
                paths = [
                    2 * np.sqrt(np.maximum(1 - (places - s) ** 2, 0)).sum(1) for s in (0, SHEAR / radius)
                ]
                variances.append(np.mean((paths[0] - paths[1]) ** 2) / 2 / side * radius)
        settings = [
            f"foam.grain_share={share}",
            f"foam.grain_radius={radius} m",
            "foam.grain_direction=0, 1, 0",
        ]
        found = self.extinction(*settings, "box.size=50, 50, 0.2 mm")
        self.assertAlmostEqual(found / (0.2e-3 * np.mean(variances)), 1, delta=0.05)

    def test_impossible_grains_are_refused(self):
        scene = GRATINGS.scene() + SLAB
        self.assert_refused(scene, "grain_share", settings=["foam.grain_share=1.2"])
        self.assert_refused(scene, "within itself", settings=["foam.base=solid"])
        self.assert_refused(scene, "points nowhere", settings=["foam.grain_direction=0, 0, 0"])

    def test_a_literal_run_is_refused(self):
        literal = ["simulation.oversample=100, 1"]
        self.assert_refused(GRATINGS.scene() + SLAB, "must be sampled", settings=literal)


class Halo(CommandTest):
    SETTINGS = (
        "foam.grain_radius=0.3 um",
        "foam.grain_share=0.004",
        f"solid.delta={40 * DELTA}",
        "solid.beta=1e-7",
    )

    def expected(self, variance):
        """Sums each frequency of the image by itself, for a ball whose mixture does not refract."""
        pitch, count = 3e-6, 256
        x = (np.arange(count) - count / 2 + 0.5) * pitch
        fine = (x[:, None] + (np.arange(4) - 1.5) * pitch / 4).ravel()
        chords = 2 * np.sqrt(np.maximum(100e-6**2 - (fine - 3e-6) ** 2 - (fine[:, None] + 5e-6) ** 2, 0))
        f = np.fft.fftfreq(count, pitch)
        loss = 4 * np.pi / WAVELENGTH * 0.004 * 1e-7 + 40**2 * CONTRAST * 0.004 * variance(*np.meshgrid(f, f))
        levels = np.linspace(0, 200e-6, 41)
        spectrum = 0
        for level in levels:
            part = np.maximum(1 - abs(chords - level) / levels[1], 0).reshape(count, 4, count, 4).mean((1, 3))
            spectrum = spectrum + np.fft.fft2(part) * np.exp(-loss * level)
        response = (
            np.sinc(f * 6e-6) / np.sinc(f * pitch) * np.exp(-((np.pi * f * 9e-6) ** 2) / (4 * np.log(2)))
        )
        response = response * np.exp(1j * np.pi * f * pitch)
        return np.fft.ifft2(spectrum * np.outer(response, response)).real[64:192:2, 64:192:2]

    def halo(self, *settings):
        """A host with the opposite delta leaves the mixture without any."""
        host = f"[material host]\ndelta = {-40 * DELTA * 0.004}\nbeta = 0\n"
        solid = f"solid.delta={40 * DELTA * 0.996}"
        return self.image(BALL + host, *self.SETTINGS, solid, "foam.base=host", *settings)

    @staticmethod
    def variance(covariance, frequencies):
        table = np.linspace(0, 0.6e-6, 400)
        covariances = covariance(table, 0.3e-6)
        return covariances[0] - np.interp(abs(WAVELENGTH * 0.3 * frequencies), table, covariances)

    def test_spheres_blur_by_their_correlation(self):
        expected = self.expected(lambda x, y: self.variance(ball_covariance, np.hypot(x, y)))
        self.assertGreater(np.ptp(expected), 0.1)
        self.assert_converged(self.halo(), expected)

    def test_slanted_fibres_blur_across_themselves(self):
        expected = self.expected(lambda x, y: self.variance(fibre_covariance, 0.8 * x - 0.6 * y))
        self.assert_converged(self.halo("foam.grain_direction=3, 4, 0"), expected)

    def test_every_photon_is_kept(self):
        image = self.halo("solid.beta=0", "simulation.boundary=periodic")
        self.assertGreater(np.ptp(image), 0.1)
        self.assertAlmostEqual(image.mean(dtype=float), 1, delta=1e-5)

    def test_a_literal_run_is_refused(self):
        self.assert_refused(
            BALL, "halo", "leave oversample out", settings=[*self.SETTINGS, "simulation.oversample=2"]
        )


if __name__ == "__main__":
    unittest.main()
