#!/usr/bin/env bash
# Runs every example as it is, and holds it against a converged image.
set -euo pipefail
PYTHONPATH=tests/support PYTHONDONTWRITEBYTECODE=1 exec /usr/bin/python3 "$(dirname "$0")/examples.py"
