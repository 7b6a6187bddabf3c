#!/usr/bin/env bash
# Builds the conda package, with the module, the programs and the C++ library, and tests it. It runs on Debian or Ubuntu.
# Usage: scripts/build_conda_package.sh [FOLDER], which is dist/conda unless given.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=$(realpath -m "${1:-$root/dist/conda}")
cd "$root"
source packaging/headers.sh
require_micromamba
copy_debian_headers

fetch_from_conda_forge rattler-build rattler-build
PATH=$root/build/rattler-build/bin:$PATH rattler-build build --recipe packaging/conda --channel conda-forge --output-dir "$out"
