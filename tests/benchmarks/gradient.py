"""Times a model's image and gradient: a sphere on N x N periodic pixels, from 10 to 29 keV, over 5 m.

Usage: gradient.py N ENERGIES [REPEATS]
"""

import statistics
import sys
import time
import warnings

import numpy as np
import syrisc

n, count, repeats = (*map(int, sys.argv[1:]), 9)[:3]
x = np.arange(n) + 0.5 - n / 2
heights = (2 * np.sqrt(np.maximum((n / 4) ** 2 - x**2 - x[:, None] ** 2, 0))).astype("f4")
scene = {
    "source": {"energy": (np.linspace(10, 29, count), "keV")},
    "map m": {"file": heights, "unit": "1 um", "pixel_size": "1 um", "material": "pmma"},
    "detector": {"pixels": n, "pixel_size": "1 um", "distance": "5 m"},
    "simulation": {"oversample": 1, "boundary": "periodic"},
}
warnings.simplefilter("ignore", syrisc.SceneWarning)  # of the one sample to a pixel
model = syrisc.Model(scene, variables=["m"])
weights = 2 * (model(m=heights) - 1)


def loss():
    """With the weights made by NumPy, and the heights sent once."""
    residual = model(m=heights)
    residual -= 1
    model.gradient(residual)


calls = {
    "image": lambda: model(m=heights),
    "image_and_gradient": lambda: (model(m=heights), model.gradient(weights, m=heights)),
    "squared_error": loss,
}
times = {name: [] for name in calls}
for _ in range(repeats + 1):
    for name, call in calls.items():
        start = time.perf_counter(), time.process_time()
        call()
        times[name].append((time.perf_counter() - start[0], time.process_time() - start[1]))
medians = {name: [statistics.median(each) for each in zip(*times[name][1:], strict=True)] for name in calls}
print(
    f"syrisc n={n} energies={count}",
    *(f"{name}_s={wall:.5f}" for name, (wall, _) in medians.items()),
    f"cpu_time_ratio={medians['image_and_gradient'][1] / medians['image'][1]:.2f}",
    f"peak_MiB={model.describe()['peak_bytes'] >> 20}",
)
