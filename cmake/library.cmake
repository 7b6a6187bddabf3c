# The library itself.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc formats/*.cc samplers/*.cc)
list(REMOVE_ITEM sources "" ${dlfeed_left_out_sources})

# Only these files are built for more than the baseline, and each folder's `kernels.cc` chooses among them at run time.
set(kernels ${PROJECT_SOURCE_DIR}/src/image/kernels)
set(jpeg ${PROJECT_SOURCE_DIR}/src/image/jpeg)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(${kernels}/portable.cc PROPERTIES COMPILE_OPTIONS "-mssse3")
  set_source_files_properties(${kernels}/avx2.cc PROPERTIES COMPILE_OPTIONS "-mavx2;-mf16c")
  set_source_files_properties(${jpeg}/avx2.cc PROPERTIES COMPILE_OPTIONS "-mavx2;-mbmi;-mbmi2")
  # GCC 12 takes the deliberately undefined vectors in its own AVX-512 headers for mistakes.
  set(avx512 -mavx512f -mavx512bw -mavx512vbmi -mavx512vnni
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized> $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)
  # With no optimisation at all, GCC 12 crashes on this file's conversions of 16 integers to doubles.
  set(optimised $<$<NOT:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>>:-Og>)
  set_source_files_properties(${kernels}/avx512.cc PROPERTIES COMPILE_OPTIONS "${avx512};${optimised}")
  set_source_files_properties(${jpeg}/avx512.cc PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vbmi2")
else()
  list(REMOVE_ITEM sources ${kernels}/avx2.cc ${kernels}/avx512.cc ${jpeg}/avx2.cc ${jpeg}/avx512.cc)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(REMOVE_ITEM sources ${jpeg}/neon.cc)
endif()

add_library(dlfeed-objects OBJECT ${sources})
# Only what the public headers declare is visible.
set_target_properties(dlfeed-objects PROPERTIES UNITY_BUILD ${DLFEED_UNITY} UNITY_BUILD_MODE GROUP
                                                CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# A unit is a folder. Small folders of one kind share a unit, and with it the time that their headers take.
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  string(MAKE_C_IDENTIFIER ${folder} group)
  string(REGEX REPLACE ".*_(parquet|arrow|json_lines|tables)$" tables group ${group})
  string(REGEX REPLACE ".*_(hdf5|zarr|numpy|tokens|chunks)$" arrays group ${group})
  string(REGEX REPLACE ".*_(lmdb|folder|manifest|archive|detection)$" files group ${group})
  string(REGEX REPLACE ".*_(io|cuda)$" system group ${group})
  # Each codec names its parts as the others do.
  if(NOT group MATCHES "codecs|kernels")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()
dlfeed_own_code(dlfeed-objects)
target_compile_options(dlfeed-objects PRIVATE -fno-semantic-interposition)
target_compile_definitions(dlfeed-objects PRIVATE ${dlfeed_definitions})
set_source_files_properties(src/core/version.cc PROPERTIES COMPILE_DEFINITIONS DLFEED_VERSION="${PROJECT_VERSION}")
file(CONFIGURE OUTPUT generated/component_table.inc CONTENT "${dlfeed_component_table}" @ONLY)
target_include_directories(dlfeed-objects PRIVATE include ${PROJECT_BINARY_DIR}/generated)

set(DLFEED_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
foreach(library ${dlfeed_used})
  list(APPEND DLFEED_LIBRARIES ${dlfeed_${library}_target})
  target_include_directories(dlfeed-objects SYSTEM PRIVATE ${dlfeed_${library}_headers})
endforeach()
target_link_libraries(dlfeed-objects PRIVATE ${DLFEED_LIBRARIES})

# Further arguments go to `add_library`.
function(dlfeed_add_library name)
  add_library(${name} ${ARGN} $<TARGET_OBJECTS:dlfeed-objects>)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${name} PRIVATE ${DLFEED_LIBRARIES})
endfunction()

# The programs, the Python module and the tests also use the library's insides, so they link dlfeed::static.
dlfeed_add_library(dlfeed)
add_library(dlfeed::dlfeed ALIAS dlfeed)
if(BUILD_SHARED_LIBS)
  # No two versions promise the same ABI.
  set_target_properties(dlfeed PROPERTIES VERSION ${PROJECT_VERSION})
  target_link_options(dlfeed PRIVATE LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
  dlfeed_add_library(dlfeed-static STATIC EXCLUDE_FROM_ALL)
  add_library(dlfeed::static ALIAS dlfeed-static)
else()
  add_library(dlfeed::static ALIAS dlfeed)
endif()

# Only some builds of xxHash can choose their vector width at run time.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::dlfeed_libxxhash)
check_cxx_symbol_exists(XXH3_64bits_withSeed_dispatch xxh_x86dispatch.h DLFEED_XXHASH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)
if(DLFEED_XXHASH_DISPATCH)
  set_source_files_properties(src/core/checksum.cc PROPERTIES COMPILE_DEFINITIONS DLFEED_XXHASH_DISPATCH)
endif()
