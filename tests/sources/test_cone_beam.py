"""A wide cone through each way of giving a body, against chords in closed form."""

import unittest

import numpy as np
from harness import HC, CommandTest
from optics import binned, grid

# Lengths are in mm. The pixels are far too large for fringes.
SOURCE_DISTANCE, DETECTOR_DISTANCE, CENTRE = 20, 20, np.array([1.1, -0.7, 2])
SCENE = f"""
[source]
energy = 20 keV
distance = {SOURCE_DISTANCE} mm
[material grey]
delta = 0
beta = {HC / 20 / (4 * np.pi) * 100}
[detector]
pixels = 40, 32
pixel_size = 0.5 mm
distance = {DETECTOR_DISTANCE} mm
"""
FINE = 31  # rays across a pixel; odd, so that one meets its centre
RAYS = np.stack(
    np.broadcast_arrays(*grid(40 * FINE, 32 * FINE, 0.5 / FINE), SOURCE_DISTANCE + DETECTOR_DISTANCE), -1
)
RAYS /= np.linalg.norm(RAYS, axis=-1, keepdims=True)
TO_CENTRE = CENTRE + [0, 0, SOURCE_DISTANCE]


def ball_chords(radius, axes=(1, 1, 1)):
    """An axis of 0 makes the ball an endless rod."""
    rays, centre = RAYS * axes, TO_CENTRE * axes
    square = (rays**2).sum(-1)
    return 2 * np.sqrt(np.maximum((rays @ centre) ** 2 - square * (centre @ centre - radius**2), 0)) / square


def block_chords(size):
    ends = np.array([(TO_CENTRE + side * np.array(size) / 2) / RAYS for side in (-1, 1)])
    return np.maximum(ends.max(0).min(-1) - ends.min(0).max(-1), 0)


class ConeBeam(CommandTest):
    def assert_chords(self, chords, kind, **keys):
        """The image is their pixel average. A literal run shows the chord at each pixel's centre."""
        keys = {"material": "grey", "position": ", ".join(map(str, CENTRE)) + " mm", **keys}
        body = f"[{kind}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
        self.assert_converged(self.image(SCENE + body, flags=["--trust"]), binned(np.exp(-chords / 10), FINE))
        literal = self.image(SCENE + body, "simulation.oversample=1", flags=["--trust"])
        self.assert_close(-10 * np.log(literal), chords[FINE // 2 :: FINE, FINE // 2 :: FINE], 1e-3)

    def test_round_bodies(self):
        self.write("ball.csv", "x [mm], y [mm], z [mm], radius [mm]\n0, 0, 0, 2.5\n")
        self.write(
            "ball.cl",
            """
            coord thickness(struct ray ray, global const coord *r)
            {
                return span_length(span_within_unit(ray_span(ray), ray.origin / *r, ray.direction / *r));
            }
            """,
        )
        for kind, keys in {
            "sphere": {"radius": "2.5 mm"},
            "spheres": {"file": "ball.csv"},
            "metaballs": {"file": "ball.csv"},
            "kernel": {"file": "ball.cl", "parameters": "2.5 mm", "size": "6, 6, 6 mm"},
        }.items():
            with self.subTest(kind):
                self.assert_chords(ball_chords(2.5), kind, **keys)
        self.assert_chords(ball_chords(2.5, (1, 0, 1)), "cylinder", radius="2.5 mm")

    def test_blocks(self):
        corners = "".join(f"v {x} {y} {z}\n" for x in (0, 4) for y in (0, 3) for z in (0, 6))
        self.write(
            "block.obj", corners + "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
        )
        np.save(self.folder / "block.npy", np.ones((6, 6, 6), "u1"))
        for kind, keys, size in (
            ("box", {"size": "4, 3, 6 mm"}, (4, 3, 6)),
            ("mesh", {"file": "block.obj", "unit": "1 mm"}, (4, 3, 6)),
            ("volume", {"file": "block.npy", "voxel_size": "0.5 mm"}, (3, 3, 3)),
        ):
            with self.subTest(kind):
                self.assert_chords(block_chords(size), kind, **keys)

    def test_a_map_is_magnified_and_crossed_obliquely(self):
        np.save(self.folder / "ramp.npy", np.ones((40, 1)) * (np.arange(40) + 0.5))
        x = RAYS[..., 0] / RAYS[..., 2] * TO_CENTRE[2] - CENTRE[0]
        chords = 0.01 * (2 * x + 20) / RAYS[..., 2]
        self.assert_chords(chords, "map", file="ramp.npy", unit="10 um", pixel_size="0.5 mm")


if __name__ == "__main__":
    unittest.main()
