#!/usr/bin/env bash
# Runs one target of a built fuzzer for that much CPU time, and prints its figures.
#   tests/fuzz/run.sh TARGET CPU_SECONDS [libFuzzer's options]
set -euo pipefail
cd "$(dirname "$0")/../.."
target=$1
work=build/fuzz/runs/$target
mkdir -p "$work"

case $target in
  jpeg) longest=20000 parsers=(src/image/jpeg/{decoder,entropy,header,huffman,point_maker,progressive*,region,scan*,se{gments,quential},stuffing}.cc) ;;
  seek_index) longest=4000 parsers=(src/image/jpeg/{seek_index,region}.cc) ;;
  images) longest=1500 parsers=(src/image/codecs/{bmp,pnm,jpeg_markers}.cc src/image/orientation.cc) ;;
  png) longest=1500 parsers=(src/image/codecs/png_{rows,filters}.cc) ;;
  tiles) longest=1500 parsers=(src/image/codecs/tiles.cc) ;;
  lmdb) longest=6000 parsers=(formats/lmdb/{page,tree,offset_table,record,reader,foreign_*}.cc formats/metadata.cc) ;;
  caffe) longest=500 parsers=(formats/lmdb/caffe.cc) ;;
  hdf5) longest=1500 parsers=(src/chunks/filters.cc formats/hdf5/{heap,old_header}.cc) ;;
  manifest) longest=1000 parsers=(formats/manifest/*.cc) ;;
  arrays) longest=3000 parsers=(formats/numpy/*.cc formats/{npy_header,zip,decompression_window}.cc formats/archive/{samples,class_folders}.cc) ;;
  state) longest=600 parsers=(src/loader/{state,sampling}.cc) ;;
  cache) longest=400 parsers=(src/io/{cache,cache_space,caching_file,packed_listing}.cc) ;;
  index) longest=4000 parsers=(src/io/source_index.cc formats/archive/tar_listing.cc) ;;
  parquet) longest=5000 parsers=(formats/parquet/*.cc src/tables/{cell_builder,cells,decimal}.cc) ;;
  arrow) longest=5000 parsers=(formats/arrow/{format,layout}.cc src/tables/arrow_*.cc formats/table_columns.cc) ;;
  json_lines) longest=600 parsers=(formats/json_lines/*.cc) ;;
  zarr) longest=1500 parsers=(formats/zarr/{array,chunk_store,codecs,fill_value,layout}.cc) ;;
  coco) longest=700 parsers=(formats/detection/{coco,coco_contents,masks}.cc) ;;
  yolo) longest=200 parsers=(formats/detection/yolo_labels.cc) ;;
  megatron) longest=300 parsers=(formats/tokens/megatron_index.cc) ;;
  *) echo "There is no target '$target'." >&2 && exit 2 ;;
esac

# Most targets write each input to a file, which is quickest in memory.
TMPDIR=$(mktemp --directory --tmpdir=/dev/shm)
trap 'rm -rf "$TMPDIR"' EXIT
export TMPDIR DLFEED_FUZZ_TARGET=$target LLVM_PROFILE_FILE=$work/profile.raw
# The profile fits only this build.
ln -f build/fuzz/tests/fuzz/fuzz "$work/fuzz"
# The sanitizers of older compilers cannot start under the wide address randomisation of newer kernels.
command=(setarch "$(uname -m)" --addr-no-randomize "$work/fuzz" -max_len="$longest" -timeout=0 -malloc_limit_mb=32
  -artifact_prefix="$work/" -print_final_stats=1 -report_slow_units=3600 "${@:3}" "build/fuzz/corpus/$target")
"${command[@]}" >"$work/log" 2>&1 &
fuzzer=$!

seconds=0
while used=$(ps -o times= -p "$fuzzer"); do
  seconds=$((used))
  ((seconds < $2)) || kill -USR1 "$fuzzer" 2>/dev/null || true
  sleep 1
done
status=0
wait "$fuzzer" || status=$?
executions=$(sed -n 's/^stat::number_of_executed_units: *//p' "$work/log")
echo "$target: $seconds CPU seconds, $executions executions"
((status == 0)) || { tail -n 60 "$work/log" && exit 1; }

# A run that a signal has ended leaves no profile.
"${command[@]}" -runs=0 >"$work/replay.log" 2>&1
llvm-profdata merge --sparse "$work/profile.raw" --output "$work/profile"
llvm-cov export "$work/fuzz" --instr-profile "$work/profile" --format lcov --summary-only "${parsers[@]}" |
  awk -F: -v target="$target" '$1 == "LH" { hit += $2 } $1 == "LF" { all += $2 } END { print target ": " hit " of " all " lines" }'
