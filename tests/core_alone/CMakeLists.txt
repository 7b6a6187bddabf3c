# Against an installed, shared dlfeed that has no component.
cmake_minimum_required(VERSION 3.22)
project(dlfeed-core-alone CXX)
find_package(dlfeed REQUIRED)

add_executable(open-each open_each.cc)
target_link_libraries(open-each PRIVATE dlfeed::dlfeed)
