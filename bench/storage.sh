#!/usr/bin/env bash
# Compares formats and loaders on local and network storage, installing what is missing.
# Usage: bench/storage.sh PHOTOS [NAME=FOLDER...] [options]; --help lists the options.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

install_packages sshfs fuse3 libfuse3-dev openssh-sftp-server
"$root/scripts/install.sh" >&2
"$root/build/venv/bin/pip" install --quiet --requirement "$root/bench/storage/requirements.txt"
PYTHONPATH=$root exec "$root/build/venv/bin/python" -m bench.storage "$@"
