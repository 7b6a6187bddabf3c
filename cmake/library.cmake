# The library itself.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc formats/*.cc samplers/*.cc)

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
  set_source_files_properties(${kernels}/avx512.cc PROPERTIES COMPILE_OPTIONS "${avx512}")
  set_source_files_properties(${jpeg}/avx512.cc PROPERTIES COMPILE_OPTIONS "${avx512};-mavx512vbmi2")
else()
  list(REMOVE_ITEM sources ${kernels}/avx2.cc ${kernels}/avx512.cc ${jpeg}/avx2.cc ${jpeg}/avx512.cc)
endif()
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(REMOVE_ITEM sources ${jpeg}/neon.cc)
endif()

add_library(dlfeed STATIC ${sources})
set_target_properties(dlfeed PROPERTIES UNITY_BUILD ${DLFEED_UNITY} UNITY_BUILD_MODE GROUP)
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
add_library(dlfeed::dlfeed ALIAS dlfeed)
dlfeed_own_code(dlfeed)
target_compile_features(dlfeed PUBLIC cxx_std_20)
target_compile_options(dlfeed PRIVATE -fno-semantic-interposition)
target_include_directories(dlfeed PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(dlfeed SYSTEM PRIVATE ${DLFEED_DLPACK_DIR} ${DLFEED_HIGHWAY_DIR} ${DLFEED_PROTOZERO_DIR}
                                                 ${DLFEED_SIMPLEINI_DIR} ${DLFEED_BOOST_DIR} ${DLFEED_FLATBUFFERS_DIR}
                                                 ${DLFEED_RAPIDJSON_DIR})
target_link_libraries(dlfeed PRIVATE ${DLFEED_LIBRARIES} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_source_files_properties(src/core/version.cc PROPERTIES COMPILE_DEFINITIONS DLFEED_VERSION="${PROJECT_VERSION}")

# Only some builds of xxHash can choose their vector width at run time.
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::dlfeed_libxxhash)
check_cxx_symbol_exists(XXH3_64bits_withSeed_dispatch xxh_x86dispatch.h DLFEED_XXHASH_DISPATCH)
unset(CMAKE_REQUIRED_LIBRARIES)
if(DLFEED_XXHASH_DISPATCH)
  set_source_files_properties(src/core/checksum.cc PROPERTIES COMPILE_DEFINITIONS DLFEED_XXHASH_DISPATCH)
endif()
