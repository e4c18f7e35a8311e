"""A rolled and tilted panel through the command, against rays traced to its pixels."""

import unittest

import numpy as np
from harness import HC, CommandTest

BALL = """
[source]
energy = 20 keV
distance = 30 mm
flux = 1e9 ph/s/mm2
[material grey]
delta = 0
beta = 3e-9
[sphere ball]
radius = 0.9 mm
position = 0.7, -0.4, 0 mm
material = grey
[detector]
type = counting
noise = off
sensor = grey
thickness = 1 mm
pixels = 48, 40
pixel_size = 0.15, 0.17 mm
centre = 0.9, -0.3 mm
distance = 20 mm
exposure = 1 ms
[simulation]
propagator = none
"""
MU, FINE = 4 * np.pi * 3e-9 * 20 / HC * 1e-3, 12


def turn(axis, degrees):
    cos, sin, matrix = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), np.eye(3)
    others = [(axis + 1) % 3, (axis + 2) % 3]
    matrix[np.ix_(others, others)] = [[cos, -sin], [sin, cos]]
    return matrix


def traced(angles, source=30, blur=0):
    """The image and the flat, in counts. Lengths are in mm."""
    axes = turn(2, angles[2]) @ turn(1, angles[1]) @ turn(0, angles[0])
    y, x = (np.mgrid[: 52 * FINE, : 60 * FINE] + 0.5) / FINE
    rays = np.tensordot(np.stack([(x - 30) * 0.15, (y - 26) * 0.17], -1), axes[:, :2].T, 1)
    rays += [0.9, -0.3, 20 + source]
    length = np.linalg.norm(rays, axis=-1)
    rays /= length[..., None]
    cosine = rays @ axes[:, 2]
    flat = 1e6 * 0.15 * 0.17 * cosine * (source / length) ** 2 * -np.expm1(-MU / cosine)
    missing = np.sum(np.cross(rays, [0.7, -0.4, source]) ** 2, -1)
    images = np.array([flat * np.exp(-2 * MU * np.sqrt(np.maximum(0.81 - missing, 0))), flat])
    fy, fx = np.fft.fftfreq(52 * FINE, 0.17 / FINE)[:, None], np.fft.rfftfreq(60 * FINE, 0.15 / FINE)
    images = np.fft.irfft2(
        np.fft.rfft2(images) * np.exp(-((np.pi * blur) ** 2) / np.log(16) * (fx**2 + fy**2))
    )
    return images.reshape(2, 52, FINE, 60, FINE).mean((2, 4))[:, 6:-6, 6:-6]


def rotation(angles):
    return "detector.rotation={}, {}, {} deg".format(*angles)


class Panel(CommandTest):
    def test_pixels_take_the_rays_that_meet_them(self):
        for angles, blur in ((0, 0, 3), 0), ((12, -20, 130), 0), ((-7, 0, 1), 0.3):
            settings = [rotation(angles), f"detector.blur={blur} mm"]
            image, flat = traced(angles, blur=blur)
            self.assert_converged(self.image(BALL, *settings), image)
            reading = self.check(BALL, *settings)["reading"]
            self.assert_close(reading / flat.max(), 1, 0.002)

    def test_a_parallel_beam_at_the_defaults_and_in_literal_tiles(self):
        scene, turned = BALL.replace("distance = 30 mm\n", ""), rotation((25, 10, -40))
        expected = traced((25, 10, -40), 1e7)[0]
        self.assert_converged(self.image(scene, turned), expected)
        literal = turned, "simulation.oversample=8"
        whole = self.image(scene, *literal)
        self.assert_converged(whole, expected)
        self.assert_close(self.image(scene, *literal, "simulation.tile=20,17") / whole, 1, 1e-5)

    def test_what_cannot_be_is_refused(self):
        self.assert_refused(BALL, "the limit is 80", settings=[rotation((0, 100, 0))])
        self.assert_refused(
            BALL, "boundary = open", settings=[rotation((0, 0, 1)), "simulation.boundary=periodic"]
        )


if __name__ == "__main__":
    unittest.main()
