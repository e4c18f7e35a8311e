#!/bin/sh
# Installs the last commit with pip into a fresh environment, and uses the package and its command there.
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH SYRISC_LIBRARY LD_LIBRARY_PATH

/usr/bin/python3 -m venv venv
# Packaging is what is tested here, so the build need not be optimised.
SKBUILD_CMAKE_BUILD_TYPE=None venv/bin/pip wheel --quiet --no-deps --wheel-dir wheels "git+file://$source"
venv/bin/pip install --quiet wheels/syrisc-*.whl mypy

cat >bead.ini <<'END'
[source]
energy = 20 keV
[sphere bead]
radius = 10 um
material = pmma
[detector]
pixels = 48, 32
pixel_size = 1 um
distance = 5 cm
END
cat >use.py <<'END'
from pathlib import Path

import numpy as np
import syrisc

image = syrisc.run("bead.ini")
assert image.shape == (32, 48) and image.max() > 1.02 and abs(image.mean() - 1) < 0.01
assert np.array_equal(image, syrisc.read("bead.tif"))
assert f"{Path(syrisc.__file__).resolve().parent}/lib/libsyrisc.so" in Path("/proc/self/maps").read_text()
END
venv/bin/syrisc run bead.ini --quiet -o bead.tif
venv/bin/python use.py
venv/bin/mypy --strict use.py
echo "$(basename wheels/*.whl) installs and works"
