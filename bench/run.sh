#!/usr/bin/env bash
# Times dlfeed, the libjpeg bound and other loaders on a folder of class folders, installing what is missing.
# Usage: bench/run.sh FOLDER [options]; --help lists the options.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PYTHONPATH=$root

# Help and wrong usage should not wait for a build.
for argument in "$@"; do
  if [[ $argument == -h || $argument == --help ]]; then exec python3 -m bench.loaders.options --help; fi
done
python3 -m bench.loaders.options "$@"

"$root/scripts/install.sh" >&2
"$root/build/venv/bin/pip" install --quiet --requirement "$root/bench/loaders/peers/requirements-torch.txt" >&2
exec "$root/build/venv/bin/python" -m bench.loaders "$@"
