#!/usr/bin/env bash
# Gives syrisc.geometry to ASTRA, which pip installs into a scratch environment.
set -euo pipefail
here=$(dirname "$0")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch"
"$scratch/bin/pip" install --quiet 'astra-toolbox==2.5.*'
SYRISC_LIBRARY=$(dirname "$SYRISC")/libsyrisc.so PYTHONPATH=$here/../../src/python "$scratch/bin/python" "$here/with_astra.py"
