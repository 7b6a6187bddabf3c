#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of dlfeed's libraries into a new folder, and installs the cross compiler and qemu.
# Usage: scripts/make_sysroot.sh FOLDER [MORE PACKAGES…]
set -euo pipefail
(($# > 0)) || { sed -n '2,3s/^# //p' "$0" >&2 && exit 2; }
sysroot=$(realpath -m "$1")
cd "$(dirname "$0")/.."
source scripts/packages.sh

install_packages mmdebstrap g++-aarch64-linux-gnu qemu-user cmake ninja-build pkg-config
find_debian
mmdebstrap --quiet --variant=extract --architectures=arm64 --include="libc6-dev ${libraries[*]} ${*:2}" \
  "$suite" "$sysroot" "$mirror"

# An absolute link would lead to the host's files.
find "$sysroot" -type l -lname '/*' -print0 | while IFS= read -r -d '' link; do
  ln --symbolic --force --no-dereference --relative "$sysroot$(readlink "$link")" "$link"
done
