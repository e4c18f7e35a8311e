#!/usr/bin/env bash
# What a new user does first, with the syrisc on the PATH, in the working folder.
# Usage: main_job.sh PREFIX [python]      beside main_job.py and packed.h5
set -euo pipefail
here=$(dirname "$0")

# A folder that came with a scene must not get its libraries loaded.
touch libz.so.1 librt.so.1 libdl.so.2 libpthread.so.0 libm.so.6 libgcc_s.so.1 libstdc++.so.6
syrisc init
syrisc run sample.ini --quiet
syrisc check sample.ini --layout layout.png --plot spectrum.png 2>errors >/dev/null
test -s sample.tif -a -s sample.png -a -s layout.png -a ! -s errors
syrisc retrieve paganin "$here/packed.h5" --flat-level 4096 --energy 20keV --distance 1mm --pixel-size 1um \
    --material au --quiet -o unpacked.tif
grep -q '^\.SS .*detector' "$1/share/man/man1/syrisc.1"
# shellcheck source=/dev/null
source "$1/share/bash-completion/completions/syrisc"
COMP_WORDS=(syrisc fit --va) COMP_CWORD=2
_syrisc syrisc --va fit
test "${COMPREPLY[*]}" = --vary
python3 "$here/main_job.py" "${@:2}"
echo "$(syrisc --version) works from $(command -v syrisc)"
