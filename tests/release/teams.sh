#!/usr/bin/env bash
# Runs the tracer of solids as a GPU does, in work-groups that share their search. Only Oclgrind can, and slowly.
set -euo pipefail
log=$(mktemp)
trap 'rm -f "$log"' EXIT
for name in test_body_overlaps test_mesh; do
    oclgrind --data-races --log "$log" "$(dirname "$SYRISC")/tests/$name"
    if [ -s "$log" ]; then
        head -40 "$log"
        exit 1
    fi
done
