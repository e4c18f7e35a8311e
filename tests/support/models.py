"""Seeded random scenes for models, and the checks that their gradients must pass."""

import copy
import os
import sys
import warnings
from pathlib import Path

import numpy as np
from harness import SOURCE, SYRISC

LIBRARY = Path(SYRISC).resolve().parent / "libsyrisc.so"
if LIBRARY.exists():  # of a build tree
    if any(name in LIBRARY.read_bytes() for name in (b"__asan_init", b"__tsan_init")):
        print("skipped: Python cannot load a library built with this sanitizer")
        sys.exit(77)
    os.environ["SYRISC_LIBRARY"] = str(LIBRARY)
    sys.path.insert(0, str(SOURCE.resolve() / "src" / "python"))

import syrisc  # noqa: E402


def hills(rng, shape, count=5):
    """Smooth, from 0.2 to 1.2."""
    axes = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")
    total = 0
    for _ in range(count):
        total += np.exp(-sum((axis - rng.uniform(0.2, 0.8)) ** 2 for axis in axes) / rng.uniform(0.01, 0.04))
    return 0.2 + total / total.max()


def plate(rng, **keys):
    heights = hills(rng, (rng.integers(14, 24), rng.integers(20, 30)))
    size = (rng.uniform(1.1, 1.6), rng.uniform(1.1, 1.6), "um")
    return {"file": heights, "unit": "8 um", "pixel_size": size, "material": "al", **keys}


def block(rng, **keys):
    voxels = hills(rng, (9, 11, 10))
    return {"file": voxels, "voxel_size": "2.1 um", "material": "al", "rotation": "5, 23, 0 deg", **keys}


def counting(**keys):
    return {"source": {"flux": "1e10 ph/s/mm2"}, "detector": {"type": "counting", "exposure": "1 s", **keys}}


BEAD = {"radius": "7 um", "material": "si"}
CONE = {"distance": "4 cm"}

# Each gives sections to merge into the plain scene. Bodies named v... are variables.
FEATURES = {
    "plain": lambda rng: {},
    "periodic": lambda rng: {"simulation": {"boundary": "periodic"}, "detector": {"blur": "3 um"}},
    "contact": lambda rng: {"detector": {"distance": "0 m"}},
    "no propagation": lambda rng: {"simulation": {"propagator": "none"}},
    "angular spectrum": lambda rng: {"simulation": {"propagator": "angular_spectrum"}},
    "spectrum": lambda rng: {"source": {"energy": "12 to 30 keV step 0.5 keV"}},
    "distances": lambda rng: {"detector": {"distance": "0, 1, 3 cm"}},
    "cone": lambda rng: {"source": CONE, "detector": {"centre": "6, -4 um"}},
    "tilted": lambda rng: {"map v": plate(rng, rotation="20, -35, 10 deg")},
    "linear": lambda rng: {"map v": plate(rng, interpolation="linear", offset="1 um")},
    "nearest": lambda rng: {"map v": plate(rng, interpolation="nearest")},
    "planes": lambda rng: {
        "sphere before": {**BEAD, "distance": "-1 cm"},
        "map v4": plate(rng, distance="5 mm", material="si"),
        "map v3": plate(rng, distance="5 mm", material="pmma"),
        "sphere behind": {**BEAD, "distance": "8 mm"},
    },
    "source points": lambda rng: {
        "source": {**CONE, "size": "2 um", "points": 3},
        "sphere behind": {**BEAD, "distance": "8 mm"},
    },
    "tiles": lambda rng: {"simulation": {"tile": (16, 12)}, "detector": {"blur": "2.5 um"}},
    # Only absorption shows through it. That of aluminium is 300 times fainter than its phase, whose rounding
    # alone would come to 1e-5.
    "wide blur": lambda rng: {"detector": {"blur": "30 um"}, "map v": plate(rng, material="cu")},
    "disk": lambda rng: {"detector": {"blur": "3 um", "blur_shape": "disk"}},
    "blur map": lambda rng: {"detector": {"blur": "2 um", "blur_map": rng.uniform(0.5, 1.5, (3, 4))}},
    "psf": lambda rng: {"detector": {"psf": rng.uniform(0.1, 1, (5, 3))}},
    "fine psf": lambda rng: {"detector": {"psf": rng.uniform(0.1, 1, (5, 7)), "psf_pixel_size": "0.4 um"}},
    "periodic psf": lambda rng: {
        "simulation": {"boundary": "periodic"},
        "detector": {"psf": rng.uniform(0.1, 1, (5, 3))},
    },
    "tails": lambda rng: {"detector": {"blur": "2 um", "tail": "6, 40 um", "tail_share": "0.2, 0.1"}},
    "bins": lambda rng: counting(thresholds="10, 19 keV", gain_spread="5 %"),
    "saturation": lambda rng: counting(bits=13, exposure="0.82 s"),
    "dead time": lambda rng: counting(dead_time="40 us", thresholds="10, 19 keV", gain_spread="5 %"),
    "charge sharing": lambda rng: counting(
        sensor="si",
        thickness="300 um",
        charge_cloud="0.4 um",
        thresholds="6, 12 keV",
        dead_time="40 us",
        paralysable="off",
    ),
    "turned panel": lambda rng: {"source": CONE, "detector": {"rotation": "10, 20, 5 deg"}},
    "beam": lambda rng: {"source": {"beam_size": "900, 700 um"}},
    "narrow beam": lambda rng: {"source": {"beam_size": "40, 30 um"}},
    "counted beam": lambda rng: merged(counting(), {"source": {"beam_size": "900, 700 um", **CONE}}),
    "flux map": lambda rng: merged(
        counting(), {"source": {"flux_map": hills(rng, (9, 9)), "flux_map_pixel_size": "60 um"}}
    ),
    "in a host": lambda rng: {
        "box tank": {"size": "20, 100, 40 um", "material": "water"},
        "map v": plate(rng, inside="tank"),
    },
    "with a guest": lambda rng: {"volume v2": block(rng), "sphere pore": {**BEAD, "inside": "v2"}},
    "volume": lambda rng: {"volume v2": block(rng), "source": CONE},
    "hounsfield": lambda rng: {
        "volume v2": block(
            rng, file=3500 * hills(rng, (9, 11, 10)) - 1200, material=None, values="hounsfield"
        )
    },
    "slices": lambda rng: {"volume v2": block(rng), "simulation": {"slices": 3}},
    "many slices": lambda rng: {"volume v2": block(rng), "simulation": {"slices": 36}},
    "tomography": lambda rng: {
        "volume v2": block(rng),
        "scan": {"type": "tomography", "frames": 3, "range": "60 deg", "jitter": "1, 1, 0 um"},
    },
    "motion": lambda rng: {
        "trajectory drift": {"velocity": "3, 1, 0 mm/s"},
        "map v": plate(rng, trajectory="drift"),
        "detector": {"exposure": "1 ms"},
    },
    "sweep": lambda rng: {"scan": {"type": "sweep", "key": "detector.distance", "values": "1, 2 cm"}},
}


