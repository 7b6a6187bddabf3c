# The module alone, for another Python, against an installed library. It is not optimised, and so builds quickly.
cmake_minimum_required(VERSION 3.22)
project(dlfeed-free-threaded C CXX)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH tests)
cmake_path(GET tests PARENT_PATH PROJECT_SOURCE_DIR)

find_package(dlfeed REQUIRED)
add_library(dlfeed::static ALIAS dlfeed::dlfeed)
find_path(DLFEED_DLPACK_DIR dlpack/dlpack.h REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/compiler.cmake)
set(DLFEED_UNITY ON)
add_subdirectory(${PROJECT_SOURCE_DIR}/python python)
