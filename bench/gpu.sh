#!/usr/bin/env bash
# Tests and times dlfeed on a GPU in under ten minutes, and writes one report. It installs nothing and needs no network:
# only dlfeed's wheel and PyTorch with torchvision, in the Python that PYTHON names, or else python3.
# Usage: bench/gpu.sh [FOLDER] [options]; --help lists the options.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH} exec "${PYTHON:-python3}" -m bench.gpu "$@"
