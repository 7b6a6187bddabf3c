# Looks for every library that dlfeed can link, and requires none. An installed static dlfeed includes this too, because
# it passes its libraries on.

include(${CMAKE_CURRENT_LIST_DIR}/missing.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

# Records what is known of a library: whether the variable `found` is true, its name for people, and its Debian package.
macro(dlfeed_library name found what package)
  set(dlfeed_${name}_is_found ${${found}})
  set(dlfeed_${name}_what "${what}")
  set(dlfeed_${name}_package ${package})
endmacro()

# A library with a CMake package.
macro(dlfeed_cmake_library name cmake_package target what package)
  find_package(${cmake_package} QUIET)
  dlfeed_library(${name} ${cmake_package}_FOUND "${what}" ${package})
  set(dlfeed_${name}_target ${target})
endmacro()

# A library that pkg-config knows. Further arguments are what to ask it for, if not just `name`; the first found wins.
macro(dlfeed_pkg_config_library name what package)
  set(dlfeed_choices ${ARGN})
  if(NOT dlfeed_choices)
    set(dlfeed_choices ${name})
  endif()
  if(PKG_CONFIG_FOUND)
    pkg_search_module(dlfeed_${name} QUIET IMPORTED_TARGET ${dlfeed_choices})
  endif()
  dlfeed_library(${name} dlfeed_${name}_FOUND "${what}" ${package})
  set(dlfeed_${name}_target PkgConfig::dlfeed_${name})
endmacro()

# A library that some distributions ship with neither.
macro(dlfeed_plain_library name header what package)
  find_path(dlfeed_${name}_include ${header})
  find_library(dlfeed_${name}_file ${name})
  set(dlfeed_${name}_FOUND FALSE)
  if(dlfeed_${name}_include AND dlfeed_${name}_file)
    set(dlfeed_${name}_FOUND TRUE)
  endif()
  if(dlfeed_${name}_FOUND AND NOT TARGET dlfeed::${name})
    add_library(dlfeed::${name} UNKNOWN IMPORTED)
    set_target_properties(dlfeed::${name} PROPERTIES IMPORTED_LOCATION ${dlfeed_${name}_file}
                                                     INTERFACE_INCLUDE_DIRECTORIES ${dlfeed_${name}_include})
  endif()
  dlfeed_library(${name} dlfeed_${name}_FOUND "${what}" ${package})
  set(dlfeed_${name}_target dlfeed::${name})
endmacro()

# Adds the libraries to those that must be there.
macro(dlfeed_need_libraries)
  foreach(dlfeed_name ${ARGN})
    dlfeed_need(dlfeed_${dlfeed_name}_is_found "${dlfeed_${dlfeed_name}_what}" ${dlfeed_${dlfeed_name}_package})
  endforeach()
endmacro()

dlfeed_need(PKG_CONFIG_FOUND "pkg-config" pkg-config)

dlfeed_cmake_library(tbb TBB TBB::tbb "oneTBB" libtbb-dev)
dlfeed_cmake_library(fmt fmt fmt::fmt "fmt" libfmt-dev)
set(dlfeed_tbb_MODULE_NAME tbb)
set(dlfeed_fmt_MODULE_NAME fmt)

dlfeed_plain_library(lmdb lmdb.h "LMDB 0.9" liblmdb-dev)
dlfeed_plain_library(iconv iconv.h "GNU libiconv" libc6-dev)
dlfeed_plain_library(gif gif_lib.h "giflib" libgif-dev)
dlfeed_plain_library(snappy snappy-c.h "snappy" libsnappy-dev)

# Debian makes `hdf5` as a link when it configures the package, so an unpacked sysroot has only the second name.
dlfeed_pkg_config_library(hdf5 "HDF5 1.10.7 or later" libhdf5-dev hdf5>=1.10.7 hdf5-serial>=1.10.7)
dlfeed_pkg_config_library(libjpeg "libjpeg-turbo" libjpeg-dev)
dlfeed_pkg_config_library(libzstd "zstd" libzstd-dev)
dlfeed_pkg_config_library(libdeflate "libdeflate" libdeflate-dev)
dlfeed_pkg_config_library(zlib "zlib" zlib1g-dev)
dlfeed_pkg_config_library(libxxhash "xxHash" libxxhash-dev)
dlfeed_pkg_config_library(libutf8proc "utf8proc" libutf8proc-dev)
dlfeed_pkg_config_library(libpng "libpng" libpng-dev)
dlfeed_pkg_config_library(libwebp "libwebp" libwebp-dev)
dlfeed_pkg_config_library(libwebpdemux "libwebp" libwebp-dev)
dlfeed_pkg_config_library(libavif "libavif" libavif-dev)
dlfeed_pkg_config_library(libtiff-4 "libtiff" libtiff-dev)
dlfeed_pkg_config_library(lcms2 "Little CMS" liblcms2-dev)
dlfeed_pkg_config_library(liblz4 "lz4" liblz4-dev)
dlfeed_pkg_config_library(liblzf "liblzf" liblzf-dev)
dlfeed_pkg_config_library(blosc "c-blosc" libblosc-dev)
dlfeed_pkg_config_library(libbrotlidec "brotli" libbrotli-dev)
dlfeed_pkg_config_library(libarchive "libarchive" libarchive-dev)
dlfeed_pkg_config_library(thrift "Apache Thrift" libthrift-dev)
dlfeed_pkg_config_library(libcurl "libcurl" libcurl4-openssl-dev)
dlfeed_pkg_config_library(libcrypto "OpenSSL" libssl-dev)
dlfeed_pkg_config_library(pugixml "pugixml" libpugixml-dev)
