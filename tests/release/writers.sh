#!/usr/bin/env bash
# Reads what ITK, GDCM, nibabel, pynrrd, mrcfile, plyfile, SpekPy and xpecgen write.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch"
"$scratch/bin/pip" install --quiet h5py mrcfile nibabel pillow plyfile pydicom pynrrd python-gdcm \
    SimpleITK spekpy tifffile xpecgen
PYTHONPATH=support PYTHONDONTWRITEBYTECODE=1 "$scratch/bin/python" io/writers.py
