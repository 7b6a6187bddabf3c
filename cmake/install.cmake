# What `cmake --install` gives to `find_package(dlfeed)` and to pkg-config. A wheel leaves it out.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dlfeed)
set(component COMPONENT cpp)
if(SKBUILD)
  list(APPEND component EXCLUDE_FROM_ALL)
endif()

get_target_property(library_type dlfeed TYPE)
set(linked "")
set(modules "")
set(link_flags -pthread -ldl)
foreach(library ${dlfeed_used})
  if(dlfeed_${library}_target)
    list(APPEND linked ${library})
    list(APPEND modules ${dlfeed_${library}_MODULE_NAME})
    list(APPEND link_flags ${dlfeed_${library}_file})
  endif()
endforeach()
if(BUILD_SHARED_LIBS)
  set(modules "")
  set(link_flags "")
endif()

install(TARGETS dlfeed EXPORT dlfeed ARCHIVE ${component} LIBRARY ${component})
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${component})
install(EXPORT dlfeed NAMESPACE dlfeed:: FILE targets.cmake DESTINATION ${package_dir} ${component})
write_basic_package_version_file(dlfeedConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/dlfeedConfig.cmake.in dlfeedConfig.cmake @ONLY)
install(FILES cmake/libraries.cmake cmake/missing.cmake ${PROJECT_BINARY_DIR}/dlfeedConfig.cmake
              ${PROJECT_BINARY_DIR}/dlfeedConfigVersion.cmake
        DESTINATION ${package_dir} ${component})

# The paths are relative to the file, so they hold for `cmake --install --prefix`, and after the prefix is moved.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN modules " " modules)
list(JOIN link_flags " " link_flags)
configure_file(cmake/dlfeed.pc.in dlfeed.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dlfeed.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${component})
install(FILES LICENSE THIRD_PARTY.md DESTINATION ${CMAKE_INSTALL_DOCDIR} ${component})