def merged(scene, changes):
    scene = copy.deepcopy(scene)
    for section, keys in changes.items():
        scene.setdefault(section, {}).update(keys)
    return scene


def random_scene(seed, *features, oversample=(2, 3)):
    rng = np.random.default_rng(seed)
    scene = {
        "source": {"energy": (rng.uniform(12, 18), rng.uniform(20, 30), "keV")},
        "map v": plate(rng, position=(*rng.uniform(-3, 3, 2), 0, "um")),
        "detector": {"pixels": (37, 26), "pixel_size": "1 um", "distance": "1 cm", "noise": "off"},
        "simulation": {"oversample": oversample},
    }
    for feature in features:
        scene = merged(scene, FEATURES[feature](rng))
    return scene


def model_of(scene, settings=None, **options):
    names = [section.split()[-1] for section in scene if " v" in section]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", syrisc.SceneWarning)
        return syrisc.Model(scene, names, settings, **options)


def run(scene, settings=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", syrisc.SceneWarning)
        return syrisc.run(scene, settings)


def inner(a, b):
    return sum(np.vdot(a[name].astype(float), b[name]) for name in a)


def derivative(model, values, direction, step):
    """Of the image along a direction, by central differences."""
    images = [model(**{name: values[name] + at * direction[name] for name in values}) for at in (step, -step)]
    return (images[0].astype(float) - images[1]) / (2 * step)


def probe(model, seed, step):
    """Values, a random direction, the image's derivative along it, and weights that are half random."""
    rng, values = np.random.default_rng(seed), model.values
    # Its smooth part shows through any blur.
    direction = {
        name: (rng.normal(size=array.shape) + 2 * hills(rng, array.shape)) * np.ptp(array)
        for name, array in values.items()
    }
    change = derivative(model, values, direction, step)
    return values, direction, change, change / change.std() + rng.normal(size=change.shape)


def dot_product_errors(scene, seed):
    """Of <weights, J direction> against <J^T weights, direction>, in double and in single precision.

    J comes from differences in double precision. The third is the distance between the two gradients.
    """
    with model_of(scene, {"simulation.precision": "double"}) as exact, model_of(scene) as model:
        values, direction, change, weights = probe(exact, seed, 1e-7)
        gradients = [each.gradient(weights, **values) for each in (exact, model)]
    off = {name: gradients[1][name] - gradients[0][name] for name in values}
    errors = [abs(inner(gradient, direction) / np.vdot(weights, change) - 1) for gradient in gradients]
    return *errors, np.sqrt(inner(off, off) / inner(gradients[0], gradients[0]))


def difference_error(model, seed):
    """The same with the model's own differences."""
    values, direction, change, weights = probe(model, seed, 1e-3)
    return abs(inner(model.gradient(weights, **values), direction) / np.vdot(weights, change) - 1)
