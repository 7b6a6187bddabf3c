# This also builds on its own, against an installed dlfeed.
cmake_minimum_required(VERSION 3.22)
project(dlfeed-examples CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(dlfeed REQUIRED)
endif()

add_executable(train train.cc)
target_link_libraries(train PRIVATE dlfeed::dlfeed)
