#!/usr/bin/env bash
# Runs on two devices, and their files, under ThreadSanitizer.
set -euo pipefail
cd "$(dirname "$0")/../.."
cmake -B build-tsan -G Ninja -DSYRISC_SANITIZE=thread -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1 >/dev/null
cmake --build build-tsan --target test_run test_scheduler test_store test_resume -- --quiet
ctest --test-dir build-tsan --parallel "$(nproc)" --output-on-failure --no-tests=error \
    --tests-regex '^test_(run|scheduler|store|resume)$'
