#!/usr/bin/env bash
# Runs every command and snippet of the manual, or of the pages that are named, such as imaging.
set -euo pipefail
cd "$(dirname "$0")/.."
if ! /usr/bin/python3 -c 'import matplotlib' 2>/dev/null; then
    root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    "${root[@]}" apt-get install -y -qq --no-install-recommends python3-matplotlib
fi
PYTHONPATH=support:manual PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 release/manual.py "$@"
