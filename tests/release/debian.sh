#!/usr/bin/env bash
# Both commands of the README, on a Debian 12 and a Debian 13 that have nothing installed.
# Needs root and debootstrap. SUITES narrows the releases.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
for suite in ${SUITES:-bookworm trixie}; do
    echo "-- $suite: ./build.sh"
    tests/support/in_debian.sh "$scratch/$suite" "$suite" ./build.sh
    test -s "$scratch/$suite/syrisc/build/sample.png"
    echo "-- $suite: ./build.sh test"
    tests/support/in_debian.sh "$scratch/$suite" "$suite" ./build.sh test
done
