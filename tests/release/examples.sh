#!/usr/bin/env bash
# Runs every example as it is, which fails where its tolerance cannot be reached.
set -euo pipefail
examples=$(cd "$(dirname "$0")/../../examples" && pwd)
program=$(realpath "$SYRISC")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
for scene in "$examples"/*.ini; do
    basename "$scene"
    "$program" run "$scene" --trust --quiet
done
