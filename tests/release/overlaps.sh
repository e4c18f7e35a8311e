#!/usr/bin/env bash
# Overlaps, cavities and metaballs must not cost more than their number.
set -euo pipefail
exec /usr/bin/python3 "$(dirname "$0")/overlaps.py"
