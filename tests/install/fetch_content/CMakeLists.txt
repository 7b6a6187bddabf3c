cmake_minimum_required(VERSION 3.22)
project(fetches-dlfeed CXX)
# Linking dlfeed must raise it.
set(CMAKE_CXX_STANDARD 17)

include(FetchContent)
FetchContent_Declare(dlfeed GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
FetchContent_MakeAvailable(dlfeed)

add_executable(convert convert.cc)
add_executable(train ${dlfeed_SOURCE_DIR}/examples/train.cc)
target_link_libraries(convert PRIVATE dlfeed::dlfeed)
target_link_libraries(train PRIVATE dlfeed::dlfeed)
install(TARGETS convert train)
