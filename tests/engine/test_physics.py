"""The whole command against closed forms, identities and the NumPy reference."""

import unittest
from functools import cache, partial

import numpy as np
from harness import HC, CommandTest
from optics import BETA, DELTA, RESIN, THICK_BALL, ball, binned, grid, propagate, rms, sliced_ball, transmit
from scipy.special import fresnel

EMPTY = f"""
[source]
energy = 20 keV
{RESIN}
[detector]
pixels = 128, 128
pixel_size = 1 um
distance = 20 cm
"""
BEAD = EMPTY + "[sphere bead]\nradius = 20.3 um\nposition = 9.1, -4.2, 0 um\nmaterial = resin\n"
PERIODIC, SMALL = "simulation.boundary=periodic", "detector.pixels=64, 64"
LITERAL = "simulation.oversample=1"
FINE = 12


def bead_wave(width=128, height=128, energy=20, fine=1):
    x, y = grid(width * fine, height * fine, 1e-6 / fine)
    return transmit(ball(x - 9.1e-6, y + 4.2e-6, 20.3e-6), energy)


def intensity(wave, distance, fine, energy=20):
    return binned(abs(propagate(wave, energy, distance, 1e-6 / fine)) ** 2, fine)


def bead_image(fine, width=64, height=64, energy=20):
    return intensity(bead_wave(width, height, energy, fine), 0.2, fine, energy)


class ClosedForms(CommandTest):
    def test_nothing_in_the_beam_gives_one(self):
        self.assert_close(self.image(EMPTY), 1, 1e-6)

    def test_beer_lambert_for_filters_and_bodies(self):
        weights, energies = np.array([1, 3]), np.array([15, 25])
        expected = weights @ np.exp(-4 * np.pi * BETA * energies / HC * 2e-3) / weights.sum()
        spectrum = "source.energy=15, 25 keV", "source.weights=1, 3"
        for body in "[filter]\nthickness = 2 mm", "[box]\nsize = 9, 9, 2 mm":
            self.assert_close(self.image(f"{EMPTY}{body}\nmaterial = resin", *spectrum), expected, 1e-5)

    def test_straight_edge_follows_the_fresnel_integrals(self):
        blade = (
            "[material lead]\ndelta = 0\nbeta = 1\n[box]\nsize = 10, 10, 0.01 mm\nposition = -5, 0, 0 mm\n"
        )
        row = self.image(EMPTY + blade + "material = lead", "detector.pixels=64, 1")
        sine, cosine = fresnel(grid(64 * 64, 1, 1e-6 / 64)[0] * np.sqrt(2 / (HC / 20 * 0.2)))
        expected = ((cosine + 0.5) ** 2 + (sine + 0.5) ** 2) / 2
        self.assert_converged(row, expected.reshape(1, 64, 64).mean(axis=2))

    def test_flux_is_conserved(self):
        x, y = grid(1024, 1024, 1e-6 / 8)
        passed = np.mean(abs(transmit(ball(x - 9.1e-6, y + 4.2e-6, 20.3e-6), 20)) ** 2)
        self.assertAlmostEqual(self.image(BEAD, PERIODIC).mean(dtype=float), passed, delta=2e-6)

    def test_transposing_a_scene_transposes_the_image(self):
        wide = self.image(BEAD, PERIODIC, "detector.pixels=128, 64", "detector.pixel_size=1, 1.3 um")
        swapped = "detector.pixels=64, 128", "detector.pixel_size=1.3, 1 um", "bead.position=-4.2, 9.1, 0 um"
        self.assert_close(self.image(BEAD, PERIODIC, *swapped), wide.T, 1e-5)

    def test_a_cone_beam_is_a_scaled_plane_wave(self):
        cone = self.image(BEAD, "source.distance=25 cm", "detector.distance=1 m", "detector.pixel_size=5 um")
        self.assert_close(cone, self.image(BEAD), 1e-4)


