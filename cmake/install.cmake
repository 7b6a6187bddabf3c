# What `cmake --install` gives to `find_package(dlfeed)`. A wheel leaves it out.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dlfeed)
set(component COMPONENT cpp)
if(SKBUILD)
  list(APPEND component EXCLUDE_FROM_ALL)
endif()

install(TARGETS dlfeed EXPORT dlfeed ARCHIVE ${component})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${component})
install(EXPORT dlfeed NAMESPACE dlfeed:: FILE targets.cmake DESTINATION ${package_dir} ${component})
write_basic_package_version_file(dlfeedConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/dlfeedConfig.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/dlfeedConfigVersion.cmake
        DESTINATION ${package_dir} ${component})
