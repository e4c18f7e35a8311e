#!/usr/bin/env bash
# Installs syrisc in each way that docs/install.md names, into a Debian that has only Python, and does the main
# job there as an ordinary user. Needs root and debootstrap, and for conda also micromamba.
# WAYS narrows the list. ROOTS names a folder that keeps the bare system and the built packages.
set -euo pipefail
cd "$(dirname "$0")/../.."

scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
kept=$(realpath -m "${ROOTS:-$scratch}") root=$scratch/root
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

as_root() { tests/support/in_debian.sh "$root" "$suite" env DEBIAN_FRONTEND=noninteractive bash -ec "$1"; }
as_user() { tests/support/in_debian.sh "$root" "$suite" runuser -u user -- bash -ec "cd ~ && $1"; }

make_bare_system() {
    [ ! -e "$kept/bare/given" ] || return 0
    root=$kept/bare as_root 'apt-get install -y -qq --no-install-recommends python3-venv >/dev/null && useradd -m user'
    /usr/bin/python3 -m venv "$scratch/tools"
    "$scratch/tools/bin/pip" download --quiet --dest "$scratch/given" numpy scikit-build-core \
        pocl-binary-distribution intel-opencl-rt intel-cmplr-lib-rt
    /usr/bin/python3 -c '
import sys, h5py, numpy
with h5py.File(sys.argv[1], "w") as file:
    file.create_dataset("data", data=numpy.arange(4096, dtype="u2").reshape(64, 64), compression=32008, compression_opts=(0, 2))
' "$scratch/given/packed.h5"
    mv "$scratch/given" "$kept/bare/given"
}

# Usage: main_job PREFIX [python]
main_job() {
    cp tests/install/main_job.* "$root/given"
    as_user "PATH=$1/bin:\$PATH bash /given/main_job.sh $*"
}

try_wheel() {
    compgen -G "$kept/wheel/*.whl" >/dev/null || packaging/wheel.sh "$kept/wheel"
    cp "$kept"/wheel/*.whl "$root/given"
    # shellcheck disable=SC2016
    as_user 'test ! -e /usr/bin/cc
        python3 -m venv env && wheel=$(echo /given/syrisc-*.whl)
        env/bin/pip install --quiet --no-index --find-links /given "$wheel"
        env/bin/syrisc devices 2>&1 | grep -F "syrisc[cpu]"
        env/bin/pip install --quiet --no-index --find-links /given "$wheel[cpu]"'
    main_job /home/user/env python
    # A driver without its hardware must not keep the extra's from being used.
    as_root 'mkdir -p /etc/OpenCL/vendors && echo libabsent.so >/etc/OpenCL/vendors/absent.icd'
    as_user 'env/bin/syrisc devices --json | grep -q \"index\"'
}

try_conda() {
    if ! compgen -G "$kept/conda/noarch/syrisc-*" >/dev/null; then
        micromamba create --quiet --yes --prefix "$scratch/builder" --channel conda-forge rattler-build
        PATH=$scratch/builder/bin:$PATH rattler-build build --recipe packaging/conda --channel conda-forge \
            --output-dir "$kept/conda" --test skip
    fi
    micromamba create --quiet --yes --prefix "$root/opt/env" --relocate-prefix /opt/env --always-copy \
        --channel "$kept/conda" --channel conda-forge syrisc
    main_job /opt/env python
}

try_debian() {
    cpack --config "$(dirname "$SYRISC")/CPackConfig.cmake" -B "$scratch/package" >/dev/null
    cp "$scratch"/package/*.deb "$root/given"
    as_root 'apt-get install -y -qq /given/*.deb >/dev/null'
    main_job /usr
}

# Of the last commit. Packaging is what is tested here, so the build need not be optimised.
try_git() {
    git clone --quiet . "$root/home/user/source"
    as_root 'chown -R user /home/user && /home/user/source/build.sh libraries >/dev/null
        apt-get install -y -qq --no-install-recommends git pocl-opencl-icd >/dev/null'
    as_user 'python3 -m venv env
        SKBUILD_CMAKE_BUILD_TYPE=None env/bin/pip install --quiet --no-index --find-links /given git+file:///home/user/source
        rm -rf source'
    main_job /home/user/env python
}

make_bare_system
for way in ${WAYS:-wheel conda debian git}; do
    echo "-- $way"
    cp -a "$kept/bare" "$root"
    "try_$way"
    rm -rf --one-file-system "$root"
done
