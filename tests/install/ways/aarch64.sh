# shellcheck shell=bash
# A cross build for 64-bit Arm, whose image tests and main job run under qemu.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

sysroot=$work/sysroot
if [[ ! -d $sysroot ]]; then
  rm -rf "$sysroot.part"
  "$tree/scripts/make_sysroot.sh" "$sysroot.part" catch2 libsimde-dev libopenmpi-dev
  mv "$sysroot.part" "$sysroot"
fi
draw_pictures
fetch_cuda_headers
build=$work/aarch64
cmake -S "$tree" -B "$build" --toolchain "$tree/cmake/aarch64.cmake" -DCMAKE_SYSROOT="$sysroot" \
  -DDLFEED_{WERROR,TESTS}=ON >/dev/null
cmake --build "$build" --target image-tests train dl-{convert,inspect,tune} -- --quiet -k 0
ctest --test-dir "$build" --tests-regex '^image$' --no-tests=error --verbose

run_programs "$build/tools" qemu-aarch64 -L "$sysroot"
train_in_cpp qemu-aarch64 -L "$sysroot" "$build/examples/train" train.lmdb
