add_executable(libjpeg-bound libjpeg_bound.cc)
dlfeed_own_code(libjpeg-bound)
target_link_libraries(libjpeg-bound PRIVATE dlfeed::dlfeed PkgConfig::dlfeed_libjpeg Threads::Threads)
