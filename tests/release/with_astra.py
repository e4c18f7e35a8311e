"""ASTRA takes what syrisc.geometry gives, and finds syrisc's projections and volume with it.

Its three dimensions need CUDA. Without that, only the meaning of their vectors is compared with its own.
"""

import time

import astra
import numpy as np
import syrisc

SCENE = """
[source]
energy = 40 keV
[cylinder water]
radius = 2 mm
length = 1.6 mm
position = 0.3, 0, -0.2 mm
material = water
[box chip]
size = 0.9, 0.9, 0.4 mm
position = 1, 0.2, 0.5 mm
rotation = 0, 25, 0 deg
material = al
[detector]
pixels = 128, 49
pixel_size = 50 um
distance = 0
[simulation]
oversample = 3
propagator = none
[scan]
type = tomography
frames = 225
range = -360 deg
start_angle = 20 deg
"""
CONE = {"source.distance": "15 mm", "detector.distance": "10 mm", "detector.pixel_size": "90 um"}
ASKEW = {"scan.axis_offset": "0.21 mm", "detector.centre": "0.4, 0 mm"}
TILTED = {"scan.type": "laminography", "scan.tilt": "20 deg", "detector.rotation": "5, -8, 3 deg"}


def simulate(settings):
    found = syrisc.run(SCENE, settings, quantity=["intensity", "mu"])
    return -np.log(found["intensity"]), found["mu"], syrisc.geometry(SCENE, settings)


def require(name, found, expected, most):
    error = np.sqrt(np.mean((found - expected) ** 2) / np.mean(expected**2))
    print(f"{name}: off by {100 * error:.2g} % RMS")
    assert error <= most, name


def reconstruct_slice(name, sinogram, projector, iterations=1):
    config = astra.astra_dict(name)
    config["ProjectorId"] = projector
    config["ProjectionDataId"] = astra.data2d.create(
        "-sino", astra.projector.projection_geometry(projector), sinogram
    )
    config["ReconstructionDataId"] = astra.data2d.create(
        "-vol", astra.projector.volume_geometry(projector), 0
    )
    astra.algorithm.run(astra.algorithm.create(config), iterations)
    return astra.data2d.get(config["ReconstructionDataId"])


def compare_slices():
    for settings in {}, ASKEW, {**CONE, **ASKEW}:
        lines, mu, geometry = simulate(settings)
        kind = "line_fanflat" if geometry.beam == "cone" else "linear"
        projector = astra.create_projector(kind, geometry.slice_projection, geometry.slice_volume)
        require(f"{geometry.beam} projections", astra.create_sino(mu[24], projector)[1], lines[:, 24], 0.02)
        found = reconstruct_slice("CGLS", lines[:, 24], projector, 15)
        require(f"{geometry.beam} slice", found, mu[24], 0.1)


def compare_vectors():
    """ASTRA turns its source one way where the stage turns the other, and has the axes x, z, y."""
    for settings, kind, distances in ({}, "parallel3d", ()), (CONE, "cone", (15e-3, 10e-3)):
        geometry = syrisc.geometry(SCENE, settings)
        pixel, angles = (90e-6 if distances else 50e-6), np.radians(20 - 1.6 * np.arange(225))
        own = astra.geom_2vec(astra.create_proj_geom(kind, pixel, pixel, 49, 128, angles, *distances))
        if not distances:
            own["Vectors"][:, :3] *= -1  # a line has no direction
        assert own.keys() == geometry.projection.keys()
        np.testing.assert_allclose(geometry.vectors, own["Vectors"], atol=1e-12)
        assert astra.data3d.get(astra.data3d.create("-vol", geometry.volume)).shape == geometry.shape
        assert astra.data3d.get(astra.data3d.create("-sino", geometry.projection)).shape == (49, 225, 128)
    print("the vectors of circular scans are ASTRA's own")


def compare_volumes():
    for settings in ASKEW, {**CONE, **ASKEW}, {**CONE, **TILTED}:
        lines, mu, geometry = simulate(settings)
        found = astra.create_sino3d_gpu(mu, geometry.projection, geometry.volume)[1]
        require(f"{geometry.beam} projections in 3-D", found, lines.swapaxes(0, 1), 0.03)


def compare_speeds():
    settings = {"detector.pixels": "1024, 1", "detector.pixel_size": "6 um", "scan.frames": 900}
    settings |= {"scan.range": "180 deg", "scan.start_angle": "0 deg", "simulation.oversample": 1}
    lines, mu, geometry = simulate(settings)
    beam = astra.create_proj_geom(
        "parallel", 6e-6, 1024, -np.pi * np.arange(900) / 900
    )  # FBP takes no vectors
    projector = astra.create_projector("linear", beam, geometry.slice_volume)
    inside = np.hypot(*(np.mgrid[:1024, :1024] - 511.5)) < 510
    flags = {"range": np.pi, "pixel_size": 6e-6, "axis": 511.5, "devices": "cpu"}
    for name, reconstruct in [
        ("syrisc, with compiling", lambda: syrisc.reconstruct(np.exp(-lines), **flags)[0]),
        ("syrisc", lambda: syrisc.reconstruct(np.exp(-lines), **flags)[0]),
        ("ASTRA", lambda: reconstruct_slice("FBP", lines[:, 0], projector)),
    ]:
        start, work = time.perf_counter(), time.process_time()
        found = reconstruct()
        spent = f"{time.perf_counter() - start:.2f} s, {time.process_time() - work:.2f} s of CPU"
        require(
            f"a slice of 1024 x 1024 from 900 views by {name}, in {spent}", found[inside], mu[0][inside], 0.08
        )


compare_slices()
compare_vectors()
if astra.use_cuda():
    compare_volumes()
else:
    print("ASTRA finds no CUDA device, so its three dimensions are skipped")
compare_speeds()
