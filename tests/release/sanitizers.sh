#!/usr/bin/env bash
# The test that .ci/run leaves out under AddressSanitizer and UndefinedBehaviorSanitizer.
set -euo pipefail
cd "$(dirname "$0")/../.."
cmake -B build-asan -G Ninja -DSYRISC_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1 >/dev/null
cmake --build build-asan --target syrisc_command -- --quiet
ctest --test-dir build-asan --output-on-failure --no-tests=error --tests-regex '^test_gratings_py$'
