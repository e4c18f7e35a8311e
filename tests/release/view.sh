#!/usr/bin/env bash
# Drives the page of `syrisc view` in headless Chromium. SCREENSHOTS names a folder that keeps what it saw.
set -euo pipefail
cd "$(dirname "$0")/.."
if ! command -v chromedriver >/dev/null || ! /usr/bin/python3 -c 'import selenium' 2>/dev/null; then
    root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    "${root[@]}" apt-get install -y -qq --no-install-recommends chromium chromium-driver python3-selenium
fi
PYTHONPATH=support PYTHONDONTWRITEBYTECODE=1 /usr/bin/python3 release/view.py "$@"
