#!/usr/bin/env bash
# Makes files.tar.xz: results and unfinished runs of version 0.1. Needs strace, which stops them at set points.
# Usage: make.sh PATH/TO/0.1/syrisc
set -euo pipefail
syrisc=$(realpath "$1") here=$(realpath "$(dirname "$0")") scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
printf '10 2e-6 4e-9\n30 3e-7 2e-10\n' >resin.txt
cat >scan.ini <<'EOF'
[source]
energy = 20 keV

[sphere bead]
radius = 2 um
position = 1, 0, 0 um
material = resin.txt

[detector]
pixels = 8, 6
pixel_size = 1 um
distance = 1 mm

[scan]
type = tomography
frames = 6
flats = 2
darks = 1

[simulation]
oversample = 1
tile = 4
EOF

# Slows the writing down, so that the journal grows in small steps, and kills the run at the given sync.
interrupt() {
    SYRISC_CHECKPOINT_SECONDS=0.001 strace -fo /dev/null -e inject=pwrite64,pwritev:delay_enter=20000 \
        -e inject=fdatasync:signal=KILL:when="$1" "$syrisc" run scan.ini -q "${@:2}" && exit 1
    return 0
}

"$syrisc" run scan.ini -q -o done.npy -o done.tif -o done.h5 -o done.nx -o done.png -o 'done/##.tif'
interrupt 100 -o broken.h5 -o broken.npy -o broken.png
"$syrisc" run scan.ini -q -o 'parts/##.tif' --frames 0:2
interrupt 150 -o 'parts/##.tif' --frames 2:6
strace -fo /dev/null -P sealed.npy.partial/sealed.npy.part -e inject=rename:signal=KILL \
    "$syrisc" run scan.ini -q -o sealed.npy && exit 1
tar --owner=0 --group=0 --numeric-owner --mtime=@0 --sort=name -cJf "$here/files.tar.xz" ./*
