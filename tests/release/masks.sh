#!/usr/bin/env bash
# Edge illumination of a ball, whose rim runs both across and along the masks, against a wave in NumPy.
set -euo pipefail
PYTHONPATH=tests/support exec /usr/bin/python3 "$(dirname "$0")/masks.py"