class AgainstReference(CommandTest):
    """A reference takes the samples across a pixel. Many give the converged image, and one a literal run."""

    def assert_agrees(self, reference, text, *settings, literally=1e-5):
        self.assert_converged(self.image(text, *settings), reference(FINE))
        self.assert_close(self.image(text, *settings, LITERAL), reference(1), literally)

    def test_fused_and_clfft_agree_with_double_precision(self):
        @cache
        def reference(fine):
            return np.mean([bead_image(fine, energy=energy) for energy in (12, 20, 31)], 0)

        settings = PERIODIC, SMALL, "source.energy=12, 20, 31 keV"
        for path, tolerance in ("fft=fused", 1e-5), ("fft=clfft", 1e-5), ("precision=double", 1e-11):
            with self.subTest(path):
                self.assert_agrees(reference, BEAD, *settings, f"simulation.{path}", literally=tolerance)

    def test_awkward_periodic_sizes(self):
        for width, height in (1, 1), (1, 61), (61, 1), (59, 63):
            with self.subTest(width=width, height=height):
                reference = partial(bead_image, width=width, height=height)
                self.assert_agrees(reference, BEAD, PERIODIC, f"detector.pixels={width}, {height}")

    def test_open_boundaries_see_beyond_the_image_and_do_not_wrap(self):
        def reference(fine, width, height):
            x, y = grid(width * fine, height * fine, 1e-6 / fine)
            image = intensity(transmit(ball(x - 70e-6, y, 20.3e-6), 20), 0.2, fine)
            return image[height // 2 - 64 :, width // 2 - 64 :][:128, :128]

        self.assert_converged(self.image(BEAD, "bead.position=70, 0, 0 um"), reference(8, 256, 128))
        literal = self.image(BEAD, "bead.position=70, 0, 0 um", LITERAL)
        self.assert_close(literal, reference(1, 1024, 1024), 1e-3)
        self.assert_close(literal[:, :30], 1, 1e-5)

    def test_each_distance_of_a_stack_is_its_own_image(self):
        def reference(fine):
            wave = bead_wave(64, 64, fine=fine)
            return np.array([intensity(wave, distance, fine) for distance in (0, 0.05, 0.2)])

        self.assert_agrees(reference, BEAD, PERIODIC, SMALL, "detector.distance=0, 5, 20 cm")

    def test_two_planes(self):
        def reference(fine):
            wave = propagate(bead_wave(64, 64, fine=fine), 20, 0.12, 1e-6 / fine)
            wave *= transmit(ball(*grid(64 * fine, 64 * fine, 1e-6 / fine), 11.1e-6), 20)
            return intensity(wave, 0.08, fine)

        second = "[sphere]\nradius = 11.1 um\ndistance = 12 cm\nmaterial = resin\n"
        self.assert_agrees(reference, BEAD + second, PERIODIC, SMALL)

    def test_source_points_shift_two_planes_against_each_other(self):
        def reference(fine):
            pitch, points = 1e-6 / 1.02 / fine, np.linspace(-4, 4, 161)
            x, weights, total = grid(512 * fine, 1, pitch)[0], np.exp(-(points**2) / 2), 0
            for point, weight in zip(points * 400e-6 / 2.3548, weights / weights.sum(), strict=True):
                wave = transmit(ball(x + point * 0.2 / 10.2 - 9.1e-6, 0, 20.3e-6), 20)
                wave = propagate(wave, 20, 0.1 / 1.01, pitch)
                wave = wave * transmit(ball(x * 1.01 + point * 0.1 / 10.2, 0, 6e-6), 20)
                total += weight * abs(propagate(wave, 20, 0.2 / 1.02 - 0.1 / 1.01, pitch)) ** 2
            return np.tile(total.reshape(512, fine).mean(1)[192:320], (3, 1))

        rods = EMPTY + "[cylinder thick]\nradius = 20.3 um\nposition = 9.1, 0, 0 um\nmaterial = resin\n"
        rods += "[cylinder thin]\nradius = 6 um\ndistance = 10 cm\nmaterial = resin\n"
        settings = "source.distance=10 m", "source.size=400, 0 um", "detector.pixels=128, 3"
        self.assertGreater(self.check(rods, *settings)["source_points"], 5)
        self.assert_converged(self.image(rods, *settings), reference(32))
        coarse = reference(1)
        self.assertLess(rms(self.image(rods, *settings, LITERAL) - coarse), 0.03 * rms(coarse - 1) + 1e-3)


class Multislice(CommandTest):
    """At 500 eV a ball of 0.8 um is many times thicker than the depth of focus of a literal run at 10 nm."""

    THICK = (PERIODIC, *THICK_BALL)

    def test_the_default_slices_meet_the_tolerance(self):
        rod = BEAD.replace("sphere", "cylinder")
        converged = sliced_ball(512, 128 * 32, 1, 1e-8 / 32).reshape(1, 128, 32).mean(2)
        self.assert_converged(self.image(rod, *self.THICK, "detector.pixels=128, 1"), converged)

    def test_literal_slices_converge_away_from_the_projection(self):
        images = {n: self.image(BEAD, LITERAL, *self.THICK, f"simulation.slices={n}") for n in (1, 16, 64)}
        self.assert_close(images[16], sliced_ball(16), 1e-4)
        errors = [rms(images[n] - sliced_ball(256)) for n in (1, 16, 64)]
        self.assertGreater(errors[0], 5e-3)
        self.assertTrue(
            all(after < before / 2 for before, after in zip(errors, errors[1:], strict=False)), errors
        )

    def test_slices_change_nothing_in_a_thin_sample(self):
        self.assert_close(self.image(BEAD, PERIODIC, "simulation.slices=8"), self.image(BEAD, PERIODIC), 1e-4)

    def test_a_literal_run_warns_of_a_deep_sample_in_one_plane(self):
        self.assertIn("`slices`", "".join(self.check(BEAD, LITERAL, *self.THICK)["warnings"]))
        self.assertNotIn(
            "`slices`", "".join(self.check(BEAD, LITERAL, *self.THICK, "simulation.slices=8")["warnings"])
        )


class Sampling(CommandTest):
    PLASTIC = "resin.delta=6.7e-7", "resin.beta=3e-10"

    def test_a_sphere_is_within_the_tolerance(self):
        x, y = grid(128 * 16, 128 * 16, 1e-6 / 16)
        wave = transmit(ball(x - 9.1e-6, y + 4.2e-6, 20.3e-6), 20, 6.7e-7, 3e-10)
        converged = binned(abs(propagate(wave, 20, 0.05, 1e-6 / 16)) ** 2, 16)
        image = self.image(BEAD, *self.PLASTIC, PERIODIC, "detector.distance=5 cm")
        self.assert_converged(image, converged)

    def test_a_coarse_literal_run_is_warned_of_with_its_remedy(self):
        self.assertEqual(self.check(BEAD, *self.PLASTIC)["warnings"], [])
        self.assertIn("oversample = ", self.check(BEAD, LITERAL)["warnings"][0])

    def test_only_a_literal_run_warns_of_a_steep_wedge(self):
        tilted = EMPTY + "[box]\nsize = 60, 60, 400 um\nrotation = 0, 0.5, 0 deg\nmaterial = resin"
        self.assertIn("steep", self.check(tilted, LITERAL)["warnings"][0])
        self.assertEqual(self.check(tilted)["warnings"], [])

    def test_only_a_literal_run_warns_of_a_step_against_vacuum(self):
        step = EMPTY + "[box]\nsize = 60, 60, 1000 um\nmaterial = resin"
        thin = self.check(step, "box.size=60, 60, 50 um", LITERAL)
        self.assertIn("oversample = 4", thin["warnings"][0])
        self.assertIn("101 rad", "".join(self.check(step, "simulation.oversample=4")["warnings"]))
        self.assertEqual(self.check(step)["warnings"], [])


class GroundTruth(CommandTest):
    def outputs(self, scene, quantities, *settings):
        named = [f"output.{quantity}={quantity}.npy" for quantity in quantities]
        self.syrisc("run", *self.scene(scene, [*settings, *named]), "--quiet")
        return [np.load(self.folder / f"{quantity}.npy") for quantity in quantities]

    def test_waves_and_thickness(self):
        """A literal run, since fields are not refined."""
        quantities = "field", "phase", "exit_wave", "thickness"
        field, phase, leaving, thickness = self.outputs(
            BEAD, quantities, LITERAL, PERIODIC, "source.energy=12, 20 keV"
        )
        expected = np.array([propagate(bead_wave(energy=energy), energy, 0.2, 1e-6) for energy in (12, 20)])
        self.assert_close(field, expected, 1e-5)
        self.assert_close(abs(expected) * np.exp(1j * phase), expected, 1e-5)
        self.assert_close(leaving[1], bead_wave(), 1e-5)
        x, y = grid(128, 128, 1e-6)
        self.assert_close(thickness, ball(x - 9.1e-6, y + 4.2e-6, 20.3e-6), 1e-11)

    def test_an_oversampled_wave_is_read_at_the_pixels_centres(self):
        settings = "simulation.oversample=2", "simulation.tile=50", "detector.pixels=64, 64"
        (leaving,) = self.outputs(BEAD, ["exit_wave"], *settings)
        self.assert_close(leaving, bead_wave(64, 64), 1e-5)

    def test_the_true_volume_is_indexed_y_z_x(self):
        settings = ("bead.position=9, -4, 6 um", "bead.radius=10 um", "detector.pixels=48, 40")
        delta, beta = self.outputs(BEAD, ["delta", "beta"], *settings)
        self.assertEqual(delta.shape, (40, 48, 48))
        self.assertAlmostEqual(delta.sum(dtype=float) / DELTA / (4 / 3 * np.pi * 10**3), 1, delta=2e-3)
        centre = [(index * delta).sum() / delta.sum() for index in np.indices(delta.shape)]
        self.assert_close(centre, np.array([19.5 - 4, 23.5 + 6, 23.5 + 9]), 1e-2)
        self.assert_close(beta / BETA, delta / DELTA, 1e-6)

        plane = ("source.distance=1 m", "bead.distance=1 m", "bead.stage=on", "detector.distance=3 m")
        helix = ("scan.type=tomography", "scan.frames=1", "scan.range=360 deg", "scan.feed=20 um")
        (longer,) = self.outputs(BEAD, ["delta"], *settings, *plane, *helix, "detector.pixel_size=2 um")
        self.assertEqual(longer.shape, (60, 48, 48))
        self.assert_close(longer[10:50] / DELTA, delta / DELTA, 1e-5)


if __name__ == "__main__":
    unittest.main()
