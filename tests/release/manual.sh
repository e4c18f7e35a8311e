#!/usr/bin/env bash
# Runs every command and snippet of the manual, or of the pages that are named, such as imaging.
set -euo pipefail
cd "$(dirname "$0")/.."
PYTHONPATH=support:manual PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 release/manual.py "$@"
