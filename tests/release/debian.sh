#!/usr/bin/env bash
# Both commands of the README, on a Debian 12 and a Debian 13 that have nothing installed.
# Needs root and debootstrap. SUITES narrows the releases, and ROOTS names a folder that keeps the systems and
# their builds, so that a further run is quicker.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
roots=${ROOTS:-$scratch}
for suite in ${SUITES:-bookworm trixie}; do
    echo "-- $suite: ./build.sh"
    rm -f "$roots/$suite/syrisc/build/sample.png"
    tests/support/in_debian.sh "$roots/$suite" "$suite" ./build.sh
    test -s "$roots/$suite/syrisc/build/sample.png"
    echo "-- $suite: ./build.sh test"
    tests/support/in_debian.sh "$roots/$suite" "$suite" ./build.sh test
done
