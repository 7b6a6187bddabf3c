# shellcheck shell=bash
# cmake --install, and then find_package.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

draw_pictures
cmake_install
run_programs prefix/bin
cmake -S "$tree/examples" -B example -DCMAKE_PREFIX_PATH="$PWD/prefix" >/dev/null
cmake --build example
train_in_cpp example/train train.lmdb

# A library that has gone since is named, and does not stop a project that can do without dlfeed.
mkdir optional
printf '%s\n' 'cmake_minimum_required(VERSION 3.22)' 'project(optional CXX)' 'find_package(dlfeed)' \
  "message(STATUS \"found: \${dlfeed_FOUND}\")" >optional/CMakeLists.txt
expect '^-- found: 0$' cmake -S optional -B optional/build -DCMAKE_PREFIX_PATH="$PWD/prefix" \
  -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON 2>warning.txt
expect 'apt-get install libtbb-dev$' cat warning.txt
