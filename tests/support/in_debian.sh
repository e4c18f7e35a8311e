#!/usr/bin/env bash
# Runs a command in a copy of the working tree, on a minimal Debian that debootstrap puts into FOLDER on first
# use. Needs root. The mounts are private, and end with the command.
# Usage: in_debian.sh FOLDER SUITE COMMAND...
set -euo pipefail
root=$(realpath -m "$1") suite=$2
shift 2
cd "$(dirname "$0")/../.."

if [ ! -e "$root/.complete" ]; then
    mkdir -p "$root"
    debootstrap --variant=minbase "$suite" "$root" >"$root.log"
    touch "$root/.complete"
fi
mkdir -p "$root/syrisc" "$root/shared"
# Git rewrites only the files that differ from the last copy, so that a kept build stays incremental.
index=$(mktemp)
cp "$(git rev-parse --git-path index)" "$index"
tree=$(export GIT_INDEX_FILE=$index && git add --all && git write-tree)
rm "$index"
[ -e "$root/.index" ] || find "$root/syrisc" -mindepth 1 -maxdepth 1 ! -name build -exec rm -r {} +
GIT_INDEX_FILE=$root/.index git --work-tree="$root/syrisc" read-tree --reset -u "$tree"

# shellcheck disable=SC2016
exec unshare --mount bash -ec '
    for folder in proc sys dev; do mount --rbind /$folder "$0/$folder"; done
    [ ! -d ../shared ] || mount --bind -o ro ../shared "$0/shared"
    exec chroot "$0" env -i -C /syrisc HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"' "$root" "$@"
