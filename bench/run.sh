#!/usr/bin/env bash
# Times dlfeed, the libjpeg bound and other loaders on a folder of class folders, installing what is missing.
# Usage: bench/run.sh FOLDER [options]; --help lists the options.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Help and wrong usage should not wait for a build.
for argument in "$@"; do
  if [[ $argument == -h || $argument == --help ]]; then exec python3 "$root/bench/options.py" --help; fi
done
python3 "$root/bench/options.py" "$@"

"$root/scripts/install.sh" >&2
"$root/build/venv/bin/pip" install --quiet --requirement "$root/bench/requirements-torch.txt" >&2
exec "$root/build/venv/bin/python" "$root/bench/compare.py" "$@"
