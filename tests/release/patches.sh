#!/usr/bin/env bash
# Runs a new driver's checks, turned patches and a counter on Oclgrind, which takes too long for every build.
set -euo pipefail
cd "$(dirname "$0")/.."
SYRISC_SLOW=1 PYTHONPATH=support /usr/bin/python3 test_devices.py Devices.test_oclgrind_finds_no_fault{,_in_patches,_in_a_counter}
