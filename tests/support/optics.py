"""An independent reference in double precision: plain NumPy, the exact factor, and no tiles."""

import numpy as np
from harness import HC

DELTA, BETA = 1e-6, 2e-9
RESIN = f"[material resin]\ndelta = {DELTA}\nbeta = {BETA}\n"


def grid(width: int, height: int, pitch: float) -> tuple[np.ndarray, np.ndarray]:
    """x as a row and y as a column, at the centres of the samples."""
    x = (np.arange(width) + 0.5 - width / 2) * pitch
    y = (np.arange(height) + 0.5 - height / 2) * pitch
    return x[None, :], y[:, None]


def ball(x, y, radius):
    return 2 * np.sqrt(np.maximum(radius**2 - x**2 - y**2, 0))


def transmit(thickness, energy, delta=DELTA, beta=BETA):
    return np.exp(-2 * np.pi * energy / HC * (beta + 1j * delta) * thickness)


def propagate(wave, energy, distance, pitch):
    axes = (np.exp(-1j * np.pi * HC / energy * distance * np.fft.fftfreq(n, pitch) ** 2) for n in wave.shape)
    return np.fft.ifft2(np.fft.fft2(wave) * np.outer(*axes))


def binned(image, by):
    return image.reshape(image.shape[0] // by, by, image.shape[1] // by, by).mean(axis=(1, 3))


def rms(values):
    return float(np.sqrt(np.mean(np.abs(values) ** 2)))


# Settings that make a scene's bead the ball of sliced_ball.
THICK_BALL = (
    "source.energy=500 eV",
    "resin.delta=4e-3",
    "resin.beta=1e-4",
    "bead.radius=0.403 um",
    "bead.position=0, 0, 0 um",
    "detector.pixel_size=10 nm",
    "detector.distance=0.6 um",
)


def sliced_ball(slices, width=128, height=128, pitch=1e-8):
    """A height of 1 makes it a rod."""
    half = ball(*grid(width, height, pitch), 0.403e-6) / 2
    faces, wave = np.linspace(-0.403e-6, 0.403e-6, slices + 1), 1
    stops = np.append((faces[1:] + faces[:-1]) / 2, 0.6e-6)
    for i in range(slices):
        thickness = np.clip(half, faces[i], faces[i + 1]) - np.clip(-half, faces[i], faces[i + 1])
        wave = propagate(wave * transmit(thickness, 0.5, 4e-3, 1e-4), 0.5, stops[i + 1] - stops[i], pitch)
    return abs(wave) ** 2
