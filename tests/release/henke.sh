#!/usr/bin/env bash
# Each of Henke's 92 files, as the periodictable package ships them, must give its own element.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python3 -m pip install --quiet --no-deps --target "$scratch" periodictable

count=0
for file in "$scratch"/periodictable/xsf/*.nff; do
    symbol=$(basename "$file" .nff)
    cp "$file" "$scratch/nameless.txt"
    report=$("$SYRISC" material "$scratch/nameless.txt" --energy 20keV)
    grep -q " ${symbol^} from " <<<"$report" || { echo "$symbol.nff gives: $report" >&2 && exit 1; }
    count=$((count + 1))
done
[ $count = 92 ]
echo "$count passed, 0 failed"
