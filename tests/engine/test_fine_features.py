"""Parts far thinner than a pixel show at the defaults, although the body that they belong to is large."""

import unittest

import numpy as np
from harness import HC, CommandTest

BETA = 2e-6
RATE = 4 * np.pi * BETA / (HC / 20) * 1e-6  # per um
SCENE = f"""
    [source]
    energy = 20 keV
    [material dark]
    delta = 1e-6
    beta = {BETA}
    [detector]
    pixels = 48, 24
    pixel_size = 10 um
    distance = 0
"""
MESH = "[mesh]\nfile = mesh.npy\nunit = 1 um\norigin = file\nmaterial = dark\n"
BLOCK = [(-900, -500), (-300, -500), (-300, 500), (-900, 500)]


def prism(outline, caps=((0, 1, 2), (0, 2, 3))):
    """Triangles, 10 um deep."""
    near, far = ([(*corner, z) for corner in outline] for z in (-5, 5))
    walls = [[(near[i - 1], near[i], far[i]), (near[i - 1], far[i], far[i - 1])] for i in range(len(outline))]
    ends = [[[far[i] for i in cap], [near[i] for i in cap[::-1]]] for cap in caps]
    return np.array(walls + ends, float).reshape(-1, 3, 3)


class FineFeatures(CommandTest):
    def assert_lost(self, lines, width):
        """Each line loses what a bar of this width, 10 um deep, takes from one pixel, to the tolerance."""
        errors = (1 - lines).sum(axis=1) - width / 10 * -np.expm1(-10 * RATE)
        self.assertLess(np.sqrt((errors**2).sum() / (48 * 24)), 1e-3)

    def assert_line(self, body, width, *settings, flags=(), rows=slice(None)):
        image = self.image(SCENE + body, *settings, flags=flags)
        self.assert_lost(image[rows, 12:], width)

    def test_wires_beside_a_block(self):
        random = np.random.default_rng(3)
        for slope in 0, 0, 0.13:
            x, width = 100 + random.uniform(0.5, 1.5) + 10 * random.integers(4), random.uniform(0.5, 0.8)
            wire = [(x + u + slope * y, y) for u, y in ((0, -500), (width, -500), (width, 500), (0, 500))]
            np.save(self.folder / "mesh.npy", np.concatenate([prism(BLOCK), prism(wire)]))
            self.assert_line(MESH, width)

    def test_a_fin_on_a_block(self):
        outline = [*BLOCK[:2], (-300, 2.9), (400, 2.9), (400, 3.7), (-300, 3.7), *BLOCK[2:]]
        caps = (0, 1, 2), (0, 2, 5), (0, 5, 7), (5, 6, 7), (2, 3, 4), (2, 4, 5)
        np.save(self.folder / "mesh.npy", prism(outline, caps))
        image = self.image(SCENE + MESH)
        self.assert_lost(image.T, 0.8)

    def test_a_spike(self):
        """Its base lies out of sight, and it narrows from 0.8 to 0.4 um across the image."""
        spike = prism([(102.7, -360), (103.9, -360), (103.3, 360)], [(0, 1, 2)])
        np.save(self.folder / "mesh.npy", np.concatenate([prism(BLOCK), spike]))
        self.assert_line(MESH, 0.6 - (np.arange(24) - 11.5) / 60)

    def test_a_crack(self):
        sides = [[(a, -500), (b, -500), (b, 500), (a, 500)] for a, b in ((-900, 102.9), (103.7, 900))]
        np.save(self.folder / "mesh.npy", np.concatenate([prism(side) for side in sides]))
        self.assert_close(self.image(SCENE + MESH)[:, 34], 0.08 + 0.92 * np.exp(-10 * RATE), 0.008)

    def test_voxels_and_maps(self):
        values = np.zeros((3, 1200), np.float32)
        values[:, :100] = values[:, 806:808] = 1
        np.save(self.folder / "map.npy", values)
        np.save(self.folder / "volume.npy", np.stack([values, values]))
        self.assert_line("[map]\nfile = map.npy\nunit = 10 um\npixel_size = 0.5, 200 um\nmaterial = dark\n"
                         "interpolation = nearest\n", 1)  # fmt: skip
        volume = "[volume]\nfile = volume.npy\naxes = zyx\nvoxel_size = 0.5, 200, 5 um\n"
        self.assert_line(volume + "material = dark\n", 1)
        self.assert_line(volume + "labels = 1: dark\n", 1)

    def test_code(self):
        self.write(
            "line.cl",
            """
            coord thickness(struct ray ray, global const coord *parameters)
            {
                return ray.origin.x > 42.9e-6f && ray.origin.x < 43.7e-6f ? 1e-5f : 0;
            }
            """,
        )
        body = "[kernel]\nfile = line.cl\nsize = 200, 200, 10 um\nmaterial = dark\n"
        self.assert_line(body, 0.8, flags=["--trust"], rows=slice(3, 21))
        self.assert_line(
            body + "finest = 0.8, 200 um\n", 0.8, "kernel.size=2000, 2000, 10 um", flags=["--trust"]
        )


if __name__ == "__main__":
    unittest.main()
