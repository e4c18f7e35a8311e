"""Maps and volumes of the dose, against NIST's coefficients and the chords of spheres."""

import unittest

import nist
import numpy as np
from doses import BALL, BEAD, CENTRE, RADIUS, coefficients, dose_at
from harness import CommandTest


def turn(points, angle):
    cosine, sine = np.cos(angle), np.sin(angle)
    return points @ np.array([[cosine, 0, -sine], [0, 1, 0], [sine, 0, cosine]])


class Dose(CommandTest):
    def product(self, name, *settings):
        self.syrisc("run", *self.scene(BALL, [f"output.{name}={name}.npy", *settings]), "--quiet")
        return np.load(self.folder / f"{name}.npy")

    def test_an_optic_takes_no_dose_where_the_stage_is_empty(self):
        text = "[source]\nenergy = 20 keV\nflux = 1e10 ph/s/mm2\n[sphere]\nradius = 20 um\nmaterial = pmma\n"
        text += "stage = off\n[grating]\nmaterial = au\nperiod = 40 um\nthickness = 5 um\n"
        text += "[detector]\npixels = 8, 8\npixel_size = 10 um\ndistance = 1 cm\nexposure = 1 s\n"
        self.syrisc("run", *self.scene(text, ["output.dose_volume=doses.npy"]), "--quiet")
        doses = np.load(self.folder / "doses.npy")
        self.assertGreater(doses[4, 4, 4], 0)
        self.assertEqual(doses[0, 4, 0], 0)

    def test_a_thin_sample_has_the_dose_of_nists_coefficient(self):
        thin = "ball.radius=5 um", "bead.material=vacuum", "detector.pixel_size=1 um", "source.weights="
        sweep = "scan.type=sweep", "scan.key=source.energy", f"scan.values={str(nist.ENERGIES[1:])[1:-1]} keV"
        doses = self.product("dose", *thin, *sweep, "source.energy=20 keV")
        expected = [nist.gray(5e8, energy, nist.WATER_ABSORPTION) for energy in nist.ENERGIES[1:]]
        self.assert_close(doses[:, 10, 11] / expected, 1, 0.02)
        self.assertEqual(doses[:, 0].max(), 0)

    def test_a_map_has_the_mean_along_each_ray(self):
        materials = coefficients(self, "water"), coefficients(self, "bone")
        for source in np.inf, 0.06:
            dose = self.product("dose", *[f"source.distance={source} m"] * np.isfinite(source).item())
            y, x, z = np.ogrid[-10:11, -11:12, -RADIUS:RADIUS:4000j]
            scale = (1 + z / source) / (1 + 12e-3 / source)
            points = np.stack(np.broadcast_arrays(x * 1e-3 * scale, y * 1e-3 * scale, z), -1)
            density = np.where(
                np.linalg.norm(points - CENTRE, axis=-1) < BEAD, materials[1][2], materials[0][2]
            )
            mass = density * (np.linalg.norm(points, axis=-1) < RADIUS) * scale**2
            within = (mass > 0).mean(-1) > 0.2
            expected = (mass * dose_at(points, materials, source)).sum(-1)[within] / mass.sum(-1)[within]
            self.assert_close(dose[within] / expected, 1, 0.01)

    def test_a_volume_adds_up_the_views_of_a_scan(self):
        materials = coefficients(self, "water"), coefficients(self, "bone")
        scan = "scan.type=tomography", "scan.frames=5", "scan.range=200 deg"
        for source in np.inf, 0.06:
            dose = self.product(
                "dose_volume", *scan, *[f"source.distance={source} m"] * np.isfinite(source).item()
            )
            voxel = 1e-3 / (1 + 12e-3 / source)
            y, z, x = np.mgrid[-10:11, -11:12, -11:12] * voxel
            points = np.stack([x, y, z], -1)
            angles = np.radians(40 * np.arange(5))
            expected = sum(dose_at(turn(points, a), materials, source, turn(CENTRE, a)) for a in angles)
            radii = np.linalg.norm(points, axis=-1)
            whole = (radii < RADIUS - voxel) & (abs(np.linalg.norm(points - CENTRE, axis=-1) - BEAD) > voxel)
            error = dose[whole] / expected[whole] - 1
            self.assertLess(np.sqrt(np.mean(error**2)), 2e-3)
            self.assert_close(error, 0, 0.03)
            self.assertEqual(dose[radii > RADIUS + voxel].max(), 0)

    def test_optics_alone_have_no_dose(self):
        optics = BALL[: BALL.index("    [sphere")] + BALL[BALL.index("    [detector") :]
        optics += "    [grating mask]\n    period = 4 mm\n    thickness = 1 mm\n    material = al\n"
        self.syrisc("run", *self.scene(optics, ["output.dose=map.npy", "output.dose_volume=volume.npy"]))
        self.assertEqual([np.load(self.folder / name).max() for name in ("map.npy", "volume.npy")], [0, 0])

    def test_what_a_dose_needs_is_named(self):
        ideal = "output.dose=dose.npy", "detector.type=ideal"
        self.assert_refused(BALL, "scene.ini:1", "flux = ", settings=[*ideal, "source.flux="])
        self.assert_refused(BALL, "exposure = ", settings=[*ideal, "detector.exposure="])
        listed = "material bone.delta=1e-6", "material bone.beta=1e-9"
        self.assert_refused(BALL, "[sphere bead]", "density of bone", settings=[*ideal, *listed])


if __name__ == "__main__":
    unittest.main()
