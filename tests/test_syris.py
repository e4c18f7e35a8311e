"""What docs/syris.md promises to a user of syris, and its faults that no other test pins down."""

import itertools
import json
import unittest

import numpy as np
from harness import HC, CommandTest
from optics import RESIN, ball, binned, grid, propagate, transmit

EMPTY = f"""
[source]
energy = 20 keV
{RESIN}
[detector]
pixels = 48, 48
pixel_size = 1 um
distance = 0 m
"""
LITERAL = "simulation.oversample=1"
COUNTER = "detector.type=counting", "detector.noise=off", "detector.exposure=1 s"
CAMERA = (
    "source.flux=1e8 ph/s/mm2",
    "detector.type=indirect",
    "detector.scintillator=luag",
    "detector.thickness=50 um",
    "detector.collection=1 %",
    "detector.exposure=1 s",
)
METABALLS = "[metaballs]\nfile = balls.bin\nraw_type = float32\nunit = 1 m\nmaterial = resin\n"
DROPS = np.array([[-9, 1, 0, 7], [8, -2, 3, 6]]) * 1e-6


def centroid(image):
    x, y = grid(*image.shape[::-1], 1)
    return np.array([(image * x).sum(), (image * y).sum()]) / image.sum()


class Syris(CommandTest):
    def thickness(self, bodies, *settings):
        """In micrometres, at the pixels' centres as in syris."""
        arguments = self.scene(EMPTY + bodies, [*settings, LITERAL, "output.thickness=thickness.npy"])
        self.syrisc("run", *arguments, "--quiet")
        return np.load(self.folder / "thickness.npy").astype(float) * 1e6

    def values(self, topic):
        return json.loads(self.shared("reference/values.json").read_text())[topic]

    def write_octahedron(self):
        corners = [np.diag(signs) for signs in itertools.product((-10.0, 10.0), repeat=3)]
        np.save(self.folder / "triangles.npy", np.concatenate(corners).T)
        return "[mesh]\nfile = triangles.npy\nunit = 1 um\nmaterial = resin\n"

    def test_raw_metaballs_equal_their_list(self):
        np.save(self.folder / "balls.npy", DROPS)
        listed = self.thickness(METABALLS, "metaballs.file=balls.npy", "metaballs.raw_type=")
        self.assertGreater(listed[23, 23], 1)  # the neck, outside both spheres
        for name, code in ("float32", "<f4"), ("float64", "<f8"):
            DROPS.astype(code).tofile(self.folder / "balls.bin")
            self.assert_close(self.thickness(METABALLS, f"metaballs.raw_type={name}"), listed, 1e-3)

    def test_bad_raw_metaballs_are_refused(self):
        good = DROPS.astype("<f4").tobytes()
        for content, cause in (
            (b"", "0 bytes"),
            (good[:-4], "28 bytes"),
            (bytes(16 * 100_001), "1 to 100000 balls"),
            (good + np.array([0, 0, np.nan, 1], "<f4").tobytes(), "row 3: the z is out of range"),
            (good + bytes(16), "row 3: the radius must be positive"),
        ):
            (self.folder / "balls.bin").write_bytes(content)
            self.assert_refused(EMPTY + METABALLS, "balls.bin", cause)
        self.assert_refused(EMPTY + METABALLS, "cannot open", settings=["metaballs.file=absent.bin"])
        cloud = (
            "[metaballs]\ncount = 2\nradius = 2 um\nsize = 9, 9, 9 um\nraw_type = float32\nmaterial = resin"
        )
        self.assert_refused(EMPTY + cloud, "raw_type", "for a file")

    def test_all_bodies_agree_on_where_a_point_is(self):
        np.array([0, 0, 0, 1e-5], "<f4").tofile(self.folder / "balls.bin")
        np.save(self.folder / "bump.npy", np.exp(-sum(v**2 for v in grid(31, 31, 1)) / 18))
        bump = "[map]\nfile = bump.npy\nunit = 1 um\npixel_size = 1 um\nmaterial = resin\n"
        for body in "[sphere]\nradius = 10 um\nmaterial = resin\n", METABALLS, self.write_octahedron(), bump:
            self.assert_close(centroid(self.thickness(body + "position = 3, -2, 0 um")), [3, -2], 1e-4)
        self.assert_close(centroid(self.thickness(bump + "position = 0.4, 0, 0 um")), [0.4, 0], 1e-3)
        self.assert_close(self.thickness(bump + "position = 1, 0, 0 mm"), 0, 0)

    def test_a_mesh_on_oblong_pixels(self):
        x, y = grid(48, 48, 1)
        expected = 2 * np.maximum(10 - abs(2 * x) - abs(y), 0)
        self.assert_close(
            self.thickness(self.write_octahedron(), "detector.pixel_size=2, 1 um"), expected, 1e-4
        )

    def test_a_moving_bar_turns_only_on_request(self):
        bar = "[box]\nsize = 4, 20, 5 um\nmaterial = resin\ntrajectory = way\n"
        way = "[trajectory way]\nx = 0, 10 um\nspeed = 1 mm/s\n"
        upright = self.thickness(bar + way)
        self.assertEqual((upright.any(0).sum(), upright.any(1).sum()), (4, 20))
        self.assert_close(self.thickness(bar + way, "way.follow=on"), upright.T, 1e-5)

    def test_a_far_source_loses_no_precision(self):
        settings = "source.distance=30 m", "detector.distance=30 cm", "simulation.boundary=periodic"
        text = EMPTY + "[sphere]\nradius = 10.3 um\nmaterial = resin"

        def reference(fine):
            pitch = 1e-6 / 1.01 / fine
            wave = transmit(ball(*grid(48 * fine, 48 * fine, pitch), 10.3e-6), 20)
            return binned(abs(propagate(wave, 20, 0.3 / 1.01, pitch)) ** 2, fine)

        self.assert_converged(self.image(text, *settings), reference(16))
        self.assert_close(self.image(text, *settings, LITERAL), reference(1), 1e-5)  # shows the rounding

    def test_a_magnets_flux_goes_with_the_pixels_area(self):
        square, wide, tall = (
            self.image(EMPTY, "source.preset=topotomo", *COUNTER, f"detector.pixel_size={size} um")[24, 24]
            for size in ("1, 1", "4, 1", "1, 4")
        )
        self.assert_close(np.array([wide, tall]) / square, 4, 1e-4)

    def test_a_narrow_band_on_a_coarse_grid_keeps_its_photons(self):
        band = (
            "source.monochromator=20 keV",
            "source.bandwidth=5.887 %",
            "source.monochromator_transmission=0.8",
        )
        settings = "source.preset=topotomo", "source.energy=5 to 29 keV step 1 keV", *band, *COUNTER
        per_kev = self.image(EMPTY, "source.preset=topotomo", *COUNTER)[24, 24] / 0.02
        # The spectrum's own curvature across the band adds about 1 %.
        expected = per_kev * 0.8 * 0.5 * np.sqrt(2 * np.pi)
        self.assert_close(self.image(EMPTY, *settings)[24, 24] / expected, 1, 0.02)

    def test_a_cameras_blur_acts_and_leaves_a_flat_field_flat(self):
        settings = *CAMERA, "detector.noise=off", "detector.blur=4 um"
        flat = self.image(EMPTY, *settings)
        self.assert_close(flat / flat[24, 24], 1, 1e-5)
        line = (
            1 - self.image(EMPTY + "[box]\nsize = 2, 999, 1 um\nmaterial = opaque", *settings)[24] / flat[24]
        )
        variance = np.average(grid(48, 1, 1)[0][0] ** 2, weights=line)
        self.assert_close(variance, 4**2 / (8 * np.log(2)) + 2**2 / 12 + 1 / 12, 0.02)

    def test_a_camera_counts_from_nothing_to_beyond_16_bits(self):
        blade = "[box]\nsize = 1, 1, 0.001 mm\nposition = -0.5, 0, 0 mm\nmaterial = opaque"
        settings = *CAMERA, "detector.bits=32", "detector.exposure=1000 s"
        image = self.image(EMPTY + blade, *settings)
        mean = self.image(EMPTY, *settings, "detector.noise=off").mean()
        self.assertEqual(image.dtype, np.uint32)
        self.assertGreater(mean, 70000)
        self.assert_close(image[:, :24], 0, 0)
        self.assert_close(image[:, 24:].mean() / mean, 1, 1e-3)

    def test_a_saturated_camera_is_warned_of(self):
        report = self.check(EMPTY, *CAMERA)
        self.assertEqual(report["warnings"], [])
        for share, count in (0.95, 0), (1.05, 1):
            warnings = self.check(EMPTY, *CAMERA, f"detector.exposure={share / report['saturation']} s")[
                "warnings"
            ]
            self.assertEqual(sum("saturates" in warning for warning in warnings), count)

    def test_filters_of_its_material_files(self):
        for row in self.values("filters")["rows"]:
            path = self.shared(f"files/syris/{row['file']}").resolve()
            sheet = f"[filter]\nmaterial = {path}\nthickness = {row['thickness_m']} m"
            image = self.image(EMPTY + sheet, f"source.energy={row['energy_keV']} keV")
            self.assert_close(image / row["intensity_transmission"]["independent"], 1, 1e-5)

    def test_its_gaussian_mollifier_damps_a_grating_as_there(self):
        """A literal run, since the samples bound the cut-off."""
        phase = 2 * np.pi * np.arange(48) / 4
        np.save(self.folder / "ripple.npy", np.tile(1 + np.cos(phase), (48, 1)))
        ripple = "[material grey]\ndelta = 0\nbeta = 1e-9\n[map]\nfile = ripple.npy\nunit = 20 um\n"
        text = EMPTY + ripple + "pixel_size = 1 um\nmaterial = grey"
        near = "detector.distance=1 um", "simulation.boundary=periodic", LITERAL
        plain = np.ptp(self.image(text, *near))
        self.assert_close(plain / -np.expm1(-4 * np.pi * 1e-9 * 20 / HC * 40e-6), 1, 1e-3)
        self.assert_close(
            np.ptp(self.image(text, *near, "simulation.mollifier=gaussian")) / plain, 0.562, 1e-3
        )


if __name__ == "__main__":
    unittest.main()
