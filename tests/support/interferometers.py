"""Gratings and rods along one axis: their scene, and its image from finely sampled waves in double precision.

Periods, places and pixels are those of the equivalent parallel beam, and so are the paths to the detector.
Upright bars must be whole samples wide, unless they lie on the detector.
"""

from dataclasses import dataclass, field

import numpy as np
from harness import HC

FWHM = np.sqrt(8 * np.log(2))


@dataclass
class Grating:
    path: float
    period: float
    duty: float
    exponent: complex  # of a bar's transmission
    place: float = 0
    height: float = 1e-8
    bend: float = np.inf


@dataclass
class Rod:
    path: float
    radius: float
    place: float
    delta: float = 4e-7
    beta: float = 2e-10


def covered(periods, duty):
    return np.floor(periods) * duty + np.minimum(periods % 1, duty)


@dataclass
class Setup:
    parts: list = field(default_factory=list)
    energy: float = 25
    source: float = np.inf  # its distance from the first part
    spot: float = 0
    slits: tuple = ()  # period and duty
    pixels: int = 24
    pixel: float = 50e-6
    blur: float = 0
    centre: float = 0
    steps: int = 1
    stepped: int = -1
    angle: float = 0  # of all parts about the beam
    rows: int = 1

    def scale(self, path):
        return 1 / (1 - (max(part.path for part in self.parts) - path) / self.source)

    def distance(self, path):
        return (max(part.path for part in self.parts) - path) * self.scale(path)

    def section(self, number, part):
        k, scale = 2 * np.pi * self.energy / HC, self.scale(part.path)
        if isinstance(part, Rod):
            kind, index, keys = (
                "cylinder",
                (part.delta, part.beta),
                f"radius = {part.radius * scale} m\nadds = on\n",
            )
        else:
            kind, index = (
                "grating",
                (-part.exponent.imag / k / part.height, -part.exponent.real / k / part.height),
            )
            keys = f"period = {part.period * scale} m\nduty = {part.duty}\nthickness = {part.height} m\n"
            keys += f"bend_radius = {part.bend} m\n" * (part.bend < np.inf)
        x, y = part.place * scale * np.cos(self.angle), part.place * scale * np.sin(self.angle)
        return (
            f"[material m{number}]\ndelta = {index[0] + 0}\nbeta = {index[1] + 0}\n"
            f"[{kind} p{number}]\n{keys}material = m{number}\ndistance = {self.distance(part.path)} m\n"
            f"position = {x}, {y}, 0 m\nrotation = 0, 0, {self.angle} rad\n"
        )

    def scene(self):
        scale = self.scale(0)
        text = f"[source]\nenergy = {self.energy} keV\n"
        text += f"distance = {self.source} m\nsize = {self.spot} m\n" * (self.source < np.inf)
        text += "grating_period = {} m\ngrating_duty = {}\n".format(*self.slits) if self.slits else ""
        text += "".join(self.section(*each) for each in enumerate(self.parts))
        text += f"[detector]\npixels = {self.pixels}, {self.rows}\npixel_size = {self.pixel * scale} m\n"
        text += f"blur = {self.blur * scale} m\ncentre = {self.centre * scale}, 0 m\n"
        text += f"distance = {self.distance(0)} m\n"
        stepping = (
            f"[scan]\ntype = stepping\ngrating = p{self.stepped % len(self.parts)}\nsteps = {self.steps}\n"
        )
        return text + stepping * (self.steps > 1)

    def source_points(self, count):
        """Evenly spaced over the spot, or one in each slit."""
        sigma = self.spot / FWHM
        if self.slits:
            period, duty = self.slits
            last = np.ceil(4 * sigma / period)
            places = (np.arange(-last, last + 1) - (1 - duty) / 2) * period
        else:
            places = np.linspace(-5.2, 5.2, count) * sigma if sigma else np.zeros(1)
        weights = np.exp(-((places / (sigma or 1)) ** 2) / 2)
        return zip(places, weights / weights.sum(), strict=True)

    def transmission(self, part, x, point, shift):
        """That of the intensity for a part on the detector."""
        scale, pitch = self.scale(part.path), x[1] - x[0]
        way = np.hypot(1, x / self.source)
        if isinstance(part, Rod):
            chord = 2 * scale * np.sqrt(np.maximum(part.radius**2 - ((x - part.place) / way) ** 2, 0))
            through = np.exp(-2 * np.pi * self.energy / HC * (part.beta + 1j * part.delta) * chord)
            return through if part.path else abs(through) ** 2
        lean = (x - point / scale) / self.source - (x - part.place) * scale / part.bend
        periods, width = (
            (x - part.place) / part.period - shift,
            abs(lean) * part.height / (part.period * scale),
        )
        is_sharp = part.height < 1e-6
        width = pitch / part.period if is_sharp else np.maximum(width, 1e-9)
        periods = periods + (0 if is_sharp else (np.arange(8)[:, None, None] - 3.5) / 8 * pitch / part.period)
        share = (covered(periods + width / 2, part.duty) - covered(periods - width / 2, part.duty)) / width
        exponent = way * (part.exponent if part.path else 2 * part.exponent.real)
        return 1 + share * np.expm1(exponent) if is_sharp else np.exp(share * exponent).mean(0)

    def intensities(self, x, points):
        f, wavelength = np.fft.fftfreq(x.size, x[1] - x[0]), HC / self.energy
        stretch = (1 + (self.centre / self.source) ** 2) ** 1.5
        parts, stepped = sorted(self.parts, key=lambda part: -part.path), self.parts[self.stepped]
        ends = [part.path for part in parts[1:]] + [0]
        first = max(part.path for part in parts if isinstance(part, Grating))
        smear = self.slits[0] * (1 - self.slits[1]) * first / self.source if self.slits else 0
        light = np.zeros((self.steps, x.size))
        for point, weight in self.source_points(points):
            wave, passed = 1, weight
            for part, end in zip(parts, ends, strict=True):
                shifts = np.arange(self.steps)[:, None] / self.steps if part is stepped else 0
                through = self.transmission(part, x, point, shifts)
                if not part.path:
                    passed = passed * through
                    continue
                turns = (part.path - end) * f * (point / self.source - stretch * wavelength * f / 2)
                wave = np.fft.ifft(np.fft.fft(wave * through) * np.exp(2j * np.pi * turns))
            light += passed * np.fft.ifft(np.fft.fft(abs(wave) ** 2) * np.sinc(f * smear)).real
        return light

    def images(self, pitch, samples, points=1):
        """Ordered [step][y][x]."""
        x = (np.arange(samples) - samples // 2 + round(self.centre / pitch) + 0.5) * pitch
        f, cosine, sine = np.fft.rfftfreq(samples, pitch), np.cos(self.angle), np.sin(self.angle)
        response = np.sinc(f * self.pixel * cosine) * np.sinc(f * self.pixel * sine)
        response *= np.exp(-2 * (np.pi * f * self.blur / FWHM) ** 2)
        blurred = np.fft.irfft(np.fft.rfft(self.intensities(x, points)) * response, samples)
        columns, rows = (
            (np.arange(count) - (count - 1) / 2) * self.pixel for count in (self.pixels, self.rows)
        )
        places = (self.centre + columns) * cosine + rows[:, None] * sine
        return np.array([np.interp(places, x, step) for step in blurred])
