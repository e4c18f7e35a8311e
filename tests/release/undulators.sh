#!/usr/bin/env bash
# Compares undulators with SRW, which pip installs into a scratch environment.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch"
"$scratch/bin/pip" install --quiet 'srwpy==4.*' numpy
"$scratch/bin/python" "$(dirname "$0")/undulators.py"
