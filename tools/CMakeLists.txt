find_package(CLI11 QUIET)
dlfeed_require(CLI11_FOUND "CLI11" libcli11-dev)

add_executable(dl-convert convert.cc program.cc progress.cc)
dlfeed_own_code(dl-convert)
target_link_libraries(dl-convert PRIVATE dlfeed::dlfeed CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

if(SKBUILD)
  install(TARGETS dl-convert DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS dl-convert)
endif()
