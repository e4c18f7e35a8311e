#!/usr/bin/env bash
# Builds a wheel that needs no compiler and no library beyond those of a bare Linux, into FOLDER or dist/.
# It is built from Debian's libraries, which build.sh installs, and runs where glibc is no older than here.
# Needs python3-venv too. Further arguments go to pip.
# Usage: packaging/wheel.sh [FOLDER [ARGUMENT]...]
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
folder=$(realpath -m "${1:-dist}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

/usr/bin/python3 -m venv "$scratch/tools"
PATH=$scratch/tools/bin:$PATH
pip install --quiet --no-compile 'auditwheel==6.8.*' patchelf wheel
# MPI has to be the cluster's own, so a wheel cannot bring it.
pip wheel --quiet --no-deps --wheel-dir "$scratch/plain" --config-settings cmake.define.SYRISC_MPI=OFF "${@:2}" "$source"
wheel unpack --dest "$scratch/open" "$scratch"/plain/*.whl >/dev/null
tree=$(echo "$scratch"/open/*)

# What is needed at run time: HDF5's filters, a font for plots, and a linker for the extra's PoCL. _bundle.py
# points the libraries there.
plugins=(/usr/lib/"$(cc -print-multiarch)"/hdf5/serial/plugins/*.so)
font=/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf linker=/usr/bin/ld.bfd
install -D -m 644 -t "$tree/syrisc/plugins" "${plugins[@]}"
install -D -m 644 -t "$tree/syrisc/fonts" $font "$source/packaging/fonts.conf"
install -D -t "$tree/syrisc/linker" $linker
install "$source/packaging/ld.sh" "$tree/syrisc/linker/ld"

# Each travels with its licence.
mapfile -t libraries < <(ldd "$tree"/syrisc/{lib,plugins}/*.so $linker | awk '$3 ~ "^/" { print $3 }' | sort -u)
licences=$(echo "$tree"/*.dist-info)/licenses
for file in "${libraries[@]}" "${plugins[@]}" $font $linker; do
    real=$(realpath "$file")
    # Debian 12 still lists some files of /usr/lib under /lib.
    owner=$(dpkg-query --search "$real" 2>/dev/null || dpkg-query --search "${real#/usr}")
    install -D -m 644 "/usr/share/doc/${owner%%:*}/copyright" "$licences/bundled/${owner%%:*}"
done
cp -rL /usr/share/common-licenses "$licences/bundled"
wheel pack --dest-dir "$scratch" "$tree" >/dev/null

# auditwheel counts on X11 and expat being everywhere, but a server or a container has neither.
python - <<'END'
import json
from importlib.resources import files

table = files("auditwheel.policy") / "manylinux-policy.json"
policies = json.loads(table.read_text())
for policy in policies:
    policy["lib_whitelist"] = [name for name in policy["lib_whitelist"] if not name.startswith(("libX", "libexpat"))]
table.write_text(json.dumps(policies))
END
auditwheel repair --wheel-dir "$scratch/done" "$scratch"/*.whl 2>"$scratch/log" || { cat "$scratch/log" >&2 && exit 1; }
wheel=$(basename "$scratch"/done/*.whl)
install -D -m 644 "$scratch/done/$wheel" "$folder/$wheel"
echo "$folder/$wheel"
