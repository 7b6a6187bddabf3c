find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cc)
# STABLE_ABI takes effect only where the wheel is tagged for it.
nanobind_add_module(_core NB_STATIC STABLE_ABI FREE_THREADED NB_SUPPRESS_WARNINGS NB_DOMAIN dlfeed ${sources})
dlfeed_own_code(_core)
set_target_properties(_core PROPERTIES UNITY_BUILD ${DLFEED_UNITY} UNITY_BUILD_BATCH_SIZE 0)
# The first uses the whole namespace of the transforms, whose names would meet those of the other files. The second
# defines a function that the compiler declares by itself where a `thread_local` needs it.
set_source_files_properties(src/transforms.cc src/thread_exit.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(_core PRIVATE dlfeed::static fmt::fmt)
target_include_directories(_core SYSTEM PRIVATE ${DLFEED_DLPACK_DIR})
target_link_options(_core PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# conda's Python has its own libraries found first. A RUNPATH would exempt only those that the module itself names, and so
# pair the system's libcrypto with conda's libssl.
target_link_options(_core PRIVATE LINKER:--disable-new-dtags)

nanobind_add_stub(_core_stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)
install(TARGETS _core LIBRARY DESTINATION dlfeed)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION dlfeed)
