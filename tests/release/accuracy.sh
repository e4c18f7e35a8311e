#!/usr/bin/env bash
# Default images against converged ones: real experiments, random rods and random bodies. Hours without a GPU.
set -euo pipefail
judges=../shared/experiments
status=0
/usr/bin/python3 $judges/check.py "$SYRISC" microct organ microfocus mammography holotomography speckle || status=1
# Cells beside a strong rim must not be refined for that rim's changes until the run is refused.
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
for name in organ microfocus; do
    "$SYRISC" run $judges/$name.ini -q --set simulation.tolerance=0.015% -o "$folder/$name.npy" || status=1
done
# Rounding in the long filters behind masks must not keep dark steps from settling.
"$SYRISC" run examples/edge_illumination.ini -q --set simulation.tolerance=0.1% --set "detector.pixels=16, 1" \
    --set "detector.centre=-2.6, 0 mm" -o "$folder/masks.npy" || status=1
for seed in 72 201 301 302 303; do
    /usr/bin/python3 $judges/rods.py "$SYRISC" $seed 24 || status=1
done
for seed in 5 6 7 13 20; do
    /usr/bin/python3 tests/release/random_scenes.py "$SYRISC" $seed 18 1e-2 1e-3 3e-4 || status=1
done
exit $status
