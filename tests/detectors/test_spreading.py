"""Blurs of several widths through the command, against transfer functions in double precision."""

import unittest

import numpy as np
from harness import HC, CommandTest

# A rod that lets a third of the beam through, in contact with the detector.
ROD = """
[source]
energy = 20 keV
flux = 1e12 ph/s/mm2
[material dark]
delta = 0
beta = 2e-7
[material crystal]
delta = 1e-6
beta = 5e-8
[cylinder rod]
radius = 13.3 um
position = 4.4, 0, 0 um
material = dark
[detector]
pixels = 96, 4
pixel_size = 1 um
distance = 0 m
exposure = 1 s
"""
WAVE_NUMBER = 2 * np.pi * 20 / HC * 1e-6
FINE, SPAN = 64, 4096
SIGMA = 1 / np.sqrt(8 * np.log(2))
PLACES = (np.arange(FINE * SPAN) + 0.5) / FINE - SPAN / 2
FREQUENCIES = np.fft.rfftfreq(FINE * SPAN, 1 / FINE)
LENS = {"type": "indirect", "scintillator": "crystal", "yield": "0.01 /keV", "refractive_index": 1.8}
LENS |= {"emission": "550 nm", "aperture": 0.4, "noise": "off"}


def detector(**keys):
    return [f"detector.{key}={value}" for key, value in keys.items()]


def gaussian(fwhm):
    return np.exp(-2 * (np.pi * SIGMA * fwhm * FREQUENCIES) ** 2)


def transform(line_spread):
    """Of a function of the distance."""
    spectrum = np.fft.rfft(line_spread(abs(np.fft.fftfreq(FINE * SPAN, 1 / SPAN)))).real
    return spectrum / spectrum[0]


def rod_through(transfer):
    chord = 2 * np.sqrt(np.maximum(13.3**2 - (PLACES - 4.4) ** 2, 0))
    row = np.fft.irfft(np.fft.rfft(np.exp(-2 * WAVE_NUMBER * 2e-7 * chord)) * transfer)
    return np.tile(row.reshape(SPAN, FINE).mean(1)[SPAN // 2 - 48 : SPAN // 2 + 48], (4, 1))


class Spreading(CommandTest):
    def assert_blurs(self, settings, transfer, flat=1):
        """At the defaults, and in a literal run, which cuts even so small an image into tiles."""
        expected = rod_through(transfer)
        self.assert_converged(self.image(ROD, *settings) / flat, expected)
        literal = self.image(ROD, *settings, "simulation.oversample=16,1") / flat
        self.assert_converged(literal, expected)
        tiled = self.image(ROD, *settings, "simulation.oversample=16,1", "simulation.tile=40,3") / flat
        self.assert_close(tiled, literal, 1e-5)

    def test_gaussians_add(self):
        settings = detector(blur="1.5 um", tail="3, 25 um", tail_share="30, 15 %")
        self.assert_blurs(settings, 0.55 * gaussian(1.5) + 0.3 * gaussian(3) + 0.15 * gaussian(25))
        self.assert_blurs(detector(tail="1.2 um", tail_share=0.5), 0.5 + 0.5 * gaussian(1.2))

    def test_long_tails_have_their_shapes(self):
        shapes = {
            "exponential": lambda x: 0.5 ** (x / 5),
            "lorentzian": lambda x: 0.5 ** ((x / 25) ** 2) / (1 + (x / 5) ** 2),
        }
        for name, shape in shapes.items():
            settings = detector(blur="2 um", tail="10 um", tail_share="40 %", tail_shape=name)
            self.assert_blurs(settings, gaussian(2) * (0.6 + 0.4 * transform(shape)))

    def test_a_thick_scintillator_is_out_of_focus(self):
        mu, slope = 2 * WAVE_NUMBER * 5e-8, np.tan(np.arcsin(0.4 / 1.8)) / 2
        for thickness, focus in (5, "auto"), (150, "auto"), (60, "10 um"):
            depths = (np.arange(120) + 0.5) / 120 * thickness
            light = np.exp(-mu * depths) / np.exp(-mu * depths).sum()
            plane = -np.log((1 + np.exp(-mu * thickness)) / 2) / mu if focus == "auto" else 10
            defocus = sum(
                w * gaussian(slope * (z - plane) / SIGMA) for w, z in zip(light, depths, strict=True)
            )
            settings = detector(**LENS, thickness=f"{thickness} um", focus=focus)
            flat = self.image(ROD, *settings, "dark.beta=0").mean()
            self.assert_blurs(settings, gaussian(0.514 * 0.55 / 0.4) * defocus, flat)

    def test_slips_are_refused(self):
        for words, keys in {
            "tail_share = 10 %": {"tail": "9 um"},
            "needs a width": {"tail_share": 0.1},
            "more than all": {"tail": "9, 20 um", "tail_share": "0.6, 0.6"},
            "narrower than blur": {"blur": "3 um", "tail": "2 um", "tail_share": 0.1},
            "not to a psf": {"blur": "3 um", "blur_shape": "disk", "tail": "9 um", "tail_share": 0.1},
            "the limit is 4096": {"tail": "9 mm", "tail_share": 0.1},
        }.items():
            self.assert_refused(ROD, words, settings=detector(**keys))


if __name__ == "__main__":
    unittest.main()
