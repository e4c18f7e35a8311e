#!/usr/bin/env bash
# The SNR that `assess` predicts against a matched filter on 1000 noisy images, for every kind of detector.
set -euo pipefail
here=$(dirname "$0")
PYTHONPATH="$here/../support" exec /usr/bin/python3 "$here/observers.py" "$@"
