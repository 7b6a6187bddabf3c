# shellcheck shell=bash
# cmake --install, and then a compiler's command line from pkg-config.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

draw_pictures
cmake_install
prefix/bin/dl-convert "$pictures" train.lmdb >/dev/null
flags=$(PKG_CONFIG_PATH=$(echo "$PWD"/prefix/lib*/pkgconfig) pkg-config --cflags --libs dlfeed)
read -ra flags <<<"$flags"
g++ -std=c++20 "$tree/examples/train.cc" "${flags[@]}" -o train
train_in_cpp ./train train.lmdb
