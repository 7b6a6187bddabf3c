# What `cmake --install` gives to `find_package(dlfeed)`.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dlfeed)
install(TARGETS dlfeed EXPORT dlfeed)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT dlfeed NAMESPACE dlfeed:: FILE targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(dlfeedConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/dlfeedConfig.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/dlfeedConfigVersion.cmake
        DESTINATION ${package_dir})
