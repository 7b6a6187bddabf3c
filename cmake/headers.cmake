# Finds what is needed only for its headers, and so not by the users of an installed dlfeed.

find_package(nlohmann_json QUIET)
dlfeed_need(nlohmann_json_FOUND "nlohmann-json" nlohmann-json3-dev)
find_path(DLFEED_DLPACK_DIR dlpack/dlpack.h)
dlfeed_need(DLFEED_DLPACK_DIR "DLPack" libdlpack-dev)
find_path(DLFEED_HIGHWAY_DIR hwy/highway.h)
dlfeed_need(DLFEED_HIGHWAY_DIR "Highway" libhwy-dev)
find_path(DLFEED_PROTOZERO_DIR protozero/pbf_reader.hpp)
dlfeed_need(DLFEED_PROTOZERO_DIR "protozero" libprotozero-dev)
find_path(DLFEED_SIMPLEINI_DIR SimpleIni.h)
dlfeed_need(DLFEED_SIMPLEINI_DIR "SimpleIni" libsimpleini-dev)

if(DLFEED_TOOLS)
  find_package(CLI11 QUIET)
  dlfeed_need(CLI11_FOUND "CLI11" libcli11-dev)
  find_path(DLFEED_STB_DIR stb_easy_font.h PATH_SUFFIXES stb)
  dlfeed_need(DLFEED_STB_DIR "stb" libstb-dev)
endif()

if(DLFEED_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  dlfeed_need(Python_FOUND "the headers of Python 3.10 or later" python3-dev)
endif()
