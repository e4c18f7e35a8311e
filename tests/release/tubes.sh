#!/usr/bin/env bash
# Compares X-ray tubes with SpekPy, which pip installs into a scratch environment.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch"
"$scratch/bin/pip" install --quiet 'spekpy==2.5.*'
"$scratch/bin/python" "$(dirname "$0")/tubes.py"
