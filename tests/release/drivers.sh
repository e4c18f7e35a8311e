#!/usr/bin/env bash
# The acceptance scenes and `syrisc devices --test` on other OpenCL runtimes, each with an empty cache.
# PoCL 7 and Intel's come from conda-forge and need micromamba; rusticl comes from Debian 13 and needs root and
# debootstrap. DRIVERS narrows the list, and RUNTIMES names a folder that keeps what is installed.
set -euo pipefail
cd "$(dirname "$0")/../.."

acceptance=../shared/acceptance/check.py
[ -e $acceptance ] || { echo "Skipped: the outside test data $acceptance is absent." && exit; }
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
runtimes=${RUNTIMES:-$scratch}

# Usage: try VARIABLE=VALUE...
try() {
    local settings=(SYRISC_CACHE="$(mktemp -d -p "$scratch")" "$@")
    env "${settings[@]}" /usr/bin/python3 $acceptance "$SYRISC" && env "${settings[@]}" "$SYRISC" devices --test
}

# Usage: try_conda FOLDER PACKAGE ICD VARIABLE=VALUE...
try_conda() {
    local prefix=$runtimes/$1
    [ -d "$prefix" ] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$2" || return
    try OCL_ICD_VENDORS="$prefix/etc/OpenCL/vendors/$3" LD_PRELOAD="$prefix/lib/libstdc++.so.6" "${@:4}"
}

check() {
    case $1 in
    pocl) try OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd ;;
    pocl7) try_conda pocl 'pocl=7' pocl.icd ;;
    intel) try_conda intel intel-opencl-rt intel-ocl-cpu.icd ;;
    # This runtime miscompiles a tuned kernel for GPUs, so the images are right only if the checks catch it.
    intel-gpu-kernels) try_conda intel intel-opencl-rt intel-ocl-cpu.icd SYRISC_KERNELS=gpu ;;
    clblast) "$(dirname "$SYRISC")/tests/test_drivers" slow ;;
    # Alone it must be refused, and beside the PoCL of Debian 13 passed over.
    rusticl)
        tests/support/in_debian.sh "$runtimes/trixie" trixie sh -ec "
            ./build.sh >build.log 2>&1 || { cat build.log && exit 1; }
            apt-get install -y -qq --no-install-recommends mesa-opencl-icd pocl-opencl-icd python3-numpy >/dev/null
            export RUSTICL_ENABLE=llvmpipe SYRISC_CACHE=\$(mktemp -d)
            OCL_ICD_VENDORS=/etc/OpenCL/vendors/rusticl.icd build/syrisc devices --test 2>&1 | grep 'llvmpipe.*not used'
            python3 $acceptance build/syrisc"
        ;;
    *) return 2 ;;
    esac
}

failed=()
for driver in ${DRIVERS:-pocl pocl7 intel intel-gpu-kernels clblast rusticl}; do
    echo "-- $driver"
    check "$driver" || failed+=("$driver")
done
[ ${#failed[@]} = 0 ] || { echo "Failed on: ${failed[*]}" && exit 1; }
