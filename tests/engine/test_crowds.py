"""Many grains along each ray, at the defaults. Their rims lie on one another and bend light far."""

import unittest

import numpy as np
from harness import CommandTest
from optics import ball, binned, propagate, transmit
from rows import FWHM, UM

PIXELS, PERIOD, SAMPLES, BLUR = 96, 144, 9, 1.3
DELTA, BETA, AT = 1.4e-6, 1e-10, 20  # at so many keV
ENERGIES = np.geomspace(11, 44, 21).round(3)
WEIGHTS = np.exp(-((np.log(ENERGIES / 21) / 0.45) ** 2)).round(5)


def heap(count, radius, seed):
    """Rows of x, y, z and radius in micrometres. Each grain has a depth of its own, so none overlap."""
    random = np.random.default_rng(seed)
    places = random.uniform(-PERIOD / 2, PERIOD / 2, (count, 2))
    radii = radius * random.uniform(0.7, 1.3, count)
    return np.column_stack([places, (np.arange(count) - count / 2) * 3 * radius, radii]).round(4)


def converged(grains, energies, weights, distance):
    """The heap repeats, so that the wave needs no margin."""
    size = PERIOD * SAMPLES
    at = (np.arange(size) + 0.5 - size / 2) / SAMPLES
    thickness = np.zeros((size, size))
    for x, y, _, radius in grains:
        across, down = ((at - centre + PERIOD / 2) % PERIOD - PERIOD / 2 for centre in (x, y))
        columns, rows = np.flatnonzero(abs(across) < radius), np.flatnonzero(abs(down) < radius)
        thickness[np.ix_(rows, columns)] += ball(across[None, columns], down[rows, None], radius)
    intensity = 0
    for energy, weight in zip(energies, weights, strict=True):
        wave = transmit(thickness * UM, energy, DELTA * (AT / energy) ** 2, BETA)
        intensity += weight * abs(propagate(wave, energy, distance, UM / SAMPLES)) ** 2
    response = np.exp(-2 * (np.pi * BLUR / FWHM * np.fft.fftfreq(size, 1 / SAMPLES)) ** 2)
    blurred = np.fft.ifft2(np.fft.fft2(intensity) * response * response[:, None]).real
    margin = (PERIOD - PIXELS) // 2
    return binned(blurred, SAMPLES)[margin:-margin, margin:-margin] / sum(weights)


class Crowds(CommandTest):
    def heap_scene(self, grains, energies, weights, distance):
        rows = [
            f"{x + i * PERIOD}, {y + j * PERIOD}, {z}, {radius}\n"
            for x, y, z, radius in grains
            for i in (-1, 0, 1)
            for j in (-1, 0, 1)
        ]
        self.write("grains.csv", "x, y, z, radius\n" + "".join(rows))
        lines = "".join(f"{energy}, {DELTA * (AT / energy) ** 2}, {BETA}\n" for energy in ENERGIES)
        self.write("sand.csv", "energy (keV), delta, beta\n" + lines)
        return f"""
            [source]
            energy = {", ".join(map(str, energies))} keV
            weights = {", ".join(map(str, weights))}
            [material sand]
            file = sand.csv
            [spheres grains]
            file = grains.csv
            unit = 1 um
            material = sand
            [detector]
            pixels = {PIXELS}, {PIXELS}
            pixel_size = 1 um
            blur = {BLUR} um
            distance = {distance} m
            [simulation]
            slices = 1
            """

    def test_a_heap_in_a_white_beam(self):
        arguments = heap(420, 14, seed=3), ENERGIES, WEIGHTS, 0.047
        self.assert_converged(self.image(self.heap_scene(*arguments)), converged(*arguments))

    def test_a_few_cells_of_a_sparse_heap_take_more_energies(self):
        """Where grains line up into a small lens. The rod lies outside, and brings a second rule."""
        grains = heap(60, 9, seed=5)
        grains[:9, :2] = (11.3, -7.9) + grains[:9, :2] / 40
        arguments = grains, ENERGIES, WEIGHTS, 0.061
        text = self.heap_scene(*arguments)
        text += "[cylinder rod]\nradius = 0.9 mm\nposition = 2, 0, 0 mm\nmaterial = sand\n"
        self.assert_converged(self.image(text), converged(*arguments))

    def test_a_sweep_of_distances_has_no_preview_to_go_by(self):
        grains = heap(420, 14, seed=3)
        text = self.heap_scene(grains, ENERGIES, WEIGHTS, 0.047)
        text += "[scan]\ntype = sweep\nkey = detector.distance\nvalues = 0.02 m, 0.047 m\n"
        self.assert_converged(self.image(text)[1], converged(grains, ENERGIES, WEIGHTS, 0.047))

    def test_the_flat_end_of_a_fibre_throws_its_light_far(self):
        """Against a fine literal run."""
        text = """
            [source]
            energy = 20 keV
            [fibres felt]
            count = 9
            radius = 60 um
            length = 250 um
            size = 420, 420, 900 um
            seed = 3
            material = al
            [detector]
            pixels = 112, 112
            pixel_size = 4.1 um
            blur = 9 um
            distance = 0.3 m
            [simulation]
            slices = 1
            """
        self.assert_converged(self.image(text), self.image(text, "simulation.oversample=37"))


if __name__ == "__main__":
    unittest.main()
