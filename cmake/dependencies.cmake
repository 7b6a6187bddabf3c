# Finds the system's libraries. An installed dlfeed includes this too, because a static library passes them on.

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
find_package(TBB QUIET)
find_package(fmt QUIET)
find_package(GIF QUIET)

# Stops with the name of the Debian package, unless `found` is true.
function(dlfeed_require found what package)
  if(NOT ${found})
    message(FATAL_ERROR "dlfeed needs ${what}. On Debian or Ubuntu: apt-get install ${package}\n"
                        "scripts/install.sh installs all that it needs.")
  endif()
endfunction()

dlfeed_require(PKG_CONFIG_FOUND "pkg-config" pkg-config)
dlfeed_require(TBB_FOUND "oneTBB" libtbb-dev)
dlfeed_require(fmt_FOUND "fmt" libfmt-dev)
dlfeed_require(GIF_FOUND "giflib" libgif-dev)
set(DLFEED_LIBRARIES Threads::Threads TBB::tbb fmt::fmt GIF::GIF ${CMAKE_DL_LIBS})

macro(dlfeed_use module what package)
  pkg_check_modules(dlfeed_${module} QUIET IMPORTED_TARGET ${module})
  dlfeed_require(dlfeed_${module}_FOUND "${what}" ${package})
  list(APPEND DLFEED_LIBRARIES PkgConfig::dlfeed_${module})
endmacro()

dlfeed_use(lmdb "LMDB 0.9" liblmdb-dev)
dlfeed_use(hdf5 "HDF5 1.10.7 or later" libhdf5-dev)
dlfeed_use(libarchive "libarchive" libarchive-dev)
dlfeed_use(libdeflate "libdeflate" libdeflate-dev)
dlfeed_use(zlib "zlib" zlib1g-dev)
dlfeed_use(liblzf "liblzf" liblzf-dev)
dlfeed_use(liblz4 "lz4" liblz4-dev)
dlfeed_use(blosc "c-blosc" libblosc-dev)
dlfeed_use(libzstd "zstd" libzstd-dev)
dlfeed_use(libutf8proc "utf8proc" libutf8proc-dev)
dlfeed_use(libxxhash "xxHash" libxxhash-dev)
dlfeed_use(libjpeg "libjpeg-turbo" libjpeg-dev)
dlfeed_use(libpng "libpng" libpng-dev)
dlfeed_use(libwebp "libwebp" libwebp-dev)
dlfeed_use(libwebpdemux "libwebp" libwebp-dev)
dlfeed_use(libtiff-4 "libtiff" libtiff-dev)
