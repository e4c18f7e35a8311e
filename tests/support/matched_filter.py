"""A matched filter on the command's noisy images, which knows of their noise only what they show."""

import json

import numpy as np

INCLUSION = """
    [source]
    energy = 20, 30, 45 keV
    flux = 2e9 ph/s/mm2
    distance = 0.5 m
    size = 15 um
    [cylinder rod]
    radius = 0.4 mm
    material = al
    [sphere pore]
    radius = 45 um
    position = 30, -20, 100 um
    material = vacuum
    inside = rod
    [detector]
    type = counting
    pixels = 32, 32
    pixel_size = 20 um
    distance = 0.2 m
    exposure = 10 ms
"""
CAMERA = [
    f"detector.{setting}"
    for setting in (
        "type=indirect",
        "scintillator=csi",
        "thickness=100 um",
        "camera=pco.edge",
        "aperture=0.1",
        "blur=50 um",
    )
]
SHARING = [
    f"detector.{setting}"
    for setting in ("sensor=cdte", "thickness=300 um", "thresholds=6, 22 keV", "charge_cloud=15 um")
]


def whitened(noise, difference):
    """The template for square [frame][bin][y][x] of noise, from its covariances over its local level.

    Those are taken between cosine transforms, which do not join the image's borders.
    """
    index = np.arange(noise.shape[-1])
    cosines = np.cos(np.pi * np.outer(index, index + 0.5) / len(index))
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    smoothing = np.exp(-((index[:, None] - index) ** 2))
    smoothing /= smoothing.sum(1, keepdims=True)
    level = np.sqrt(smoothing @ noise.var(0) @ smoothing.T)
    spectra = cosines @ (noise / level) @ cosines.T
    power = np.einsum("nayx,nbyx->yxab", spectra, spectra)
    signal = np.moveaxis(cosines @ (difference / level) @ cosines.T, 0, -1)[..., None]
    return cosines.T @ np.moveaxis(np.linalg.solve(power, signal)[..., 0], -1, 0) @ cosines / level


def frames(test, text, settings, count):
    """Noisy images, [frame][bin][y][x], and their mean."""
    settings = [
        *settings,
        "scan.type=time_series",
        f"scan.frames={count}",
        "output.file=n.npy",
        "output.mean=m.npy",
    ]
    test.syrisc("run", *test.scene(text, settings), "--quiet")
    noisy, mean = (np.load(test.folder / name).astype(float) for name in ("n.npy", "m.npy"))
    return noisy.reshape(count, -1, *noisy.shape[-2:]), mean[0].reshape(-1, *mean.shape[-2:])


def measured_snr(test, text, settings, removal, count=1000):
    """Over so many images with the feature, and as many with the settings that remove it."""
    present, with_mean = frames(test, text, settings, count)
    absent, without_mean = frames(test, text, [*settings, *removal], count)
    noise = np.concatenate([present - with_mean, absent - without_mean])
    template = whitened(noise, with_mean - without_mean)
    scores = [np.tensordot(images, template, 3) for images in (present, absent)]
    return (scores[0].mean() - scores[1].mean()) / np.sqrt((scores[0].var() + scores[1].var()) / 2)


def assess(test, text, feature, *settings, flags=()):
    result = test.syrisc("assess", *test.scene(text, settings), f"--feature={feature}", "--json", *flags)
    return json.loads(result.stdout)
