"""Rows of pixels at the defaults, and the finely sampled wave in one dimension that they must meet."""

import json

import numpy as np
from harness import CommandTest
from optics import ball, propagate, transmit

UM, MM = 1e-6, 1e-3
FWHM = 2 * np.sqrt(2 * np.log(2))


def section(title, **keys):
    return f"[{title}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


class Row:
    """One row of a detector, in metres and keV. Its wave lies at z = 0 and grows with the cone."""

    def __init__(self, energy, pixels, pitch, distance, *, source=np.inf, size=0, centre=0, blur=0):
        self.energy, self.pixels, self.pitch, self.distance = energy, pixels, pitch, distance
        self.source, self.size, self.centre, self.blur = source, size, centre, blur

    def scene(self, **more):
        cone = {"distance": f"{self.source} m", "size": f"{self.size} m"} if self.source < np.inf else {}
        return section("source", energy=f"{self.energy} keV", **cone) + section(
            "detector",
            pixels=f"{self.pixels}, 1",
            pixel_size=f"{self.pitch} m",
            distance=f"{self.distance} m",
            centre=f"{self.centre}, 0 m",
            blur=f"{self.blur} m",
            **more,
        )

    def scale(self, z):
        return 1 + z / self.source

    def converged(self, planes, samples=64, margin=256):
        """Each plane is a z and its transmission at x there. The first sets the source's blur."""
        count = self.pixels + 2 * margin
        x = (
            self.centre
            + (np.arange(count * samples)[None] + 0.5 - count * samples / 2) * self.pitch / samples
        )
        enlargement, wave = self.scale(self.distance), 1
        stops = [z for z, _ in planes[1:]] + [self.distance]
        for (z, transmission), stop in zip(planes, stops, strict=True):
            wave = wave * transmission(x / enlargement * self.scale(z))
            path = stop / self.scale(stop) - z / self.scale(z)
            wave = propagate(wave, self.energy, path, self.pitch / samples / enlargement)
        z = planes[0][0]
        sigma = np.hypot(self.blur, self.size * (self.distance - z) / (self.source + z)) / FWHM
        response = np.exp(-2 * (np.pi * sigma * np.fft.rfftfreq(x.size, self.pitch / samples)) ** 2)
        blurred = np.fft.irfft(np.fft.rfft(abs(wave) ** 2) * response)
        return blurred.reshape(1, count, samples).mean(2)[:, margin:-margin]


class ToleranceTest(CommandTest):
    def index(self, material, energy):
        report = json.loads(self.syrisc("material", material, f"--energy={energy}keV", "--json").stdout)
        return np.ravel(report["delta"])[0], np.ravel(report["beta"])[0]

    def rod(self, row, material, radius, x=0, z=0, name="rod", index=None, **more):
        """Its section, and a function that gives its plane when it is moved by so much."""
        index = index or self.index(material, row.energy)

        def plane(dx=0, dz=0):
            def transmission(at):
                miss = (at - x - dx) / np.hypot(1, at / (row.source + z + dz))
                return transmit(ball(miss, 0, radius), row.energy, *index)

            return z + dz, transmission

        keys = {"radius": f"{radius} m", "position": f"{x}, 0, {z} m", "material": material, **more}
        return section(f"cylinder {name}", **keys), plane

    def default_image(self, text, *settings):
        summary = json.loads(self.syrisc("run", *self.scene(text, settings), "-o", "a.npy", "--json").stdout)
        self.assertEqual(summary["warnings"], [])
        return np.load(self.folder / "a.npy")

    def assert_meets(self, text, converged):
        self.assert_converged(self.default_image(text).reshape(converged.shape), converged)
