# The core, and the components that a build may leave out. It sets:
#   dlfeed_used                 the libraries that the build uses, by their names in libraries.cmake and headers.cmake
#   dlfeed_left_out_sources     the files that it does not compile
#   dlfeed_definitions          DLFEED_WITH_<NAME>, as 1 or 0, for each component
#   dlfeed_component_table      the initialisers of `dlfeed::components()`

set(DLFEED_COMPONENTS AUTO CACHE STRING "What each DLFEED_WITH_<NAME> is unless it is set: ON, OFF or AUTO")

set(dlfeed_used lmdb hdf5 libjpeg tbb libzstd libdeflate zlib libxxhash libutf8proc fmt json dlpack highway protozero)
# glibc has iconv. But where GNU's own library is installed, as in conda, its header hides that.
if(dlfeed_iconv_is_found)
  list(APPEND dlfeed_used iconv)
endif()
foreach(list built_sources left_out_sources definitions component_table)
  set(dlfeed_${list} "")
endforeach()

# `what` is the subject of "... needs". SOURCES are patterns for the files that only components need. The code that
# calls those, and a library's one wrapper, test DLFEED_WITH_<NAME> themselves.
macro(dlfeed_component name what)
  cmake_parse_arguments(component "" "" "LIBRARIES;SOURCES" ${ARGN})
  string(TOUPPER DLFEED_WITH_${name} option)
  set(${option} "" CACHE STRING "${what}: ON, OFF, or AUTO to build it where its libraries are found")
  set(is_built "${${option}}")
  if(is_built STREQUAL "")
    set(is_built ${DLFEED_COMPONENTS})
  endif()

  set(packages "")
  set(absent_packages "")
  foreach(library ${component_LIBRARIES})
    list(APPEND packages ${dlfeed_${library}_package})
    if(NOT dlfeed_${library}_is_found)
      list(APPEND absent_packages ${dlfeed_${library}_package})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES packages)
  list(JOIN packages " " packages)
  string(TOUPPER "${is_built}" is_built)
  if(is_built STREQUAL "AUTO" AND absent_packages)
    message(STATUS "dlfeed leaves out ${name}, which needs ${packages}")
    set(is_built OFF)
  endif()

  list(TRANSFORM component_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB files ${component_SOURCES})
  if(is_built)
    list(APPEND dlfeed_used ${component_LIBRARIES})
    list(APPEND dlfeed_built_sources ${files})
    set(is_built true)
  else()
    list(APPEND dlfeed_left_out_sources ${files})
    set(is_built false)
  endif()
  list(APPEND dlfeed_definitions ${option}=$<BOOL:${is_built}>)
  string(APPEND dlfeed_component_table "Component{\"${name}\", \"${what}\", \"${option}\", \"${packages}\", ${is_built}},\n")
endmacro()

set(codecs src/image/codecs)
dlfeed_component(png "PNG" LIBRARIES libpng SOURCES ${codecs}/png.cc)
dlfeed_component(webp "WebP" LIBRARIES libwebp libwebpdemux SOURCES ${codecs}/webp.cc)
dlfeed_component(avif "AVIF" LIBRARIES libavif SOURCES ${codecs}/avif.cc)
dlfeed_component(tiff "TIFF" LIBRARIES libtiff-4 lcms2 SOURCES ${codecs}/tiff*.cc src/image/lab.cc)
dlfeed_component(gif "GIF" LIBRARIES gif SOURCES ${codecs}/gif.cc)

dlfeed_component(lz4 "lz4 compression" LIBRARIES liblz4)
dlfeed_component(lzf "lzf compression" LIBRARIES liblzf)
dlfeed_component(blosc "Blosc compression" LIBRARIES blosc)
dlfeed_component(snappy "Snappy compression" LIBRARIES snappy)
dlfeed_component(brotli "Brotli compression" LIBRARIES libbrotlidec)

dlfeed_component(tar "A tar file, or a zip file with a rarer method than deflate," LIBRARIES libarchive
                 SOURCES formats/libarchive.cc)
dlfeed_component(arrow "An Arrow file" LIBRARIES flatbuffers
                 SOURCES formats/arrow/reader.cc formats/arrow/layout.cc src/tables/arrow_message.cc)
dlfeed_component(parquet "Parquet" LIBRARIES thrift boost flatbuffers
                 SOURCES formats/parquet/*.cc formats/base64.cc src/tables/arrow_message.cc)
dlfeed_component(json_lines "JSON Lines" LIBRARIES rapidjson SOURCES formats/json_lines/*.cc)
dlfeed_component(coco "COCO's JSON" LIBRARIES rapidjson SOURCES formats/detection/coco*.cc)
dlfeed_component(zarr "Zarr" LIBRARIES rapidjson boost SOURCES formats/zarr/*.cc formats/base64.cc)

set(remote src/io/remote)
set(http ${remote}/curl_*.cc ${remote}/http_*.cc ${remote}/object_read.cc ${remote}/object_store.cc
         ${remote}/percent_encoding.cc)
dlfeed_component(http "HTTP" LIBRARIES libcurl SOURCES ${http} ${remote}/web_store.cc)
dlfeed_component(s3 "S3" LIBRARIES libcurl libcrypto pugixml simpleini SOURCES ${http} ${remote}/aws_*.cc ${remote}/s3_*.cc)

# Every format is recognised, so that the error can name what it needs.
list(FILTER dlfeed_left_out_sources EXCLUDE REGEX "/format\\.cc$")
list(REMOVE_ITEM dlfeed_left_out_sources "" ${dlfeed_built_sources})
list(REMOVE_DUPLICATES dlfeed_used)
dlfeed_need_libraries(${dlfeed_used})
