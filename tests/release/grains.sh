#!/usr/bin/env bash
# The dark field of a material's grains against that of explicit spheres under a literal wave.
set -euo pipefail
exec /usr/bin/python3 "$(dirname "$0")/grains.py"
