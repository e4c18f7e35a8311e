#!/bin/sh
# Fuzzes each parser, or the named ones, for SECONDS under AddressSanitizer and UBSan. Needs clang.
# Corpora, logs and findings stay in build-fuzz/; pass a finding to build-fuzz/tests/fuzz_NAME to replay it.
set -eu
seconds=${1:?usage: tests/fuzz/run.sh SECONDS [NAME...]}
shift
cd "$(dirname "$0")/../.."
build=${SYRISC_FUZZ_BUILD:-build-fuzz}

cmake -B "$build" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1 -DSYRISC_FUZZ=ON \
    -DSYRISC_SANITIZE=address,undefined >/dev/null
cmake --build "$build" --target fuzz_targets --parallel 2 >/dev/null

if [ $# -eq 0 ]; then
    for target in tests/fuzz/targets/*.c; do
        set -- "$@" "$(basename "$target" .c)"
    done
fi

status=0
for name; do
    mkdir -p "$build/corpus/$name" "$build/findings"
    log=$build/findings/$name.log
    if "$build/tests/fuzz_$name" -max_total_time="$seconds" -max_len=4096 -timeout=20 -rss_limit_mb=2048 \
        -malloc_limit_mb=1024 -print_final_stats=1 \
        -artifact_prefix="$build/findings/$name-" "$build/corpus/$name" "tests/fuzz/seeds/$name" >"$log" 2>&1; then
        echo "$name: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs, no finding"
    else
        echo "$name: FAILED, see $log"
        status=1
    fi
done
exit $status
