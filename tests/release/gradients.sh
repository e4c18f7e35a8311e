#!/usr/bin/env bash
# Dot-product tests of every transpose, on both kernel families and on Oclgrind, and PyTorch where there is one.
set -euo pipefail
PYTHONPATH="$(dirname "$0")/../support" exec /usr/bin/python3 "$(dirname "$0")/gradients.py"
