# shellcheck shell=bash
# FetchContent from a git URL, in a project that names no build type.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"

draw_pictures
cmake -S "$tree/tests/install/fetch_content" -B build -DREPOSITORY="file://$tree" -DDLFEED_WERROR=ON >/dev/null
cmake --build build -- --quiet
build/convert "$pictures" train.lmdb
train_in_cpp build/train train.lmdb

# The project installs its own programs, and nothing of ours.
cmake --install build --prefix prefix >/dev/null
diff <(find prefix -type f | sort) <(printf 'prefix/bin/%s\n' convert train)
