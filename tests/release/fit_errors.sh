#!/usr/bin/env bash
# Whether the errors that `syrisc fit` states are the real ones.
set -euo pipefail
/usr/bin/python3 "$(dirname "$0")/fit_errors.py"
