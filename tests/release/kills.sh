#!/usr/bin/env bash
# Kills a noisy scan at random moments, while it replaces another scan's files. No kill may leave files of both,
# and the repeated command, with another number of queues, must give the unbroken run's files byte for byte.
# Usage: SYRISC=build/syrisc [KILLS=200] [SEED=1] tests/release/kills.sh
set -euo pipefail
syrisc=$(realpath "${SYRISC:-build/syrisc}") kills=${KILLS:-200} scratch=$(mktemp -d)
RANDOM=${SEED:-1}
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cat >scan.ini <<'END'
[source]
energy = 18 to 22 keV step 0.05 keV
flux = 1e11 ph/s/mm2

[sphere bead]
radius = 20 um
position = 15, 0, 0 um
material = pmma

[detector]
type = counting
pixels = 96, 64
pixel_size = 1 um
distance = 2 cm
exposure = 1 s

[scan]
type = tomography
frames = 24
flats = 2
darks = 1

[simulation]
oversample = 1
tile = 48

[output]
file = scan.h5, scan.npy, scan.nx, series/p_##.tif, scan.png
thickness = thickness.tif
END

now() { echo $(($(date +%s%N) / 1000000)); }
fail() { echo "kill $((done + 1)), after $delay ms: $1" >&2 && exit 1; }
sums() { (cd "$1" && find . -name '*.partial' -prune -o -type f -print0 | xargs -0r sha256sum | sort); }
# Replaces the shell, so that a kill reaches the command itself. Scan 0 and scan 1 differ in every file.
run() { cd "$1" && exec "$syrisc" run ../scan.ini --json --set "simulation.seed=$2" --queues "$3" 2>../messages; }

export SYRISC_CHECKPOINT_SECONDS=0.02
mkdir 0 1 work
for scan in 0 0 1; do
    start=$(now)
    (run $scan $scan 1) >/dev/null || { cat messages >&2 && exit 1; }
    span=$(($(now) - start))
    sums $scan >"sums$scan"
done

done=0 resumed=0 scan=0
while ((done < kills)); do
    scan=$((1 - scan)) delay=$(((RANDOM * 32768 + RANDOM) % span)) queues=$((1 + RANDOM % 4)) status=0
    run work $scan $queues >/dev/null &
    sleep "$((delay / 1000)).$(printf %03d $((delay % 1000)))"
    kill -KILL $! 2>/dev/null || true
    wait $! 2>/dev/null || status=$?
    ((status == 0 || status == 137)) || fail "status $status: $(cat messages)"
    sums work >found
    [ -z "$(comm -23 found sums0)" ] || [ -z "$(comm -23 found sums1)" ] || fail "the files are not of one scan"

    queues=$((1 + RANDOM % 4))
    (run work $scan $queues) >summary || fail "the repeated run failed: $(cat messages)"
    sums work | diff - "sums$scan" >&2 || fail "these files differ from the unbroken run's"
    [ -z "$(find work -name '*.partial')" ] || fail "a .partial folder is left"
    grep -Eq '"resumed_tiles": *0\b' summary || resumed=$((resumed + 1))
    done=$((done + (status == 137)))
done
echo "$kills kills, each resumed to the unbroken run's files; $resumed of them had saved work."
((resumed > 0 || kills < 10))
