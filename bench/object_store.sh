#!/usr/bin/env bash
# Compares dlfeed with the loaders that stream from an object store, installing what is missing.
# Usage: bench/object_store.sh PHOTOS [options]; --help lists the options.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

install_packages curl iproute2
"$root/scripts/install.sh" >&2
peers=$root/build/bench/streaming-peers
[[ -x $peers/bin/pip ]] || python3 -m venv "$peers"
"$peers/bin/pip" install --quiet --requirement "$root/bench/object_store/requirements.txt"

# Some peers would ask the internet for news, or the cloud who they are. In this namespace there is only loopback.
PYTHONPATH=$root exec unshare --net --map-root-user \
  sh -c 'ip link set lo up && exec "$@"' sh "$root/build/venv/bin/python" -m bench.object_store "$@"
