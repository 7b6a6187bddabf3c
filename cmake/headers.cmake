# Looks for what is needed only for its headers, and so not by the users of an installed dlfeed.

# Further arguments go to `find_path`.
macro(dlfeed_header_library name header what package)
  string(TOUPPER DLFEED_${name}_DIR dlfeed_folder)
  find_path(${dlfeed_folder} ${header} ${ARGN})
  dlfeed_library(${name} ${dlfeed_folder} "${what}" ${package})
  set(dlfeed_${name}_headers ${${dlfeed_folder}})
endmacro()

dlfeed_header_library(json nlohmann/json.hpp "nlohmann-json" nlohmann-json3-dev)
dlfeed_header_library(dlpack dlpack/dlpack.h "DLPack" libdlpack-dev)
dlfeed_header_library(highway hwy/highway.h "Highway" libhwy-dev)
dlfeed_header_library(protozero protozero/pbf_reader.hpp "protozero" libprotozero-dev)
dlfeed_header_library(simpleini SimpleIni.h "SimpleIni" libsimpleini-dev)
dlfeed_header_library(boost boost/numeric/conversion/cast.hpp "the headers of Boost" libboost-dev)
dlfeed_header_library(flatbuffers flatbuffers/verifier.h "FlatBuffers 2.0.8 or later" libflatbuffers-dev)
dlfeed_header_library(rapidjson rapidjson/document.h "RapidJSON" rapidjson-dev)

if(DLFEED_TOOLS)
  dlfeed_cmake_library(cli11 CLI11 CLI11::CLI11 "CLI11" libcli11-dev)
  dlfeed_header_library(stb stb_easy_font.h "stb" libstb-dev PATH_SUFFIXES stb)
  dlfeed_need_libraries(cli11 stb)
endif()

if(DLFEED_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  dlfeed_need(Python_FOUND "the headers of Python 3.10 or later" python3-dev)
endif()
