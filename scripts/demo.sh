#!/usr/bin/env bash
# Builds dlfeed, converts a folder of images to LMDB, and runs two epochs of the training recipe.
# Usage: scripts/demo.sh [FOLDER]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=$root/build/venv/bin
work=$root/build/demo

if (($# > 1)) || [[ $# == 1 && ! -d $1 ]]; then
  echo "Usage: scripts/demo.sh [FOLDER], where FOLDER holds images, in a folder for each class." >&2
  exit 2
fi
[[ -n ${DLFEED_IS_INSTALLED:-} ]] || "$root/scripts/install.sh"

folder=${1:-$work/drawn}
if (($# == 0)); then
  echo "No folder was given, so the demo draws 512 pictures of its own. Real photos take longer to decode."
  "$bin/pip" install --quiet pillow
  "$bin/python" "$root/scripts/draw_pictures.py" "$folder"
fi
"$bin/dl-convert" --overwrite --on-error skip -- "$folder" "$work/train.lmdb"
"$bin/python" "$root/examples/train.py" "$work/train.lmdb"
