add_executable(fuzz-jpeg jpeg.cc)
dlfeed_own_code(fuzz-jpeg)
target_link_libraries(fuzz-jpeg PRIVATE dlfeed::dlfeed ${DLFEED_LIBRARIES})
target_link_options(fuzz-jpeg PRIVATE -fsanitize=fuzzer)
